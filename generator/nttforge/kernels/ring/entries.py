"""The choice of an idiom for a kernel that works entry by entry."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from nttforge.idioms.catalogue import idioms_at
from nttforge.idioms.fit import Overflow
from nttforge.idioms.interface import Arithmetic, Unsuitable
from nttforge.idioms.limits import LIMITS
from nttforge.idioms.scope import Scope
from nttforge.ir.nodes import Value
from nttforge.kernels.kind import RingRequest
from nttforge.kernels.ring.arrays import Arrays
from nttforge.kernels.ring.function import write_function
from nttforge.lower.estimate import guess_cost
from nttforge.lower.loops import Loops, choose_loops
from nttforge.lower.sweep import Sweep, Twiddles, uniform_sweep
from nttforge.numbers.bits import Numbers, move_bits, reversal

Writer = Callable[[Scope, Arithmetic], int]  # writes one group, and returns its number of entries


class _Candidate(NamedTuple):
    idiom: Arithmetic
    sweep: Sweep


def cheapest_loops(
    request: RingRequest,
    arrays: Arrays,
    writers: Sequence[Writer],
    twiddles: tuple[Twiddles, ...] = (),
) -> tuple[Arithmetic, Loops]:
    """Guesses pick the finalists; allocating their registers picks the winner."""
    platform, rate = request.platform, request.platform.cycles_per_byte
    # Equal guesses nearly always mean equal code, so only the first of them is kept.
    by_guess: dict[float, _Candidate] = {}
    for candidate in _candidates(request, arrays, writers, twiddles):
        by_guess.setdefault(guess_cost(candidate.sweep, platform, "full"), candidate)
    guesses = sorted(by_guess)[: LIMITS.sweeps]
    finalists = []
    for guess in guesses:
        idiom, sweep = by_guess[guess]
        too_long = len(sweep.codelets[0].ops) > LIMITS.sweep_ops
        if too_long or guess <= LIMITS.sweep_slack * guesses[0]:
            loops = choose_loops(sweep, platform.machine, rate, request.choices.unroll, "full")
            if too_long:
                return idiom, loops
            finalists.append((idiom, loops))
    if len(finalists) == 1:
        return finalists[0]

    def allocated_cost(finalist: tuple[Arithmetic, Loops]) -> float:
        _, loops = finalist
        return write_function(request, arrays.pointers, [("", loops)]).cost.weighed(rate)

    return min(finalists, key=allocated_cost)


def _candidates(
    request: RingRequest, arrays: Arrays, writers: Sequence[Writer], twiddles: tuple[Twiddles, ...]
) -> list[_Candidate]:
    """Each writer's group with each idiom."""
    addresses = _addresses(request, arrays)
    candidates = []
    obstacle: Exception = Unsuitable("no idiom fits this ring")
    for idiom, write in product(idioms_at(arrays.site), writers):
        if idiom.capabilities.pairs or idiom.capabilities.parity:
            continue  # these are for layers of butterflies
        scope = arrays.scope(idiom.bank)
        try:
            entries = write(scope, idiom)
        except (Overflow, Unsuitable) as failure:
            obstacle = failure
            continue
        free_bits = tuple(range(entries.bit_length() - 1, request.ring.n.bit_length() - 1))
        candidates.append(_Candidate(idiom, uniform_sweep(scope, free_bits, addresses, twiddles)))
    if not candidates:
        raise obstacle
    return candidates


def _addresses(request: RingRequest, arrays: Arrays) -> dict[Value, Numbers]:
    """Each pointer's byte offset, by position in the leading array."""
    same = np.arange(request.ring.n, dtype=np.int64)
    other = move_bits(same, reversal(request.ring))
    return {
        array.pointer: array.entry_bytes * (same if array.order == arrays.leading.order else other)
        for array in arrays.all
    }

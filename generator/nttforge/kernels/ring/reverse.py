"""BitReverse, with no table and no branch but a loop's.

Reversing an index swaps its bits in pairs, and one sweep swaps some of the pairs. The more it
takes, the larger its groups and the fewer the sweeps: with all, it is the unrolled list of swaps.
"""

from dataclasses import replace

import numpy as np

from nttcheck.spec.contract import Condition, Kernel
from nttforge import dsl
from nttforge.backend.routine import Routine
from nttforge.kernels.contracts import Contracts
from nttforge.kernels.kind import RingRequest
from nttforge.kernels.ring.arrays import Arrays
from nttforge.kernels.ring.function import write_function
from nttforge.kernels.ring.kind import RingKind
from nttforge.lower.loops import Loops, choose_loops
from nttforge.lower.sweep import Sweep, uniform_sweep
from nttforge.numbers.bits import move_bits, reversal, spread

_SWAPS_FOR_SPEED = 8


class BitReverse(RingKind[dsl.BitReverse]):
    written, computes = dsl.BitReverse, "bitrev"

    def contract(self, written: dsl.BitReverse, defaults: Contracts) -> Kernel:
        declared = defaults.declare(written, self.computes)
        dtype = defaults.given_dtype(written) or defaults.spectrum.dtype
        anything = Condition(dtype, dtype.range)
        return defaults.in_place(declared, anything, replace(anything, order="bitrev"))

    def routine(self, request: RingRequest) -> Routine:
        arrays = Arrays(request)
        sweeps = reversal_loops(request, arrays, request.choices.unroll)
        compiled = write_function(request, arrays.pointers, [("swaps", loops) for loops in sweeps])
        passes = "1 pass" if len(sweeps) == 1 else f"{len(sweeps)} passes"
        summary = "bit reversal, in place; it is its own inverse"
        return Routine(request.contract, compiled, summary, f"{passes} of swaps; no table")


def reversal_loops(request: RingRequest, arrays: Arrays, unroll: int | None) -> list[Loops]:
    """They reverse the result in place. `unroll` is the most swaps to a loop body."""
    platform = request.platform
    swaps = unroll or (1 if platform.compact else _SWAPS_FOR_SPEED)
    pairs = [(bit, place) for bit, place in enumerate(reversal(request.ring)) if bit < place]
    at_once = max((k for k in range(1, len(pairs) + 1) if _swaps(k) <= swaps), default=1)
    chosen = []
    for start in range(0, len(pairs), at_once):
        taken = pairs[start : start + at_once]
        groups = max(swaps // _swaps(len(taken)), 1)
        sweep = _sweep(request.ring.n, arrays, taken)
        chosen.append(
            choose_loops(sweep, platform.machine, platform.cycles_per_byte, groups, "full")
        )
    return chosen


def _swaps(pairs: int) -> int:
    """In a group: half of its entries, apart from those that stay where they are."""
    return ((1 << 2 * pairs) - (1 << pairs)) // 2


def _sweep(n: int, arrays: Arrays, pairs: list[tuple[int, int]]) -> Sweep:
    pointer, size, scope = arrays.result.pointer, arrays.result.entry_bytes, arrays.scope()
    partner = dict(pairs) | {place: bit for bit, place in pairs}
    bits = range(n.bit_length() - 1)
    free = [bit for bit in bits if bit not in partner]
    load, store = ("32", "32") if size == 4 else ("u16", "16")
    if arrays.site.entries_share_words and 0 in free:  # neighbours stay together, so move both
        free.remove(0)
        load, store = "32", "32"
    indices = spread(tuple(sorted(partner)))
    images = move_bits(indices, tuple(partner.get(bit, bit) for bit in bits))
    for index, image in zip(indices.tolist(), images.tolist(), strict=True):
        if index < image:
            offsets = index * size, image * size
            near, far = sorted(offsets, key=lambda at: abs(at - scope.code.last_offset))
            first, second = scope.load(pointer, near, load), scope.load(pointer, far, load)
            scope.code.store(pointer, far, first, store)
            scope.code.store(pointer, near, second, store)
    return uniform_sweep(scope, tuple(free), {pointer: np.arange(n, dtype=np.int64) * size})

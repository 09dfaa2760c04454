"""BitReverse, with no table and no branch but a loop's.

Reversing an index swaps its bits in pairs, and one sweep swaps some of the pairs. The more it
takes, the larger its groups and the fewer the sweeps: with all, it is the unrolled list of swaps.
"""

from dataclasses import replace

import numpy as np

from nttcheck.spec.contract import Condition, Kernel
from nttforge import dsl
from nttforge.backend.routine import Routine
from nttforge.idioms.scope import DATA
from nttforge.kernels.contracts import Contracts
from nttforge.kernels.ring.job import Job, write_function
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

    def routine(self, job: Job) -> Routine:
        sweeps = reversal_loops(job, job.choices.unroll)
        compiled = write_function(job, (DATA,), [("swaps", loops) for loops in sweeps])
        passes = "1 pass" if len(sweeps) == 1 else f"{len(sweeps)} passes"
        summary = "bit reversal, in place; it is its own inverse"
        return Routine(job.kernel, compiled, summary, f"{passes} of swaps; no table")


def reversal_loops(job: Job, unroll: int | None) -> list[Loops]:
    """`unroll` is the most swaps to a loop body."""
    platform = job.platform
    swaps = unroll or (1 if platform.compact else _SWAPS_FOR_SPEED)
    pairs = [(bit, place) for bit, place in enumerate(reversal(job.ring)) if bit < place]
    at_once = max((k for k in range(1, len(pairs) + 1) if _swaps(k) <= swaps), default=1)
    chosen = []
    for start in range(0, len(pairs), at_once):
        taken = pairs[start : start + at_once]
        groups = max(swaps // _swaps(len(taken)), 1)
        sweep = _sweep(job, taken)
        chosen.append(
            choose_loops(sweep, platform.machine, platform.cycles_per_byte, groups, "full")
        )
    return chosen


def _swaps(pairs: int) -> int:
    return ((1 << 2 * pairs) - (1 << pairs)) // 2


def _sweep(job: Job, pairs: list[tuple[int, int]]) -> Sweep:
    n, size, scope = job.ring.n, job.entry_bytes, job.scope()
    partner = dict(pairs) | {place: bit for bit, place in pairs}
    # Neighbours that stay together move as one word.
    whole_words = size == 2 and scope.aligned and 0 not in partner
    whole_words = whole_words and "load_32" in job.platform.machine.memory
    load, store = ("32", "32") if size == 4 or whole_words else ("u16", "16")
    bits = range(n.bit_length() - 1)
    indices = spread(tuple(sorted(partner)))
    images = move_bits(indices, tuple(partner.get(bit, bit) for bit in bits))
    for index, image in zip(indices.tolist(), images.tolist(), strict=True):
        if index < image:
            near, far = sorted(
                (index * size, image * size), key=lambda at: abs(at - scope.code.last_offset)
            )
            first, second = scope.load(DATA, near, load), scope.load(DATA, far, load)
            scope.code.store(DATA, far, first, store)
            scope.code.store(DATA, near, second, store)
    free = tuple(bit for bit in bits[whole_words:] if bit not in partner)
    return uniform_sweep(scope, free, {DATA: np.arange(n, dtype=np.int64) * size})

"""What the kernels that work entry by entry share: their pointers, and the choice of an idiom."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from nttcheck.spec.contract import Buffer, Condition
from nttforge.idioms.catalogue import arithmetics
from nttforge.idioms.fit import Overflow
from nttforge.idioms.interface import Arithmetic, Unsuitable
from nttforge.idioms.scope import DATA, Scope
from nttforge.ir.nodes import Value
from nttforge.kernels.ring.job import Job, write_function
from nttforge.lower.estimate import guess_cost
from nttforge.lower.loops import Loops, choose_loops
from nttforge.lower.sweep import Sweep, Twiddles, uniform_sweep
from nttforge.numbers.bits import move_bits, reversal

POINTERS = {"r": Value("r"), "a": DATA, "b": Value("b")}
Writer = Callable[[Scope, Arithmetic], int]  # writes one group, and returns its number of entries
_FINALISTS, _FINALIST_SLACK = 3, 1.15
_MOST_OPS_TO_TRY = 400  # a longer group takes too long to allocate more than once


def held_in(buffer: Buffer) -> Condition:
    condition = buffer.requires or buffer.ensures
    assert condition
    return condition


def cheapest_loops(
    job: Job, unroll: int | None, writers: Sequence[Writer], arrays: tuple[Twiddles, ...] = ()
) -> tuple[Arithmetic, Loops]:
    """Guesses pick the finalists; allocating their registers picks the winner."""
    platform = job.platform
    guessed = sorted(
        (
            (guess_cost(sweep, platform, "full"), idiom, sweep)
            for idiom, sweep in _candidates(job, writers, arrays)
        ),
        key=lambda entry: entry[0],
    )
    distinct = {guess: (idiom, sweep) for guess, idiom, sweep in reversed(guessed)}
    arguments = tuple(POINTERS[buffer.name] for buffer in job.kernel.buffers)
    ranked = []
    for guess in sorted(distinct)[:_FINALISTS]:
        idiom, sweep = distinct[guess]
        loops = choose_loops(sweep, platform.machine, platform.cycles_per_byte, unroll, "full")
        if len(distinct) == 1 or len(sweep.templates[0].ops) > _MOST_OPS_TO_TRY:
            return idiom, loops
        if guess <= _FINALIST_SLACK * guessed[0][0]:
            cost = write_function(job, arguments, [("", loops)]).cost
            ranked.append((cost.weighed(platform.cycles_per_byte), idiom, loops))
    return min(ranked, key=lambda entry: entry[0])[1:]


def _candidates(
    job: Job, writers: Sequence[Writer], arrays: tuple[Twiddles, ...]
) -> list[tuple[Arithmetic, Sweep]]:
    """Each writer's group with each idiom. Positions follow the order of the buffer a."""
    platform, n = job.platform, job.ring.n
    order = held_in(job.kernel.buffer("a")).order
    index = np.arange(n, dtype=np.int64)
    addresses = {
        POINTERS[buffer.name]: job.entry_bytes
        * (index if held_in(buffer).order == order else move_bits(index, reversal(job.ring)))
        for buffer in job.kernel.buffers
    }
    candidates = []
    obstacle: Exception = Unsuitable("no idiom fits this ring")
    idioms = arithmetics(platform.machine, job.ring.q, job.entry_bytes, platform.align >= 4)
    for idiom, write in product(idioms, writers):
        if idiom.pairs or idiom.needs_parity:
            continue
        scope = job.scope(idiom.bank)
        try:
            entries = write(scope, idiom)
        except (Overflow, Unsuitable) as failure:
            obstacle = failure
            continue
        free_bits = tuple(range(entries.bit_length() - 1, n.bit_length() - 1))
        candidates.append((idiom, uniform_sweep(scope, free_bits, addresses, arrays)))
    if not candidates:
        raise obstacle
    return candidates


def orders_differ(job: Job) -> bool:
    """If so, neighbouring blocks part ways."""
    return len({held_in(buffer).order for buffer in job.kernel.buffers}) > 1

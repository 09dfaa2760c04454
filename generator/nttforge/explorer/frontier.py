"""Combines measured kernels into whole schedules, and keeps those that nothing beats."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from nttforge import dsl
from nttforge.driver.unit import Unit
from nttforge.explorer.moves import Outline


class Setting(NamedTuple):
    """The choices that all kernels of a schedule share."""

    optimize: str | float
    fewer_registers: bool = False


@dataclass(frozen=True, eq=False)
class Trial:
    """One kernel, generated and measured."""

    setting: Setting
    position: int  # among the schedule's kernels
    kernel: dsl.Kernel
    figures: Mapping[str, int]
    pieces: Mapping[str, int]  # the bytes of its functions and tables, by name
    method: str = ""
    outline: Outline | None = None
    unit: Unit | None = field(default=None, repr=False)  # of this kernel alone


class Point(NamedTuple):
    """One trial of each kernel, all with the same setting."""

    flash: int = 0
    cycles: int = 0  # one call of each kernel
    stack: int = 0
    trials: tuple[Trial, ...] = ()

    def plus(self, trial: Trial) -> "Point":
        held = {name for other in self.trials for name in other.pieces}
        added = sum(size for name, size in trial.pieces.items() if name not in held)
        return Point(
            self.flash + added,
            self.cycles + trial.figures["cycles"],
            max(self.stack, trial.figures["stack_bytes"]),
            (*self.trials, trial),
        )


class Limits(NamedTuple):
    flash: int | None = None
    cycles: int | None = None
    stack: int | None = None

    def excess(self, point: Point) -> float:
        """How far the worst figure is over its limit, as a fraction of it; 0 if all fit."""
        pairs = zip(point[:3], self, strict=True)
        over = [(x - limit) / max(limit, 1) for x, limit in pairs if limit is not None]
        return max([0, *over])

    def best(self, points: Iterable[Point]) -> Point:
        """The fastest that fits, or the smallest if only time is limited; else the nearest."""
        by_size = self.flash is None and self.cycles is not None
        return min(points, key=lambda p: (self.excess(p), p.flash if by_size else p.cycles))


def frontier(trials: Sequence[Trial], kernels: int, max_stack: int | None = None) -> list[Point]:
    """From smallest to fastest, within `max_stack`; or, failing that, within the least stack."""
    options: dict[Setting, list[list[Trial]]] = defaultdict(lambda: [[] for _ in range(kernels)])
    for trial in trials:
        options[trial.setting][trial.position].append(trial)
    complete = [by_kernel for by_kernel in options.values() if all(by_kernel)]
    if complete and max_stack is not None:
        least = min(max(min(map(_stack, some)) for some in by_kernel) for by_kernel in complete)
        room = max(max_stack, least)
        complete = [[[t for t in some if _stack(t) <= room] for some in by] for by in complete]
    return undominated(point for by_kernel in complete for point in _combined(by_kernel))


def _stack(trial: Trial) -> int:
    return trial.figures["stack_bytes"]


def _combined(by_kernel: list[list[Trial]]) -> list[Point]:
    readers = Counter(name for some in by_kernel for name in {n for t in some for n in t.pieces})
    points = [Point()]
    for some in by_kernel:
        # A shared piece may pay for itself in a later kernel, so only like is compared with like.
        by_shared: dict[frozenset[str], list[Point]] = defaultdict(list)
        for longer in (point.plus(trial) for point in points for trial in some):
            shared = (name for t in longer.trials for name in t.pieces if readers[name] > 1)
            by_shared[frozenset(shared)].append(longer)
        points = [point for alike in by_shared.values() for point in undominated(alike)]
    return points


def undominated(points: Iterable[Point]) -> list[Point]:
    """Of equals, the first stays."""
    kept: list[Point] = []
    for point in sorted(points, key=lambda point: point[:3]):
        if not kept or point.cycles < kept[-1].cycles:
            kept.append(point)
    return kept


def thinned(points: Sequence[Point], most: int) -> list[Point]:
    """Both ends of a frontier, and then whichever point adds most to a plot with log axes."""
    kept = sorted({0, len(points) - 1}) if points else []

    def gain(candidate: tuple[int, int, int]) -> float:
        smaller, point, faster = (points[i] for i in candidate)
        return math.log(faster.flash / point.flash) * math.log(smaller.cycles / point.cycles)

    while len(kept) < min(most, len(points)):
        gaps = pairwise(kept)
        candidates = ((left, i, right) for left, right in gaps for i in range(left + 1, right))
        kept = sorted([*kept, max(candidates, key=gain)[1]])
    return [points[i] for i in kept]

"""The search for the cheapest sequence of steps that reduces a value into a range."""

import heapq
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from itertools import count
from typing import NamedTuple

from nttforge.idioms.limits import LIMITS
from nttforge.idioms.scope import Scope
from nttforge.ir.builder import Builder
from nttforge.ir.cost import rough_cycles
from nttforge.ir.machine import Machine
from nttforge.ir.nodes import Item, Value
from nttforge.numbers.interval import Interval


class ReductionStep(NamedTuple):
    kind: tuple[object, ...]  # steps of one kind cost the same
    gives: Interval
    emit: Callable[[Scope, Item], Item]
    factor: int = 1  # what the residue is multiplied by


class Reduction(NamedTuple):
    steps: tuple[ReductionStep, ...]
    gives: Interval  # before `bias`
    bias: int  # a multiple of q, still to be added
    cycles: float

    def emit(self, scope: Scope, x: Item) -> Item:
        for step in self.steps:
            x = step.emit(scope, x)
        return x


class _State(NamedTuple):
    """Part of a reduction. States leave the queue in the order of their ranks."""

    rank: tuple[float, ...]
    cycles: float
    range: Interval
    lacks: int  # what the residue is still to be multiplied by
    steps: tuple[ReductionStep, ...]


class ReductionSearch(ABC):
    def __init__(self, machine: Machine, q: int, centre: int = 0) -> None:
        self.machine, self.q, self.centre = machine, q, centre
        self._plans: dict[tuple[Interval, Interval, int], Reduction | None] = {}
        self._cycles: dict[tuple[object, ...], float] = {}

    def plan(self, given: Interval, target: Interval, factor: int = 1) -> Reduction | None:
        """The cheapest way to multiply by `factor` mod q and end within `target`."""
        key = given, target, factor % self.q
        if key not in self._plans:
            self._plans[key] = self._find(*key)
        return self._plans[key]

    def _find(self, given: Interval, target: Interval, factor: int) -> Reduction | None:
        if target.width < min(self.q - 1, given.width):
            return None
        # Cheap steps are many, and can use up the search before it reaches a long reduction.
        cheapest = self._search(given, target, factor, greedy=False)
        return cheapest or self._search(given, target, factor, greedy=True)

    def _search(
        self, given: Interval, target: Interval, factor: int, greedy: bool
    ) -> Reduction | None:
        """Cheapest first. If `greedy`, narrowest first, and the first reduction found will do."""
        q, order = self.q, count()
        queue = [_State((), 0, given, factor, ())]
        seen: set[tuple[Interval, int]] = set()
        best: Reduction | None = None
        while queue and len(seen) < LIMITS.reduction_states:
            _, cycles, bound, lacks, steps = heapq.heappop(queue)
            if best and (greedy or cycles >= best.cycles):
                break
            if (bound, lacks) in seen:
                continue
            seen.add((bound, lacks))
            bias = 0 if bound.within(target) else bound.bias_into(target, q, self.centre)
            if lacks == 1 and bias is not None:
                total = cycles + 1 if bias else cycles
                if best is None or total < best.cycles:
                    best = Reduction(steps, bound, bias, total)
            elif len(steps) < LIMITS.reduction_steps:
                for step in self.steps(bound, target, lacks, steps):
                    left = 1 if lacks == step.factor else lacks * pow(step.factor, -1, q) % q
                    spent = cycles + self._cost(step)
                    rank = (0 if greedy else spent, left != 1, step.gives.width, spent, next(order))
                    heapq.heappush(queue, _State(rank, spent, step.gives, left, (*steps, step)))
        return best

    def _cost(self, step: ReductionStep) -> float:
        if step.kind not in self._cycles:
            scope = Scope(Builder(self.machine), self.q)
            step.emit(scope, Value())
            self._cycles[step.kind] = rough_cycles(scope.code.nodes, self.machine)
        return self._cycles[step.kind]

    @abstractmethod
    def steps(
        self, x: Interval, target: Interval, lacks: int, taken: tuple[ReductionStep, ...]
    ) -> Iterator[ReductionStep]:
        """What can follow `taken`, on a value in `x` that is still to be multiplied by `lacks`."""


def is_near_zero(x: Interval, q: int) -> bool:
    """Whether it has both signs, and is narrow enough to gain from adding q to what is negative."""
    return x.low < 0 <= x.high and x.within(Interval(-2 * q, 2 * q - 1))

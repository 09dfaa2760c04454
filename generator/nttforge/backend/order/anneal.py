"""Simulated annealing over the valid orders of a stretch's tasks."""

from math import log
from random import Random

from nttforge.backend.order.costs import Costs

# A long order is searched a window at a time, which makes a step cheap. A move changes what is
# fetched some way off, so the costs also cover tasks on either side, which stay where they are.
_LEAD, _WINDOW, _TRAIL = 16, 40, 32
_STEPS_PER_TASK = 3  # in one visit to a window
_HOT, _COLD = 0.1, 0.04  # the first and last temperatures, in the cycles of a spill and its reload
_COHESION = 0.8  # the chance that a move keeps a task next to the one that needs it
_TO_KIN = 0.3  # the chance that a move goes to a task that shares a value
_FURTHEST = 10  # places, for any other move


class Annealer:
    def __init__(self, costs: Costs, seed: int) -> None:
        self.costs, self.tasks = costs, costs.tasks
        self.random = Random(seed).random  # the one method that no version of Python changes
        every = self.tasks.all
        # Bit masks of the tasks that must come before each, and after it. They include itself.
        self.earlier = [1 << number for number in range(len(every))]
        self.later = self.earlier.copy()
        for number, task in enumerate(every):
            for need in task.needs:
                self.earlier[number] |= self.earlier[need]
        for number in reversed(range(len(every))):
            for need in every[number].needs:
                self.later[need] |= self.later[number]
        self.needs = [sum(1 << need for need in task.needs) for task in every]
        touched = [[*task.reads, *task.writes] for task in every]
        touching: dict[int, list[int]] = {}
        for number, values in enumerate(touched):
            for value in values:
                touching.setdefault(value, []).append(number)
        # Tasks that gain from being near each other, since they share a value.
        self.kin = [
            [other for value in values for other in touching[value] if other != number]
            for number, values in enumerate(touched)
        ]

    def search(self, steps: int) -> list[int]:
        """The best order that is seen, which may be the tasks' own."""
        order = best = list(range(len(self.tasks.all)))
        least, done = self.costs.of(order, self.costs.ends), 0
        scale = self.costs.registers.spill + self.costs.registers.reload
        while done < steps:
            window = self._window(len(order))
            now = min(_STEPS_PER_TASK * len(window), steps - done)
            done += now
            temperature = scale * (_HOT + (_COLD - _HOT) * done / steps)
            order, lowest = self._wander(order, window, now, temperature)
            if (cost := self.costs.of(lowest, self.costs.ends)) < least:
                best, least = lowest, cost
        return best

    def _below(self, limit: int) -> int:
        return int(self.random() * limit)

    def _window(self, tasks: int) -> range:
        if tasks <= _LEAD + _WINDOW + _TRAIL:
            return range(tasks)
        start = self._below(tasks + _WINDOW // 2) - 3 * _WINDOW // 4
        return range(max(start, 0), min(start + _WINDOW, tasks))

    def _wander(
        self, order: list[int], window: range, steps: int, temperature: float
    ) -> tuple[list[int], list[int]]:
        """The order that it ends with, and the best on the way."""
        start, stop = window.start, window.stop
        seen = range(max(start - _LEAD, 0), min(stop + _TRAIL, len(order)))
        lead, trail = order[seen.start : start], order[stop : seen.stop]
        ends = self.costs.registers.ends_of(seen, order, self.costs.ends)
        part = best = order[start:stop]
        cost = least = self.costs.of(lead + part + trail, ends)
        for _ in range(steps):
            if (moved := self._moved(part)) == part:
                continue
            new_cost = self.costs.of(lead + moved + trail, ends)
            if new_cost - cost <= -temperature * log(1 - self.random()):
                part, cost = moved, new_cost
                if cost < least:
                    best, least = part, cost
        return order[:start] + part + order[stop:], order[:start] + best + order[stop:]

    def _moved(self, order: list[int]) -> list[int]:
        """Move a few tasks in a row, and drag along those that they could not pass."""
        start = self._below(len(order))
        stop, kin, needs, random = start + 1, self.kin[order[start]], self.needs, self.random
        row, wanted = 1 << order[start], needs[order[start]]
        while stop < len(order) and needs[order[stop]] & row and random() < _COHESION:
            row, wanted = row | 1 << order[stop], wanted | needs[order[stop]]
            stop += 1
        while start and wanted >> order[start - 1] & 1 and random() < _COHESION:
            start -= 1
            wanted |= needs[order[start]]
        if kin and random() < _TO_KIN and (other := kin[self._below(len(kin))]) in order:
            to = order.index(other) + self._below(2)
        else:
            distance = 1 + self._below(_FURTHEST)
            to = start - distance if random() < 0.5 else stop + distance
        step = -1 if to <= start else 1
        while (
            0 < to < len(order) and needs[order[to]] >> order[to - 1] & 1 and random() < _COHESION
        ):
            to += step
        dragged = 0
        if to <= start:
            for task in order[start:stop]:
                dragged |= self.earlier[task]
            start = max(to, 0)
        else:
            for task in order[start:stop]:
                dragged |= self.later[task]
            stop, dragged = max(to, stop + 1), ~dragged
        first = [task for task in order[start:stop] if dragged >> task & 1]
        second = [task for task in order[start:stop] if not dragged >> task & 1]
        return [*order[:start], *first, *second, *order[stop:]]

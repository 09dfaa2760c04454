"""Simulated annealing over the valid orders of a stretch's tasks."""

from collections.abc import Sequence
from math import log
from random import Random

from nttforge.backend.order.costs import Costs
from nttforge.backend.order.registers import FIRST_SLOT, HELD, IN_MEMORY
from nttforge.backend.order.tasks import Ends

_WINDOW = 64  # tasks; a longer order is searched a window at a time, which makes a step cheap
_STEPS_PER_TASK = 3  # in one visit to a window
_NEIGHBOURHOOD = 12  # tasks on either side of a window, which say where its pointers stand
_HOT, _COLD = 0.25, 0.05  # cycles: the temperatures that it starts and ends at
_LONGEST_ROW = 6  # tasks that move together
_FURTHEST = 10  # places that they move, unless they go to their kin


class Annealer:
    def __init__(self, costs: Costs, seed: int = 0) -> None:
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
        self.touched = [[*task.reads, *task.writes] for task in every]
        touching: dict[int, list[int]] = {}
        for number, values in enumerate(self.touched):
            for value in values:
                touching.setdefault(value, []).append(number)
        # Tasks that gain from being near each other, since they share a value.
        self.kin = [
            [other for value in values for other in touching[value] if other != number]
            for number, values in enumerate(self.touched)
        ]

    def search(self, steps: int) -> list[int]:
        """The best order that is seen, which may be the tasks' own."""
        order = best = list(range(len(self.tasks.all)))
        least, done = self.costs.of(order, self.costs.ends), 0
        while done < steps:
            start, stop, ends = self._window(order)
            now = min(_STEPS_PER_TASK * (stop - start), steps - done)
            done += now
            temperature = _HOT + (_COLD - _HOT) * done / steps
            last, lowest = self._wander(order[start:stop], ends, now, temperature)
            candidate = [*order[:start], *lowest, *order[stop:]]
            order = [*order[:start], *last, *order[stop:]]
            if (cost := self.costs.of(candidate, self.costs.ends)) < least:
                best, least = candidate, cost
        return best

    def _below(self, limit: int) -> int:
        return int(self.random() * limit)

    def _wander(
        self, order: list[int], ends: Ends, steps: int, temperature: float
    ) -> tuple[list[int], list[int]]:
        """The order that it ends with, and the best on the way."""
        best, cost = order, self.costs.of(order, ends)
        least = cost
        for _ in range(steps):
            moved = self._moved(order)
            if moved == order:
                continue
            new_cost = self.costs.of(moved, ends)
            if new_cost - cost <= -temperature * log(1 - self.random()):
                order, cost = moved, new_cost
                if cost < least:
                    best, least = order, cost
        return order, best

    def _moved(self, order: list[int]) -> list[int]:
        """Move a few tasks in a row, and drag along those that they could not pass."""
        start = self._below(len(order))
        stop = start + 1 + (self._below(_LONGEST_ROW) if self.random() < 0.5 else 0)
        kin = self.kin[order[start]]
        to = start + self._below(2 * _FURTHEST + 1) - _FURTHEST
        if kin and self.random() < 0.5 and (other := kin[self._below(len(kin))]) in order:
            to = order.index(other) + self._below(2)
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

    def _window(self, order: Sequence[int]) -> tuple[int, int, Ends]:
        """A part of the order, with the registers at its ends as they are now."""
        whole = self.costs.ends
        if len(order) <= _WINDOW:
            return 0, len(order), whole
        traffic = self.costs.registers.traffic(order, whole)
        # No load is on its way where a run starts.
        run_starts = [(run.slot - FIRST_SLOT) // 2 for run in traffic.runs]
        middle = self._below(len(order))

        def cut(near: int) -> int:
            if not 0 < near < len(order):
                return min(max(near, 0), len(order))
            nearest = min(run_starts, key=lambda place: abs(place - near), default=near)
            return nearest if abs(nearest - near) < _WINDOW // 4 else near

        start, stop = cut(middle - _WINDOW // 2), cut(middle + _WINDOW // 2)
        first, last = FIRST_SLOT + 2 * start, FIRST_SLOT + 2 * stop
        born = dict.fromkeys(whole.before, HELD)
        for place, task in enumerate(order):
            for value in self.touched[task]:
                born.setdefault(value, FIRST_SLOT + 2 * place)
        dies = traffic.last.copy()
        for value in whole.after:
            dies[value] = FIRST_SLOT + 2 * len(order)

        def held_at(slot: int) -> list[int]:
            out = {value for value, since, until in traffic.missed if since < slot <= until}
            return [v for v, at in born.items() if at < slot <= dies[v] and v not in out]

        outside = [
            (value, since, until)
            for value, since, until in traffic.missed
            if since != IN_MEMORY and (since < first or until >= last)
        ]
        leaving = [value for value, since, until in outside if first <= since < last <= until]
        around = order[max(start - _NEIGHBOURHOOD, 0) : start], order[stop:][:_NEIGHBOURHOOD]
        saved = frozenset(value for value, _, _ in outside)
        return (
            start,
            stop,
            Ends(held_at(first), held_at(last), [*whole.leaving, *leaving], saved, around),
        )

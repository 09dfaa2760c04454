"""The cycles that depend on the order of a stretch's tasks, by the machine's own figures."""

from collections.abc import Sequence
from itertools import pairwise

from nttforge.backend.allocate.place import forms_for
from nttforge.backend.allocate.room import Room
from nttforge.backend.order.dependences import dependences
from nttforge.backend.order.registers import FIRST_SLOT, RegisterModel, Traffic
from nttforge.backend.order.stretches import Stretch
from nttforge.backend.order.tasks import Ends, Task, Tasks, form_of
from nttforge.backend.routes import Router, routed_pointer, visit_of
from nttforge.ir.machine import Machine
from nttforge.ir.nodes import ADDRESS, Op, Value


class Costs:
    """Needs operations whose pointers have not been moved yet."""

    def __init__(self, stretch: Stretch, machine: Machine, room: Room) -> None:
        tasks = Tasks(stretch, dependences(stretch.nodes, machine), machine, room)
        self.tasks, self.machine, self.ends = tasks, machine, tasks.ends(stretch)
        self.registers = RegisterModel(tasks, room)
        self.ties = {n: ties for n, task in enumerate(tasks.all) if (ties := self._ties(task))}
        self.pointers = _Pointers(tasks)
        forms = [[form_of(op, self.machine) for op in task.ops] for task in tasks.all]
        self.has_latencies = any(form.latency for each in forms for form in each)
        self.cycles = [sum(form.cycles for form in each) for each in forms]
        self.latency = [max((form.latency for form in each), default=0) for each in forms]
        made_by = {x: n for n, task in enumerate(tasks.all) for op in task.ops for x in op.results}
        self.sources = [
            [made_by[x] for op in task.ops for x in op.operands if x in made_by]
            for task in tasks.all
        ]

    @property
    def bound(self) -> float:
        """No order costs less."""
        runs = -self.machine.timing.load_after_load if self.tasks.loads else 0
        return runs + self.pointers.bound

    def of(self, order: Sequence[int], ends: Ends) -> float:
        traffic = self.registers.traffic(order, ends)
        cycles = traffic.cycles + self.pointers.cycles(order)
        if self.ties:
            cycles += self._copies(order, ends, traffic)
        if self.has_latencies:
            cycles += self._waits(order)
        return cycles

    def _ties(self, task: Task) -> list[list[int]]:
        """For each result that overwrites an operand, the values that it may overwrite."""
        if not task.ops or task.ops[0].access:
            return []
        op, numbers = task.ops[0], self.tasks.numbers
        forms = forms_for(op, self.machine)
        ties = []
        for result in range(min((len(form.ties) for form in forms), default=0)):
            operands = [op.operands[form.ties[result]] for form in forms]
            values = [numbers[x] for x in operands if not isinstance(x, int) and x in numbers]
            ties.append([value for value in dict.fromkeys(values) if value in task.reads])
        return list(filter(None, ties))

    def _copies(self, order: Sequence[int], ends: Ends, traffic: Traffic) -> float:
        """Of operands that an instruction overwrites, and that stay in a register."""
        ties, last, copies = self.ties, traffic.last, 0
        dropped = {(value, since) for value, since, _ in traffic.missed}
        for place, task in enumerate(order):
            if task in ties:
                slot = FIRST_SLOT + 2 * place
                for choices in ties[task]:
                    for value in choices:
                        is_last = last[value] == slot and value not in ends.after
                        if is_last or (value, slot) in dropped:
                            break
                    else:
                        copies += 1
        return copies * self.registers.move

    def _waits(self, order: Sequence[int]) -> float:
        """For results that are still on their way."""
        cycles, latency, sources = self.cycles, self.latency, self.sources
        ready, now, waits = [0.0] * len(cycles), 0.0, 0.0
        for task in order:
            for source in sources[task]:
                if ready[source] > now:
                    waits += ready[source] - now
                    now = ready[source]
            ready[task] = now + latency[task]
            now += cycles[task]
        return waits


class _Pointers:
    """Steps between the places from which offsets reach, and transfers that could merge."""

    def __init__(self, tasks: Tasks) -> None:
        machine = tasks.machine
        accesses: dict[Value, list[tuple[int, Op]]] = {}
        for number, task in enumerate(tasks.all):
            for op in task.ops:
                if op.name != ADDRESS and (pointer := routed_pointer(op)):
                    accesses.setdefault(pointer, []).append((number, op))
        # For each pointer that steps: where each task needs it, and the cycles of each step.
        self.routes: list[tuple[dict[int, int], dict[tuple[int, int], float]]] = []
        self.neighbours: set[tuple[int, int]] = set()  # tasks that merge if one follows the other
        self.merge = machine.timing.merged_access_tenths / 10
        self.near_step = machine.timing.near_step_tenths / 10
        for found in accesses.values():
            visits = [visit_of(op, None, machine) for _, op in found]
            router = Router(machine, visits)
            places = {n: router.windows[v.offset] for (n, _), v in zip(found, visits, strict=True)}
            starts = router.window_starts
            if len(starts) > 1:
                steps = {(a, b): router.move_cost(a, b) / 10 for a in starts for b in starts}
                self.routes.append((places, steps))
            if machine.merges_transfers:
                at = {(op.name, v.offset): n for (n, op), v in zip(found, visits, strict=True)}
                for (number, op), visit in zip(found, visits, strict=True):
                    following = op.name, visit.offset + visit.may_step
                    if visit.may_step and following in at:
                        self.neighbours.add((number, at[following]))

    @property
    def bound(self) -> float:
        visits = sum(len(set(places.values())) for places, _ in self.routes)
        return visits * self.near_step + self.merge * len(self.neighbours)

    def cycles(self, order: Sequence[int]) -> float:
        cycles = 0.0
        for places, steps in self.routes:
            stops = [places[task] for task in order if task in places]
            stops += stops[:1]  # the next turn starts where this one did
            cycles += sum(map(steps.__getitem__, pairwise(stops)))
        if self.neighbours:
            cycles += self.merge * len(self.neighbours.intersection(pairwise(order)))
        return cycles

"""The search's start where results arrive late: a list schedule, before registers are known."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from nttforge.backend.order.dependences import Dag, dependences
from nttforge.backend.order.tasks import form_of
from nttforge.ir.machine import Machine
from nttforge.ir.nodes import Item, Loop, Node, Op, reads

_LOOK_AHEAD = 48
_SPARE = 1  # for a copy that a tied operand may need
_RESIDENT = 3  # constants and twiddles that keep a register; the others are fetched for each use


def list_scheduled(nodes: Sequence[Node], machine: Machine) -> tuple[Node, ...]:
    """Keep the given order, but where it would wait, bring forward an operation that need not."""
    result: list[Node] = []
    for are_ops, group in groupby(nodes, lambda node: isinstance(node, Op)):
        if are_ops:
            result += _ListScheduler(dependences(list(group), machine), machine).schedule()
            continue
        for node in group:
            if isinstance(node, Loop):
                node = replace(node, body=list_scheduled(node.body, machine))
            result.append(node)
    return tuple(result)


class _ListScheduler:
    def __init__(self, dag: Dag, machine: Machine) -> None:
        self.needs, self.machine, self.bank = dag.needs, machine, machine.data_bank
        self.ops = ops = [node for node in dag.nodes if isinstance(node, Op)]
        assert len(ops) == len(dag.nodes)
        made = {result for op in ops for result in op.results}
        outside = {x for op in ops for x in reads(op) if x not in made and x.bank == self.bank}
        self.registers = len(machine.banks[self.bank].work) - _SPARE - min(len(outside), _RESIDENT)
        # Of each operation, those that are computed here.
        self.operands = [[x for x in dict.fromkeys(reads(op)) if x in made] for op in ops]
        self.uses_left = Counter[Item](x for row in self.operands for x in row)
        self.ready_at: dict[Item, float] = {}
        self.waiting = list(range(len(ops)))
        self.now, self.live = 0.0, 0

    def schedule(self) -> list[Node]:
        result: list[Node] = []
        while self.waiting:
            index = self.choose()
            self.issue(index)
            result.append(self.ops[index])
        return result

    def issue(self, index: int) -> None:
        op = self.ops[index]
        form = form_of(op, self.machine)
        start = self.earliest_start(index)
        self.waiting.remove(index)
        self.live += self.growth(index, self.uses_left)
        self.uses_left.subtract(self.operands[index])
        self.ready_at.update(dict.fromkeys(op.results, start + form.latency))
        self.now = start + form.cycles

    def choose(self) -> int:
        """The first that can start soonest, if those that it passes will still have registers."""
        best = self.waiting[0]
        soonest = self.earliest_start(best)
        if soonest == self.now:
            return best
        passed: list[int] = []
        uses_left, live, peak = self.uses_left.copy(), self.live, self.live
        for index in self.waiting[:_LOOK_AHEAD]:
            if self.may_pass(index, passed) and (start := self.earliest_start(index)) < soonest:
                extra = self.growth(index, self.uses_left)
                if extra <= 0 or peak + extra <= self.registers:
                    best, soonest = index, start
                if soonest == self.now:
                    break
            live += self.growth(index, uses_left)
            peak = max(peak, live)
            uses_left.subtract(self.operands[index])
            passed.append(index)
        return best

    def earliest_start(self, index: int) -> float:
        return max([self.now, *(self.ready_at[x] for x in self.operands[index])])

    def growth(self, index: int, uses_left: Counter[Item]) -> int:
        """How many more registers are live after the operation than before it."""
        dying = sum(uses_left[x] == 1 and x.bank == self.bank for x in self.operands[index])
        return sum(x.bank == self.bank for x in self.ops[index].results) - dying

    def may_pass(self, index: int, others: Sequence[int]) -> bool:
        """Accesses that step their pointer stay in order too, or it would have to go to and fro."""
        if not self.needs[index].isdisjoint(others):
            return False
        op, memory = self.ops[index], self.machine.memory
        if op.access is None or (op.name in memory and not memory[op.name].stepping):
            return True
        accesses = (self.ops[other].access for other in others)
        return not any(access and access.pointer is op.access.pointer for access in accesses)

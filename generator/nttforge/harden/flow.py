"""Against faults in control flow: twin counters, and a tally of the work done."""

from collections.abc import Sequence
from dataclasses import replace

from nttforge.harden.frame import TALLY, raise_alarm_unless_zero
from nttforge.harden.rewrite import with_each_loop
from nttforge.ir.builder import Builder
from nttforge.ir.machine import Machine
from nttforge.ir.nodes import STACK, Carried, Loop, Node, Op, Value


def with_twin_counters(nodes: Sequence[Node], machine: Machine) -> tuple[Node, ...]:
    """Each loop also counts in the complement of its turns left, which must end as all ones."""

    def twinned(loop: Loop) -> list[Node]:
        inside, after = Builder(machine), Builder(machine)
        twin = Value("twin counter")
        following = inside.op("add", twin, 1, note="twin counter")
        carried = Carried(inside.const(~loop.count, "twin counter"), twin, following)
        raise_alarm_unless_zero(after, after.op("mvn", following), "turns that the twin has left")
        body = (*loop.body, *inside.nodes)
        return [replace(loop, body=body, carried=(*loop.carried, carried)), *after.nodes]

    return with_each_loop(nodes, twinned)


class Tally:
    """Every section, and every turn of a loop, adds a mark of its own to a word in the frame."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.marks = 0
        self.total = 0

    def counted(self, nodes: Sequence[Node], runs: int) -> tuple[Node, ...]:
        """`nodes`, which run so many times, with their marks."""
        marked = [
            replace(node, body=self.counted(node.body, runs * node.count))
            if isinstance(node, Loop)
            else node
            for node in nodes
        ]
        if not any(_touches_memory(op) for op in nodes if isinstance(op, Op)):
            return tuple(marked)
        self.marks += 1
        mark = (self.marks - 1) % 255 + 1  # an immediate on every core
        self.total += runs * mark
        code = Builder(self.machine)
        code.store(STACK, TALLY, code.op("add", code.load(STACK, TALLY, note="work done"), mark))
        return (*marked, *code.nodes)

    def check(self, code: Builder) -> None:
        done = code.load(STACK, TALLY, note="work done")
        missing = code.op("eor", done, code.const(self.total, "all the work"))
        raise_alarm_unless_zero(code, missing, "work that is missing")


def _touches_memory(op: Op) -> bool:
    return op.access is not None and op.access.size > 0

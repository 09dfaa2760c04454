"""The generator's own estimate of cycles and bytes. It guides choices; it is never reported."""

from collections.abc import Sequence
from typing import NamedTuple

from nttforge.ir.machine import Argument, Instruction, Line, Machine, Repeat
from nttforge.ir.nodes import Node, ops_in


class Cost(NamedTuple):
    cycles: float = 0
    size: float = 0

    def plus(self, other: "Cost") -> "Cost":
        return Cost(self.cycles + other.cycles, self.size + other.size)

    def weighed(self, cycles_per_byte: float) -> float:
        return self.cycles + cycles_per_byte * self.size


def estimate(lines: Sequence[Line], machine: Machine) -> Cost:
    timing = machine.timing
    cycles = size = 0.0
    previous = ""
    ready: dict[Argument, float] = {}  # when each late result arrives
    for line in lines:
        if isinstance(line, Repeat):
            turn = estimate(line.body, machine)
            cycles += line.turns * (turn.cycles + timing.branch + timing.wait_states)
            size += turn.size + timing.loop_branch_bytes
            previous = ""
        elif isinstance(line, Instruction):
            form = line.form
            if form.latency:
                results = len(line.arguments) - len(form.operands)
                cycles = max([cycles, *(ready.get(x, 0) for x in line.arguments[results:])])
                ready.update(dict.fromkeys(line.arguments[:results], cycles + form.latency))
            cycles += form.cycles + timing.wait_states * form.size / 4
            size += form.size
            if form.kind == "load" and previous == "load":
                cycles += timing.load_after_load
            elif form.kind == "load" and previous == "store":
                cycles += timing.load_after_store
            previous = form.kind
    return Cost(cycles, size)


def rough_cycles(nodes: Sequence[Node], machine: Machine) -> float:
    """One run of straight code, before allocation."""
    timing = machine.timing
    cycles = 0.0
    for op in ops_in(nodes):
        form = machine.forms[op.name][0]
        cycles += form.cycles - timing.mean_load_saving if form.kind == "load" else form.cycles
        cycles += timing.wait_states * form.size / 4
    return cycles


def count_spills(lines: Sequence[Line]) -> int:
    """How many instructions save a value for want of a register."""
    return sum(
        count_spills(line.body) if isinstance(line, Repeat) else line.spill
        for line in lines
        if isinstance(line, Repeat | Instruction)
    )

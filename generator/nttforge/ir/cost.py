"""The generator's own estimate of cycles and bytes. It guides choices; it is never reported."""

from collections.abc import Sequence
from typing import NamedTuple

from nttforge.ir.machine import Argument, Instruction, Line, Machine, Repeat
from nttforge.ir.nodes import Node, ops_in

_LOOP_BYTES = 4


class Cost(NamedTuple):
    cycles: float = 0
    size: float = 0

    def plus(self, other: "Cost") -> "Cost":
        return Cost(self.cycles + other.cycles, self.size + other.size)

    def weighed(self, cycles_per_byte: float) -> float:
        return self.cycles + cycles_per_byte * self.size


def estimate(lines: Sequence[Line], machine: Machine) -> Cost:
    cycles = size = 0.0
    previous = ""
    ready: dict[Argument, float] = {}  # when each late result arrives
    for line in lines:
        if isinstance(line, Repeat):
            turn = estimate(line.body, machine)
            cycles += line.turns * (
                turn.cycles + machine.branch_cycles + machine.options.wait_states
            )
            size += turn.size + _LOOP_BYTES
            previous = ""
        elif isinstance(line, Instruction):
            form = line.form
            if form.latency:
                results = len(line.arguments) - len(form.operands)
                cycles = max([cycles, *(ready.get(x, 0) for x in line.arguments[results:])])
                ready.update(dict.fromkeys(line.arguments[:results], cycles + form.latency))
            cycles += form.cycles + machine.options.wait_states * form.size / 4
            size += form.size
            if machine.pipelined_loads and form.kind == "load":
                cycles += {"load": -1, "store": 1}.get(previous, 0)
            previous = form.kind
    return Cost(cycles, size)


def rough_cycles(nodes: Sequence[Node], machine: Machine) -> float:
    """One run of straight code, before allocation."""
    cycles = 0.0
    for op in ops_in(nodes):
        form = machine.forms[op.name][0]
        cycles += 1.25 if machine.pipelined_loads and form.kind == "load" else form.cycles
        cycles += machine.options.wait_states * form.size / 4
    return cycles


def count_spills(lines: Sequence[Line]) -> int:
    """How many instructions save a value for want of a register."""
    return sum(
        count_spills(line.body) if isinstance(line, Repeat) else line.spill
        for line in lines
        if isinstance(line, Repeat | Instruction)
    )


def code_bytes(lines: Sequence[Line]) -> int:
    return sum(
        code_bytes(line.body) + _LOOP_BYTES if isinstance(line, Repeat) else line.form.size
        for line in lines
        if isinstance(line, Repeat | Instruction)
    )

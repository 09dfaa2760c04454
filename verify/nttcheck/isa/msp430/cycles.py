"""Prices a trace. The CPU has no pipeline to stall, and flash is as quick as RAM."""

from collections.abc import Container, Sequence

from nttcheck.cycles import model
from nttcheck.isa.msp430.decode import (
    CG,
    JUMPS,
    MULTIPLIER,
    NAMES,
    OP2,
    SP,
    Instruction,
    Mode,
    Operand,
    decode_all,
    signed,
)
from nttcheck.spec.cores import Target


class Msp430Cycles(model.ShortPipeline):
    refill = 0

    def __init__(self, target: Target) -> None:
        self._cycles: dict[int, int] = {}
        self._moved_by = target.multiplier_base - MULTIPLIER.start

    def decode(self, code: bytes, address: int) -> tuple[model.Instruction, ...]:
        run = list(decode_all(code, address))
        self._cycles.update((instruction.address, instruction.cycles) for instruction in run)
        return tuple(_described(instruction, self._moved_by) for instruction in run)

    def price(
        self,
        run: Sequence[model.Instruction],
        before: model.Instruction | None,
        reads_flash: Container[int],
    ) -> list[tuple[int, int]]:
        return [(self._cycles[instruction.address], 0) for instruction in run]


def _register(operand: Operand, moved_by: int) -> tuple[str, ...]:
    """The multiplier counts as one more register, since what passes through it is arithmetic."""
    if operand.mode is Mode.ABSOLUTE and operand.value - moved_by in MULTIPLIER:
        return ("multiplier",)
    return (NAMES[operand.register],) if operand.mode is Mode.REGISTER else ()


def _described(instruction: Instruction, moved_by: int) -> model.Instruction:
    """`moved_by` is how far this chip's multiplier lies beyond MULTIPLIER."""
    name, source, destination = instruction.name, instruction.source, instruction.destination
    reads = _register(source, moved_by)
    writes = _register(destination, moved_by) if instruction.writes else ()
    if name != "mov" or destination.value - moved_by == OP2:
        reads += _register(destination, moved_by)
    kind = "move" if name == "mov" else "other"
    if "multiplier" in writes:
        kind = "multiply"
    bases: tuple[str, ...] = ()
    offset = change = 0
    for operand, access in ((source, "load"), (destination, "store")):
        if operand.in_memory and not _register(operand, moved_by):
            kind, offset = access, signed(operand.value, 16)
            bases = ("pc" if operand.register == CG else NAMES[operand.register],)
    if name in ("push", "call"):
        kind, bases, offset, change = "store", ("sp",), -2, -2
    elif (source.mode, source.register) == (Mode.STEPPING, SP):
        change = 2
    elif destination.is_register(SP) and source.is_number and name in ("add", "sub"):
        change = signed(source.value, 16) * (1 if name == "add" else -1)
    if instruction.branches:
        kind, bases, writes = "branch", (), ("pc",)
    conditional = name in JUMPS and name != "jmp"
    fields = kind, conditional, reads, writes, bases, offset
    return model.Instruction(instruction.address, instruction.size, *fields, stack_change=change)

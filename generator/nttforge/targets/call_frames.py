"""Call-frame information, derived from the instructions that move sp or save registers.

It needs what every generated function has: one prologue, one epilogue at the end, and a fixed sp
between them. The canonical frame address (CFA) is the caller's sp.
"""

import re
from collections.abc import Callable, Iterable, Iterator

from nttforge.ir.machine import Assembly

_SP_ADJUSTMENT = re.compile(r"(add|sub)w? (?:sp, )+#(\d+)|(add|sub) #(\d+), sp")


class _Frame:
    """Each method follows one instruction, and gives the directives that go after it."""

    def __init__(self, depth: int) -> None:
        self.depth = depth  # from the CFA down to sp
        self.slots: list[str] = []  # whose value each push saved, the latest last

    def move(self, text: str) -> list[str]:
        if not (adjustment := _SP_ADJUSTMENT.fullmatch(text)):
            return []
        operation, size = filter(None, adjustment.groups())
        return self.grow(int(size) if operation == "sub" else -int(size))

    def grow(self, size: int) -> list[str]:
        self.depth += size
        return [f".cfi_def_cfa_offset {self.depth}"]

    def push(self, owners: list[str], size: int) -> list[str]:
        """The first of `owners` goes to the lowest address."""
        self.slots += reversed(owners)
        return self.grow(size * len(owners)) + [
            f".cfi_offset {owner}, {size * index - self.depth}"
            for index, owner in enumerate(owners)
        ]

    def pop(self, registers: list[str], size: int) -> list[str]:
        """An interrupt may overwrite a slot as soon as it is popped, so no rule may stay on it."""
        directives = self.grow(-size * len(registers))
        for register in registers:
            owner = self.slots.pop()
            directives.append(
                f".cfi_same_value {owner}"
                if owner == register
                else f".cfi_register {owner}, {register}"
            )
        return directives


def _annotated(
    lines: Iterable[Assembly], follow: Callable[[str], list[str]], start: Iterable[str] = ()
) -> Iterator[Assembly]:
    yield from map(Assembly, (".cfi_startproc", *start))
    for line in lines:
        yield line
        yield from map(Assembly, follow(line.text))
    yield Assembly(".cfi_endproc")


def _listed(operands: str) -> list[str]:
    if span := re.fullmatch(r"\{d(\d+)-d(\d+)\}", operands):
        return [f"d{number}" for number in range(int(span[1]), int(span[2]) + 1)]
    return operands.strip("{}").split(", ")


def thumb_call_frames(lines: Iterable[Assembly]) -> list[Assembly]:
    """Armv6-M pushes and pops a high register by way of a low one, which is already saved."""
    frame = _Frame(0)
    copied_from: dict[str, str] = {}
    popped_for: set[str] = set()

    def follow(text: str) -> list[str]:
        mnemonic, _, operands = text.partition(" ")
        size = 8 if mnemonic.startswith("v") else 4
        if mnemonic in ("push", "push.w", "vpush"):
            return frame.push([copied_from.get(r, r) for r in _listed(operands)], size)
        if mnemonic in ("pop", "pop.w", "vpop") and "pc" not in operands:
            registers = _listed(operands)
            popped_for.update(frame.slots[-len(registers) :])
            return frame.pop(registers, size)
        if mnemonic == "mov":
            to, source = operands.split(", ")
            copied_from[to] = source
            return [f".cfi_same_value {to}"] if to in popped_for else []
        return frame.move(text)

    return list(_annotated(lines, follow))


def msp430_call_frames(lines: Iterable[Assembly]) -> list[Assembly]:
    """Registers go by number: 0 is pc, which the call has pushed, and 1 is sp."""
    frame = _Frame(2)

    def follow(text: str) -> list[str]:
        mnemonic, _, register = text.partition(" ")
        if text == "push sr":
            return frame.grow(2)
        if mnemonic == "push":
            return frame.push([register.removeprefix("r")], 2)
        if mnemonic == "pop":
            return frame.pop([register.removeprefix("r")], 2)
        return frame.move(text)

    return list(_annotated(lines, follow, (".cfi_def_cfa 1, 2", ".cfi_offset 0, -2")))

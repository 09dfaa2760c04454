"""Single MSP430 instructions, as text: what each costs, reads and writes."""

import re
from typing import NamedTuple

GENERATED = (-1, 0, 1, 2, 4, 8)  # immediates that cost no more than a register
# Offsets from its base.
MULTIPLIER_REGISTERS = {"MPY": 0, "MPYS": 2, "MACS": 6, "OP2": 8, "RESLO": 10, "RESHI": 12}
# The multiplier's state, as two more registers.
OPERAND, RESULT = "operand", "result"

_REGISTER = re.compile(r"(?:^|[@(])(r\d+|sp)[+)]?$")
_FREE = {f"#{number}" for number in GENERATED}
_FIXED_CYCLES = {"push": 3, "pop": 2, "ret": 3, "jne": 2, "jeq": 2, "br": 3, "call": 5}
_KEEP_FLAGS = {"mov", "mov.b", "swpb", *_FIXED_CYCLES}


class Statement(NamedTuple):
    mnemonic: str
    source: str = ""
    destination: str = ""  # or the only operand
    note: str = ""
    explains_constant: bool = False  # as for an Instruction

    @staticmethod
    def parse(text: str, note: str = "") -> "Statement":
        mnemonic, _, operands = text.partition(" ")
        source, _, destination = operands.rpartition(", ")
        return Statement(mnemonic, source, destination, note)

    @property
    def text(self) -> str:
        return f"{self.mnemonic} {', '.join(filter(None, (self.source, self.destination)))}".strip()

    @property
    def size(self) -> int:
        return 2 + 2 * sum(map(_has_word, (self.source, self.destination)))

    @property
    def cycles(self) -> int:
        """One for each word fetched or read, and two for a destination in memory."""
        accesses = 1 if in_memory(self.source) else 0
        if in_memory(self.destination):
            accesses += 2
        return _FIXED_CYCLES.get(self.mnemonic, self.size // 2 + accesses)

    @property
    def reads(self) -> set[str]:
        if self.mnemonic == "subc" and self.source == self.destination:
            return set()  # it gives 0 or -1, by the carry alone
        if self.mnemonic == "call":
            return {"r12", "r13"}
        found = registers_in(self.source)
        if in_memory(self.destination) or self.mnemonic not in ("mov", "mov.b", "pop"):
            found |= registers_in(self.destination)
        if self.destination == "&OP2":
            found.add(OPERAND)
        elif self.destination == "&MACS":
            found.add(RESULT)
        return found

    @property
    def writes(self) -> set[str]:
        found = registers_in(self.source) if self.source.endswith("+") else set()
        if self.destination.startswith("&"):
            return found | {RESULT if self.destination == "&OP2" else OPERAND}
        if in_memory(self.destination) or self.mnemonic in ("cmp", "push"):
            return found
        return found | registers_in(self.destination)

    @property
    def sets_flags(self) -> bool:
        return self.mnemonic not in _KEEP_FLAGS

    @property
    def stores(self) -> bool:
        return self.mnemonic == "push" or (
            in_memory(self.destination) and self.destination[0] != "&"
        )


def registers_in(operand: str) -> set[str]:
    return {RESULT} if operand in ("&RESLO", "&RESHI") else set(_REGISTER.findall(operand))


def in_memory(operand: str) -> bool:
    return operand.startswith(("@", "&")) or (operand.endswith(")") and operand[0] != "#")


def _has_word(operand: str) -> bool:
    is_immediate = operand.startswith("#") and operand not in _FREE
    return is_immediate or (in_memory(operand) and operand[0] != "@")

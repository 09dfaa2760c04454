"""Instructions of the original 16-bit MSP430 CPU, and the cycles that each takes."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

PC, SP, SR, CG = range(4)
NAMES = ("pc", "sp", "sr", *(f"r{number}" for number in range(3, 16)))
ARGUMENTS = (12, 13, 14, 15)
CALLEE_SAVED = range(4, 11)
CARRY, ZERO, NEGATIVE, GIE, OVERFLOW = 1, 2, 4, 8, 256  # bits of the status register
FLAGS = CARRY | ZERO | NEGATIVE | OVERFLOW

# The multiplier. Where the first operand is written chooses the operation; OP2 starts it.
MPY, MPYS, MAC, MACS, OP2, RESLO, RESHI, SUMEXT = MULTIPLIER = range(0x130, 0x140, 2)

JUMPS = ("jne", "jeq", "jnc", "jc", "jn", "jge", "jl", "jmp")
_SINGLE = ("rrc", "swpb", "rra", "sxt", "push", "call")
_DOUBLE = ("mov", "add", "addc", "subc", "sub", "cmp", None, "bit", "bic", "bis", "xor", "and")


class Mode(Enum):
    REGISTER = "register"
    CONSTANT = "constant"  # from the constant generator, at the price of a register
    IMMEDIATE = "immediate"
    INDIRECT = "indirect"
    STEPPING = "stepping"  # indirect, and then the register moves past the data
    INDEXED = "indexed"
    ABSOLUTE = "absolute"
    SYMBOLIC = "symbolic"  # relative to pc; `value` is the address itself


class _Cycles(NamedTuple):
    to_register: int
    to_pc: int
    to_memory: int
    shift: int
    push: int
    call: int


# By the mode of the source, or of the only operand. A jump takes 2, taken or not.
_CYCLES = {
    Mode.REGISTER: _Cycles(1, 2, 4, 1, 3, 4),
    Mode.CONSTANT: _Cycles(1, 2, 4, 1, 3, 4),
    Mode.IMMEDIATE: _Cycles(2, 3, 5, 0, 4, 5),
    Mode.INDIRECT: _Cycles(2, 2, 5, 3, 4, 4),
    Mode.STEPPING: _Cycles(2, 3, 5, 3, 5, 5),
    Mode.INDEXED: _Cycles(3, 3, 6, 4, 5, 5),
    Mode.ABSOLUTE: _Cycles(3, 3, 6, 4, 5, 5),
    Mode.SYMBOLIC: _Cycles(3, 3, 6, 4, 5, 5),
}
_GENERATED = {(CG, 0): 0, (CG, 1): 1, (CG, 2): 2, (CG, 3): 0xFFFF, (SR, 2): 4, (SR, 3): 8}


class Undefined(Exception):
    """An encoding that is unknown, needs the MSP430X, or differs from one chip to the next."""


class Operand(NamedTuple):
    mode: Mode
    register: int = CG
    value: int = 0  # a constant, an index or an address

    @property
    def is_number(self) -> bool:
        return self.mode in (Mode.CONSTANT, Mode.IMMEDIATE)

    @property
    def in_memory(self) -> bool:
        return not self.is_number and self.mode is not Mode.REGISTER

    def is_register(self, number: int) -> bool:
        return self.mode is Mode.REGISTER and self.register == number


NOTHING = Operand(Mode.CONSTANT)


@dataclass(frozen=True, slots=True)
class Instruction:
    """A shift has only a destination; push, call and a jump have only a source."""

    address: int
    size: int
    name: str
    source: Operand
    destination: Operand
    cycles: int
    width: int = 2  # of its operands, in bytes

    @property
    def next(self) -> int:
        return self.address + self.size

    @property
    def writes(self) -> bool:
        return self.destination is not NOTHING and self.name not in ("cmp", "bit")

    @property
    def branches(self) -> bool:
        return self.name in JUMPS or self.name == "call" or self.destination.is_register(PC)

    def step(self, operand: Operand) -> int:
        """How far a stepping operand moves its register. The stack pointer stays even."""
        return 2 if operand.register == SP else self.width


def signed(word: int, bits: int) -> int:
    """The low bits of a word, in two's complement."""
    low = word % (1 << bits)
    return low - (1 << bits) if low >> (bits - 1) else low


def decode(code: bytes, address: int) -> Instruction:
    """The instruction at the start of `code`, which lies at `address`."""
    words = _Words(code, address)
    word = words.take()
    width = 1 if word & 0x40 else 2
    if word >> 13 == 1:
        target = (address + 2 + 2 * signed(word, 10)) & 0xFFFF
        source = Operand(Mode.IMMEDIATE, value=target)
        return Instruction(address, 2, JUMPS[word >> 10 & 7], source, NOTHING, 2)
    if word >> 14 and (name := _DOUBLE[(word >> 12) - 4]):
        source = words.operand(word >> 8 & 15, word >> 4 & 3)
        destination = words.operand(word & 15, word >> 7 & 1, written=True)
        prices = _CYCLES[source.mode]
        cycles = prices.to_memory if destination.in_memory else prices.to_register
        if destination.is_register(PC):
            words.require(name == "mov" and width == 2)
            cycles = prices.to_pc
        return Instruction(address, words.size, name, source, destination, cycles, width)
    opcode = word >> 7 & 7
    words.require(word >> 10 == 0b000100 and opcode < len(_SINGLE))
    name, operand = _SINGLE[opcode], words.operand(word & 15, word >> 4 & 3)
    words.require(width == 2 or name in ("rrc", "rra", "push"))
    prices = _CYCLES[operand.mode]
    if name in ("push", "call"):
        # TI's errata list these operands: sp, and the constants that are generated from sr.
        words.require(operand.register != SP and (operand.mode, word & 15) != (Mode.CONSTANT, SR))
        cycles = prices.push if name == "push" else prices.call
        return Instruction(address, words.size, name, operand, NOTHING, cycles, width)
    words.require(not operand.is_number and not operand.is_register(SR))
    return Instruction(address, words.size, name, NOTHING, operand, prices.shift, width)


def decode_all(code: bytes, address: int) -> Iterator[Instruction]:
    start = 0
    while start < len(code):
        instruction = decode(code[start : start + 6], address + start)
        start += instruction.size
        yield instruction


class _Words:
    def __init__(self, code: bytes, address: int) -> None:
        self.code, self.address, self.size = code, address, 0

    def require(self, condition: bool) -> None:
        if not condition:
            raise Undefined(f"{int.from_bytes(self.code[:2], 'little'):#06x}")

    def take(self) -> int:
        self.size += 2
        self.require(self.size <= len(self.code))
        return int.from_bytes(self.code[self.size - 2 : self.size], "little")

    def operand(self, register: int, mode: int, written: bool = False) -> Operand:
        if written:
            self.require((register, mode) != (CG, 1))
        elif (register, mode) in _GENERATED:
            return Operand(Mode.CONSTANT, value=_GENERATED[register, mode])
        if mode == 1 and register == PC:
            here = self.address + self.size
            return Operand(Mode.SYMBOLIC, value=(here + self.take()) & 0xFFFF)
        if mode == 1 and register == SR:
            return Operand(Mode.ABSOLUTE, value=self.take())
        if mode == 1:
            return Operand(Mode.INDEXED, register, self.take())
        if mode == 3 and register == PC:
            return Operand(Mode.IMMEDIATE, value=self.take())
        self.require(register != PC or written)
        return Operand({0: Mode.REGISTER, 2: Mode.INDIRECT, 3: Mode.STEPPING}[mode], register)

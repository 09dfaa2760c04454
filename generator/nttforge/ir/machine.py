"""What the back end needs to know about a core: registers, instruction forms and their costs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Literal, NamedTuple

from nttcheck.spec.cores import Target
from nttforge.ir.nodes import Const, Operand, Remark, Topic, comment
from nttforge.ir.timing import Timing

VECTOR = "vector"  # the bank of a vector unit


class Reg(Enum):
    """Which registers an operand may be in."""

    WORK = "work"
    ANY = "any"  # a parking register will do too


Argument = str | int  # a register's name, a symbol or an immediate


@dataclass(frozen=True)
class Form:
    """One encoding of an operation. In `text`, the results come first and then the operands."""

    text: str
    operands: tuple[Reg | Container[int], ...] = ()  # a container holds the immediates allowed
    ties: tuple[int, ...] = ()  # result i overwrites operand ties[i]
    cycles: int = 1
    size: int = 2
    kind: str = ""  # "load" or "store"
    fresh: bool = False  # results may not share a register with an operand
    short: Callable[[Sequence[Argument]], str | None] | None = None  # a 2-byte spelling, if any
    latency: int = 0  # cycles from its start until its results can be used, if that is later

    def takes(self, operands: Sequence[Operand]) -> bool:
        return all(
            not isinstance(given, int)
            if isinstance(wanted, Reg)
            else isinstance(given, int) and given in wanted
            for wanted, given in zip(self.operands, operands, strict=True)
        )


class Instruction(NamedTuple):
    form: Form
    arguments: tuple[Argument, ...]
    note: str = ""
    spill: bool = False  # saves a value for want of a register
    topic: Topic | None = None

    @property
    def comment(self) -> str:
        return comment(self.topic, self.note)

    @property
    def text(self) -> str:
        return self.form.text.format(*self.arguments)


class Repeat(NamedTuple):
    """An allocated loop. Its body ends by setting the zero flag if this was the last turn."""

    turns: int
    body: "list[Line]"


Line = Instruction | Remark | Repeat


class Assembly(NamedTuple):
    """A line of the output: an instruction, a directive or a label, with its comment."""

    text: str
    note: str = ""
    size: int = 0
    starts_pass: bool = False

    @staticmethod
    def of(remark: Remark) -> "Assembly":
        return Assembly("", remark.text, starts_pass=remark.starts_pass is not None)


@dataclass(frozen=True)
class Bank:
    """A set of like registers. The copying forms take (to, from), and leave the flags alone."""

    work: tuple[str, ...]  # in order of preference
    move: Form
    spill: Form  # (stack offset, register)
    reload: Form  # (register, stack offset)
    park: tuple[str, ...] = ()  # can hold a value, but few instructions can use it there
    to_park: Form | None = None
    from_park: Form | None = None
    slot_bytes: int = 4
    stack_reach: int = 1020  # the largest offset that `spill` can encode


@dataclass(frozen=True)
class Memory:
    """How one kind of load or store is addressed."""

    size: int
    reach: range  # the offsets that it can encode
    stepping: str | None = None  # the operation that also moves the pointer past the data


@dataclass(frozen=True)
class Options:
    multiplier_cycles: int = 1


@dataclass(frozen=True, eq=False)
class Machine(ABC):
    """A core. Subclasses hold only what differs in kind between instruction sets."""

    target: Target
    needs: str  # in words, for the header
    guard: str  # a preprocessor condition that holds on cores that can run the code
    banks: Mapping[str, Bank]
    forms: Mapping[str, tuple[Form, ...]]
    memory: Mapping[str, Memory]
    arguments: tuple[str, ...]  # the first also returns the result
    timing: Timing
    orderings: tuple[Literal["latency", "loads"], ...] = ()  # see backend/order/
    merges_transfers: bool = False  # stepping loads or stores of ascending registers become one
    reassigns_spills: bool = False  # parking registers are shared out again after allocation
    word_bits: int = 32
    comment: str = "@"
    preamble: tuple[str, ...] = ()
    function_directives: tuple[str, ...] = ()
    landing_pad: tuple[Assembly, ...] = ()  # the first lines of each function
    postamble: tuple[str, ...] = ()
    # GNU ld warns if only some objects have the note, so follow what this compiler's C does.
    stack_note_if: str = "defined(__clang__) || defined(__linux__)"  # empty: always

    @property
    def name(self) -> str:
        return self.target.name

    @property
    def options(self) -> Target:
        return self.target

    @property
    def branch_cycles(self) -> int:
        return self.timing.branch

    @property
    def pipelined_loads(self) -> bool:
        return self.timing.overlaps_loads

    def has(self, *operations: str) -> bool:
        return all(name in self.forms for name in operations)

    def encodes(self, operation: str, *operands: Operand) -> bool:
        return any(form.takes(operands) for form in self.forms.get(operation, ()))

    def uses_mapped_multiplier(self, lines: Sequence[Assembly]) -> bool:
        """Whether this code works only on a chip with a multiplier at `multiplier_base`."""
        return False

    @abstractmethod
    def materialise(self, register: str, constant: Const) -> list[Instruction]:
        """Put a constant into a work register. May change the flags."""

    @abstractmethod
    def frame(
        self, used: set[str], usable: set[str], stack_bytes: int
    ) -> tuple[list[Line], list[Line]]:
        """The prologue and epilogue of a function that writes `used`, and may write `usable`."""

    @abstractmethod
    def with_call_frames(self, lines: list[Assembly]) -> list[Assembly]:
        """A whole function, with the directives that let a debugger unwind it."""

    @abstractmethod
    def lay_out(self, lines: list[Line], label_prefix: str, compact: bool) -> list[Assembly]:
        """Turn loops into branches, and choose encodings: the smallest if `compact`."""

"""The interface between a network of butterflies and the registers that hold its coefficients."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from nttforge.idioms.scope import Factor, Scope
from nttforge.ir.nodes import Item, Value
from nttforge.numbers.interval import Interval


class Unsuitable(Exception):
    """The idiom cannot do what this pass needs. The message says why."""


class Cells(NamedTuple):
    """Where the lanes of a value are in memory."""

    pointer: Value
    offsets: tuple[int, ...]

    @property
    def fill_a_word(self) -> bool:
        first = self.offsets[0]
        return first % 4 == 0 and self.offsets == (first, first + 2)


class Twiddle(NamedTuple):
    lanes: tuple[Factor, ...]
    odd: bool = False  # the parity of the later layers that will multiply this butterfly's outputs

    def times(self, other: "Twiddle", sign: int = 1) -> "Twiddle":
        return Twiddle(
            tuple(x.times(y, sign) for x, y in zip(self.lanes, other.lanes, strict=True))
        )


@dataclass(frozen=True, slots=True)
class Held:
    """One coefficient for each lane: still in memory, in registers, or a product put off."""

    range: Interval  # of every lane, with `owed` added
    registers: tuple[Item, ...] = ()
    cells: Cells | None = None
    terms: "tuple[tuple[Held, Twiddle], ...]" = ()
    owed: int = 0  # a bias that is planned but not yet added
    form: str = ""  # an idiom's own way to hold the lanes

    def biased(self, amount: int) -> "Held":
        return replace(self, range=self.range.shifted(amount), owed=self.owed + amount)

    @property
    def unbiased_range(self) -> Interval:
        return self.range.shifted(-self.owed)


Terms = Sequence[tuple[Held, Twiddle]]


class Use(NamedTuple):
    """What happens to a result next; an idiom may choose its form to suit."""

    apart: bool = False  # its lanes are used one by one
    stored: bool = False  # it goes straight to memory


class Arithmetic(ABC):
    """Ranges are promises: the planner keeps every value within what the idiom states here."""

    family: str  # what `multiply=` calls it
    description: str
    q: int
    holds: Interval  # in a register or lane
    stores: Interval  # in memory, between passes
    accepts: Interval  # as the operand of a product
    growth: int  # about the most that a product adds
    centre: int = 0  # where biases should put a value
    lanes: int = 1
    pairs: bool = False  # reduces the sum of two products at once
    derivable: bool = False  # works with twiddles made at run time
    gathers: bool = False  # can load its lanes from anywhere
    transposes: bool = False  # can take its lanes from further apart than neighbours
    needs_parity: bool = False
    bank: str = "core"

    def room(self, use: Use) -> Interval:
        """What a butterfly's outputs can hold."""
        return self.holds

    def window(self, x: Held) -> Interval:
        """The range in which this value can be multiplied."""
        return self.accepts

    def can_add(self, a: Held, b: Held) -> bool:
        """Whether the two can be added and subtracted as they are."""
        return True

    def reads(self, form: str) -> bool:
        """Whether it can load what an earlier pass stored in this form."""
        return not form

    def for_later_layers(self, scope: Scope, x: Held, odd: bool) -> Held:
        """In the form in which the next pass will want it, given the parity of `Twiddle.odd`."""
        return x

    @abstractmethod
    def settle(self, scope: Scope, x: Held, use: Use) -> Held:
        """In registers, with nothing owed."""

    @abstractmethod
    def product(self, scope: Scope, terms: Terms, use: Use) -> Held:
        """Needs each operand within its window."""

    @abstractmethod
    def add_sub(self, scope: Scope, a: Held, b: Held, use: Use) -> tuple[Held, Held]: ...

    @abstractmethod
    def reduce(self, scope: Scope, x: Held, target: Interval) -> Held | None:
        """The same residue within `target`; or None, having written nothing."""

    @abstractmethod
    def store(self, scope: Scope, x: Held, cells: Cells, final: Interval | None) -> str:
        """Returns the form left in memory: none if `final`, the contract's range, is set."""

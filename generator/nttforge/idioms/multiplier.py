"""The interface of an idiom that multiplies one coefficient, in a whole register, by a twiddle."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from nttforge.idioms.scope import Factor, Scope, Term
from nttforge.idioms.site import Site
from nttforge.ir.machine import Machine
from nttforge.ir.nodes import Item, Value
from nttforge.numbers.interval import Interval, signed, unsigned


class Multiplier(ABC):
    method: ClassVar[str]  # what `multiply=` calls it
    unsigned: ClassVar[bool] = False  # accepts no negative operand
    gives_canonical: ClassVar[bool] = False  # a product in [0, q) costs no more than any other

    accepts: Interval
    centre: int = 0  # where biases should put an operand
    derivable: bool = False  # works with twiddles made at run time
    terms: int = 1  # how many products it can sum before it reduces: 1 or 2

    def __init__(self, machine: Machine, q: int) -> None:
        self.machine = machine
        self.q = q

    @classmethod
    def variants(cls, site: Site) -> "Sequence[Multiplier]":
        """The instances that are worth a try here, if they are available."""
        return [cls(site.machine, site.q)]

    @abstractmethod
    def is_available(self) -> bool:
        """Whether the machine has the instructions, and q meets the idiom's conditions."""

    @abstractmethod
    def gives(self, operand: Interval) -> Interval:
        """The range of a product."""

    def stores(self, entry_bytes: int) -> Interval:
        """The range in which coefficients are kept in memory between passes."""
        if self.unsigned:
            return unsigned(8 * entry_bytes) & signed(self.machine.word_bits)
        return signed(8 * entry_bytes)

    @abstractmethod
    def multiply(self, scope: Scope, terms: Sequence[Term], addend: Item | None = None) -> Value:
        """The sum of the terms' products mod q, plus `addend`."""

    def canonical(self, scope: Scope, x: Item, factor: Factor) -> Value:
        """The product in [0, q). Needed only with `gives_canonical`."""
        raise NotImplementedError


def top_bits(scope: Scope, x: Item, shift: str, by: int, addend: Item | None) -> Value:
    """x shifted right, plus `addend`: one instruction where operands can be shifted."""
    if addend is None:
        return scope.code.op(shift, x, by)
    return scope.code.shifted("add", addend, x, shift, by)

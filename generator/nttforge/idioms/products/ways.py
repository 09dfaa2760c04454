"""The interface of a reducer: it takes an unreduced sum in one register to a residue."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import NamedTuple

from nttforge.idioms.scope import Factor, Scope
from nttforge.ir.machine import Machine
from nttforge.ir.nodes import Item
from nttforge.numbers.interval import Interval


class Way(NamedTuple):
    """Code that multiplies a value by a factor mod q."""

    gives: Interval
    emit: Callable[[Scope, Item], Item]
    in_top_half: bool = False  # where DSP instructions can use it; the bottom half is junk


class SumReducer(ABC):
    def __init__(self, machine: Machine, q: int) -> None:
        self.machine, self.q = machine, q

    @property
    @abstractmethod
    def scales(self) -> tuple[int, ...]:
        """The factors that cost it least. Empty where it is not available."""

    @abstractmethod
    def ways(self, x: Interval, factor: Factor, target: Interval) -> Iterator[Way]:
        """Those whose conditions x meets. `target` is a hint: the caller checks what they give."""

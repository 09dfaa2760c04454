"""Inclusive integer ranges. They plan where reductions go; they prove nothing."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from operator import or_


@dataclass(frozen=True, slots=True)
class Interval:
    low: int
    high: int

    @staticmethod
    def around_zero(magnitude: int) -> "Interval":
        return Interval(-magnitude, magnitude)

    @staticmethod
    def of_quotient(low: int, high: int, denominator: int) -> "Interval":
        """The integers between two fractions."""
        return Interval(-(-low // denominator), high // denominator)

    def __add__(self, other: "Interval") -> "Interval":
        return Interval(self.low + other.low, self.high + other.high)

    def __sub__(self, other: "Interval") -> "Interval":
        return Interval(self.low - other.high, self.high - other.low)

    def __mul__(self, other: "Interval") -> "Interval":
        corners = [x * y for x in (self.low, self.high) for y in (other.low, other.high)]
        return Interval(min(corners), max(corners))

    def __or__(self, other: "Interval") -> "Interval":
        return Interval(min(self.low, other.low), max(self.high, other.high))

    def __and__(self, other: "Interval") -> "Interval":
        """May be empty, and then nothing is within it."""
        return Interval(max(self.low, other.low), min(self.high, other.high))

    def __str__(self) -> str:
        return f"[{self.low}, {self.high}]"

    @property
    def width(self) -> int:
        return self.high - self.low

    @property
    def magnitude(self) -> int:
        return max(-self.low, self.high)

    def within(self, other: "Interval") -> bool:
        return other.low <= self.low and self.high <= other.high

    def shifted(self, amount: int) -> "Interval":
        return Interval(self.low + amount, self.high + amount)

    def scaled(self, factor: int) -> "Interval":
        if factor < 0:
            return Interval(self.high * factor, self.low * factor)
        return Interval(self.low * factor, self.high * factor)

    def inset(self, margin: int) -> "Interval":
        return Interval(self.low + margin, self.high - margin)

    def bias_into(self, target: "Interval", q: int, centre: int = 0) -> int | None:
        """The multiple of q that moves this range into `target`, as near to `centre` as it can."""
        multiples = Interval.of_quotient(target.low - self.low, target.high - self.high, q)
        if multiples.width < 0:
            return None
        ideal = (2 * centre - self.low - self.high + q) // (2 * q)
        return q * min(max(ideal, multiples.low), multiples.high)

    def bias_towards(self, other: "Interval", q: int) -> int:
        """The multiple of q that brings the middle of this range nearest to the other's."""
        return (other.low + other.high - self.low - self.high + q) // (2 * q) * q


def hull(ranges: Iterable[Interval]) -> Interval:
    return reduce(or_, ranges)


def signed(bits: int) -> Interval:
    return Interval(-(1 << bits - 1), (1 << bits - 1) - 1)


def unsigned(bits: int) -> Interval:
    return Interval(0, (1 << bits) - 1)


INT16, UINT16, INT32, UINT32 = signed(16), unsigned(16), signed(32), unsigned(32)

"""SAMS2 (Liu, Azarderakhsh, Kim and Seo): shift, add, and twice multiply and subtract.

The whole product lies in a 32-bit lane. A sum of its shifts, one for each leading one bit of 1/q,
estimates the quotient; a second step with a single shift takes off most of what that leaves.
"""

from collections.abc import Iterator, Sequence

from nttforge.idioms.interface import Arithmetic, Held, NextUse, Terms, Unsuitable
from nttforge.idioms.reduce import ReductionStep
from nttforge.idioms.scope import UNSIGNED, Scope
from nttforge.idioms.site import Site
from nttforge.idioms.vector.lanes import LaneEncoding, Vectors
from nttforge.ir.machine import Machine
from nttforge.ir.nodes import Item
from nttforge.numbers.interval import Interval

_SMALLEST_OPERAND = 4  # times q: room for a butterfly's biased difference


class Sams2(Vectors):
    method = "sams2"

    def __init__(self, machine: Machine, q: int) -> None:
        super().__init__(machine, q, entry_bytes=4)
        self.accepts = Interval(0, self.holds.high // (q - 1))
        self.plain = LaneEncoding(UNSIGNED, lambda w: w % q, self.bits)
        self.growth = self._both_steps(self.accepts.scaled(q - 1))[-1].gives.high

    @classmethod
    def variants(cls, site: Site) -> Sequence[Arithmetic]:
        return [cls(site.machine, site.q)] if site.entry_bytes == 4 else []

    def is_available(self) -> bool:
        return super().is_available() and self.accepts.high >= _SMALLEST_OPERAND * self.q

    def product(self, scope: Scope, terms: Terms, use: NextUse) -> Held:
        ((x, w),) = terms
        whole = self.op(scope, "mul", self.settled(scope, x), self.twiddle(scope, self.plain, w))
        return self._reduced(scope, whole, Interval(0, x.range.high * (self.q - 1)))

    def multiply(self, scope: Scope, x: Held, y: Held) -> Held:
        bound = x.range * y.range
        if not bound.within(Interval(0, self.holds.high)):
            raise Unsuitable("a SAMS2 product must be positive, and fit its lane")
        whole = self.op(scope, "mul", self.settled(scope, x), self.settled(scope, y))
        return self._reduced(scope, whole, bound)

    def _reduced(self, scope: Scope, value: Item, bound: Interval) -> Held:
        for step in self._both_steps(bound):
            value, bound = step.emit(scope, value), step.gives
        scope.describe(value, "products", bound)
        return Held(bound, (value,))

    def _both_steps(self, x: Interval) -> list[ReductionStep]:
        first = self._summed_quotient(x)
        return [first, self.shifted_quotient(first.gives, self.q.bit_length())]

    def quotients(self, x: Interval) -> Iterator[ReductionStep]:
        if x.low >= 0:
            yield self.shifted_quotient(x, self.q.bit_length())
            yield self._summed_quotient(x)

    def _summed_quotient(self, x: Interval) -> ReductionStep:
        """A shift that leaves at most 1 is left to the second step."""
        q, first = self.q, self.q.bit_length()
        later = [s for s in range(first + 1, self.bits) if (1 << s) // q & 1 and x.high >> s > 1]
        shifts, whole = [first, *later], 1 << self.bits

        def emit(scope: Scope, value: Item) -> Item:
            quotient, *parts = [self.op(scope, "lsr", value, shift) for shift in shifts]
            for part in parts:
                quotient = self.op(scope, "add", quotient, part)
            return self.less_multiples(scope, value, quotient)

        slope = whole - q * sum(whole >> shift for shift in shifts)
        lost = Interval(0, sum(whole - (whole >> shift) for shift in shifts))
        scaled = x.scaled(slope) + lost.scaled(q)
        gives = Interval.of_quotient(scaled.low, scaled.high, whole)
        return ReductionStep(("summed", len(shifts)), gives, emit)

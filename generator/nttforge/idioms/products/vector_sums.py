"""Sums of products of two variables on lanes, each of which is reduced as it is made."""

from nttforge.idioms.interface import Held, NextUse, Twiddle, Unsuitable
from nttforge.idioms.scope import Factor, Scope
from nttforge.idioms.vector.lanes import Vectors
from nttforge.numbers.interval import Interval


class VectorSum:
    def __init__(self, scope: Scope, idiom: Vectors) -> None:
        self.scope, self.idiom = scope, idiom
        self.total: Held | None = None
        self.weight = 1  # the sum is `total` times this

    def add(self, x: Held, y: Held) -> None:
        holds = self.idiom.holds
        term, self.weight = self.idiom.multiply(self.scope, self._in(x, holds), self._in(y, holds))
        self.total = self._sum(self.total, term) if self.total else term

    def add_multiple(self, other: "VectorSum", w: Twiddle) -> None:
        if self.total and other.total:
            self.total = self._sum(self.total, self._times(other.total, w))

    def result(self, factor: int, target: Interval, addend: Held | None) -> Held:
        """`factor` times the sum, plus `addend`, within `target`."""
        assert self.total
        idiom, total = self.idiom, self.total
        if (factor := factor * self.weight % idiom.q) != 1:
            total = self._times(total, Twiddle((Factor((), factor),) * idiom.lanes))
        return self._in(self._sum(total, addend) if addend else total, target)

    def _times(self, x: Held, w: Twiddle) -> Held:
        return self.idiom.product(self.scope, [(self._in(x, self.idiom.accepts), w)], NextUse())

    def _sum(self, x: Held, y: Held) -> Held:
        holds = self.idiom.holds
        x, y = sorted((x, y), key=lambda term: term.range.width)
        if not (x.range + y.range).within(holds):
            x = self._in(x, Interval.around_zero(holds.high // 2))
            y = self._in(y, holds.inset(x.range.magnitude))
        return self.idiom.add_sub(self.scope, x, y, NextUse())[0]

    def _in(self, x: Held, target: Interval) -> Held:
        fitted = x if x.range.within(target) else self.idiom.reduce(self.scope, x, target)
        if fitted is None:
            raise Unsuitable(f"no reduction takes {x.range} into {target}")
        return fitted

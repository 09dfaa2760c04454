"""Inclusive ranges of the two lanes of many words at once."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nttforge.numbers.bits import Numbers
from nttforge.numbers.interval import Interval

BOTTOM, TOP = 0, 1
_IS_BOTTOM = np.array([True, False])


@dataclass(frozen=True, eq=False)
class LaneRanges:
    """Each array has a row for each word, or one row for all, and a column for each lane."""

    low: Numbers
    high: Numbers

    @staticmethod
    def of(bottom: Interval, top: Interval) -> "LaneRanges":
        return LaneRanges(np.array([[bottom.low, top.low]]), np.array([[bottom.high, top.high]]))

    def __getitem__(self, words: Numbers) -> "LaneRanges":
        return LaneRanges(self.low[words], self.high[words])

    def __neg__(self) -> "LaneRanges":
        return LaneRanges(-self.high, -self.low)

    def __add__(self, other: "LaneRanges") -> "LaneRanges":
        return LaneRanges(self.low + other.low, self.high + other.high)

    def __sub__(self, other: "LaneRanges") -> "LaneRanges":
        return self + -other

    def __or__(self, other: "LaneRanges") -> "LaneRanges":
        return LaneRanges(np.minimum(self.low, other.low), np.maximum(self.high, other.high))

    def __and__(self, other: "LaneRanges") -> "LaneRanges":
        """May be empty, and then nothing is within it."""
        return LaneRanges(np.maximum(self.low, other.low), np.minimum(self.high, other.high))

    def where(self, chosen: NDArray[np.bool_], other: "LaneRanges") -> "LaneRanges":
        """These ranges where `chosen`, and the other's elsewhere."""
        low, high = np.where(chosen, self.low, other.low), np.where(chosen, self.high, other.high)
        return LaneRanges(low, high)

    def with_top_of(self, other: "LaneRanges") -> "LaneRanges":
        return self.where(_IS_BOTTOM, other)

    def flipped(self) -> "LaneRanges":
        """With the bottom lane negated."""
        return (-self).with_top_of(self)

    def shifted(self, by: tuple[int, int]) -> "LaneRanges":
        return LaneRanges(self.low + by, self.high + by)

    def less(self, addend: "LaneRanges") -> "LaneRanges":
        """Where a word must lie for its sum with `addend` to lie here."""
        return LaneRanges(self.low - addend.low, self.high - addend.high)

    def lane(self, number: int) -> Interval:
        """Over all words."""
        return Interval(int(self.low[:, number].min()), int(self.high[:, number].max()))

    @property
    def hull(self) -> Interval:
        return Interval(int(self.low.min()), int(self.high.max()))

    def each_within(self, goal: "LaneRanges") -> NDArray[np.bool_]:
        fits: NDArray[np.bool_] = (goal.low <= self.low) & (self.high <= goal.high)
        return fits[:, BOTTOM] & fits[:, TOP]

    def within(self, goal: "LaneRanges") -> bool:
        return bool(self.each_within(goal).all())

    def shifts_into(self, goal: "LaneRanges") -> tuple[Interval, Interval]:
        """For each lane, the numbers that take every word into `goal` when added."""
        least, most = (goal.low - self.low).max(axis=0), (goal.high - self.high).min(axis=0)
        bottom, top = map(Interval, least.tolist(), most.tolist())
        return bottom, top

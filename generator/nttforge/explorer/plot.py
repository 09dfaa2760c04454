"""Lays out a plot of cycles against flash. The SVG is the same on every machine."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from nttforge.resources import render_template

_LEFT, _RIGHT, _TOP, _BOTTOM = 80, 740, 36, 350
_MOST_TICKS = 9
_STEPS = ((1, 1.5, 2, 3, 4, 5, 7), (1, 2, 5), (1,))
_MARGIN = 0.05


class Mark(NamedTuple):
    flash: int
    cycles: int
    link: str = ""
    label: str = ""


class Series(NamedTuple):
    label: str
    marks: Sequence[Mark]
    ring: bool = False  # lone points, drawn around whatever is there; otherwise a frontier
    others: Sequence[Mark] = ()  # other people's code on the same core, each with its label


class Axis(NamedTuple):
    """Logarithmic."""

    low: float
    high: float
    start: int
    end: int

    @staticmethod
    def around(values: Sequence[int], start: int, end: int) -> "Axis":
        margin = max(max(values) / min(values), 1.5) ** _MARGIN
        return Axis(min(values) / margin, max(values) * margin, start, end)

    def at(self, value: float) -> float:
        share = math.log(value / self.low) / math.log(self.high / self.low)
        return round(self.start + share * (self.end - self.start), 1)

    @property
    def ticks(self) -> list[int]:
        decades = [10**power for power in range(len(str(int(self.high))))]
        if self.high < 4 * self.low:
            spacings = (step * decade for decade in decades for step in (1, 2, 5))
            gap = next(s for s in spacings if (self.high - self.low) / s < _MOST_TICKS)
            return list(range(math.ceil(self.low / gap) * gap, int(self.high) + 1, gap))
        for steps in _STEPS:
            rounded = {int(step * decade) for decade in decades for step in steps}
            ticks = sorted(tick for tick in rounded if self.low <= tick <= self.high)
            if len(ticks) <= _MOST_TICKS:
                break
        return ticks


def render(template: str, title: str, series: Sequence[Series], **values: object) -> str:
    """The plot, or a page that includes it. All text is escaped."""
    marks = [mark for each in series for mark in (*each.marks, *each.others)]
    x = Axis.around([mark.flash for mark in marks], _LEFT, _RIGHT)
    y = Axis.around([mark.cycles for mark in marks], _BOTTOM, _TOP)
    return render_template(f"explore/{template}", **values, title=title, series=series, x=x, y=y)

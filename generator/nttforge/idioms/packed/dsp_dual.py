"""Both lanes in one reduction: Barrett's in the bottom lane, which is Montgomery's in the top one.

Take a word x = b + 2^16 t, a twiddle w, an integer r near 2^16 w / q, and e = qr - 2^16 w. The
quotient m = xr / 2^16 is rt + rb / 2^16. So wb + et - qm leaves wb mod q in the bottom lane, and
-wt in the top one, where the bits of m that a 16-bit product drops are multiples of q.

That takes three instructions, an addition included, and has two catches. One lane changes its sign,
so a butterfly needs one of its operands flipped: held with the bottom lane negated. And b must not
be negative, or it would borrow from t. `plan/dual/` plans each word's sign and bias for that.
"""

from collections.abc import Sequence
from enum import Enum, auto

import numpy as np

from nttforge.idioms.interface import Arithmetic, Capabilities
from nttforge.idioms.packed.dsp_lanes import LanePlantard
from nttforge.idioms.scope import Encoding
from nttforge.idioms.site import Site
from nttforge.ir.machine import Machine
from nttforge.ir.operations import MUL_HIGH_ROUNDED
from nttforge.numbers.bits import Numbers
from nttforge.numbers.interval import INT16, Interval
from nttforge.numbers.lane_ranges import BOTTOM, TOP, LaneRanges

_LANE = Interval.around_zero(INT16.high)  # leaves the top lane one to lend
HOLDS = LaneRanges.of(_LANE, _LANE)
WINDOW = LaneRanges.of(Interval(0, INT16.high), _LANE)  # of a product's operand


class Rounding(Enum):
    """Of r."""

    NEAREST = auto()
    DOWN = auto()
    UP = auto()


class DualBarrett(LanePlantard):
    """The products that it inherits meet a contract that is too narrow for its own."""

    method = "barrett"
    derivable = False
    stores = _LANE
    modulus_role = "rounding"  # a pinned modulus is that of its own products, not of Plantard's

    def __init__(self, machine: Machine, q: int) -> None:
        super().__init__(machine, q)
        self.description = "packed barrett products, both lanes in one reduction"
        self.capabilities = Capabilities(parity=True)
        self.growth = q // 2  # for so small a q, Plantard's rounding never wraps a fraction
        self.centre = (2**14 + q // 2) // q * q  # the bias that puts 0 mid-way in the bottom window
        self.halves = Encoding(
            "dual(w) = mod(q * round(2^16 * w / q), 2^16) + 2^16 * w",
            lambda w: q * self.r(w) % 65536 + (w << 16),
        )
        # With r rounded up, e is positive, so the halves of qr are e and w: a table needs only r.
        self.two_quotients = Encoding(
            "dual_quotients(w, v) = mod(ceil(2^16 * w / q), 2^16) + 2^16 * ceil(2^16 * v / q)",
            lambda w, v: self.r(w, Rounding.UP) % 65536 + (self.r(v, Rounding.UP) << 16),
        )
        self.quotient = Encoding("dual_quotient(w) = round(2^16 * w / q)", self.r)
        self.top_quotient = Encoding(
            "dual_top_quotient(w) = 2^16 * round(2^16 * w / q)", lambda w: self.r(w) << 16
        )

    def r(self, w: Numbers, rounding: Rounding = Rounding.NEAREST) -> Numbers:
        ahead = {Rounding.NEAREST: self.q // 2, Rounding.DOWN: 0, Rounding.UP: self.q - 1}
        return ((w << 16) + ahead[rounding]) // self.q

    @classmethod
    def variants(cls, site: Site) -> Sequence[Arithmetic]:
        return [cls(site.machine, site.q)] if site.entries_share_words else []

    def is_available(self) -> bool:
        # The window must hold a reduced value and two layers, which add up to 3q/4 on each side.
        roomy = 5 * self.q <= INT16.high
        return roomy and self.machine.has("smlsdx", MUL_HIGH_ROUNDED) and super().is_available()

    def gives(self, x: LaneRanges, w: Numbers, rounding: Rounding, floors: bool) -> LaneRanges:
        """The product of each word with its own centred w. The quotient is rounded, or `floors`."""
        q, e = self.q, self.q * self.r(w, rounding) - (w << 16)

        def times(factor: Numbers, lane: int) -> tuple[Numbers, Numbers]:
            ends = factor * x.low[:, lane], factor * x.high[:, lane]
            return np.minimum(*ends), np.maximum(*ends)

        # 2^16 times the bottom lane is q times the remainder of the quotient, less eb.
        least = 0 if floors else -q << 15
        eb_low, eb_high = times(e, BOTTOM)
        bottom = (least - eb_high) >> 16, (least + (q << 16) - eb_low) >> 16
        # 2^16 times the top lane is wb + et, less q times a halfword and the bottom lane.
        (wb_low, wb_high), (et_low, et_high) = times(w, BOTTOM), times(e, TOP)
        spread = q // 2 + 2
        top = ((wb_low + et_low) >> 16) - spread, ((wb_high + et_high) >> 16) + spread
        return LaneRanges(*(np.column_stack(ends) for ends in zip(bottom, top, strict=True)))

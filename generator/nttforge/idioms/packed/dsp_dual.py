"""Both lanes in one reduction: Barrett's in the low lane, which is Montgomery's in the high one.

Three instructions add w times the low lane and -w times the high lane to a packed accumulator. No
borrow may cross between the lanes, so the low one carries a bias. The sign is met by keeping the
high lane negated wherever an odd number of later layers will multiply it.
"""

from collections.abc import Sequence
from dataclasses import replace

from nttforge.idioms.interface import (
    Arithmetic,
    Capabilities,
    Cells,
    Held,
    NextUse,
    Terms,
    Unsuitable,
)
from nttforge.idioms.packed.dsp_lanes import DspLanes, LanePlantard
from nttforge.idioms.scalar.scalar import outputs
from nttforge.idioms.scope import Encoding, Factor, Scope
from nttforge.idioms.site import Site
from nttforge.ir.machine import Machine
from nttforge.ir.nodes import COEFFICIENT, Item, Topic, Value
from nttforge.ir.operations import MUL_HIGH_ROUNDED
from nttforge.numbers.bits import Numbers
from nttforge.numbers.interval import INT16, Interval
from nttforge.numbers.residues import centred

_BIASED, _NEGATED = "low lane biased", "low lane biased, high lane negated"


def _is_plain(x: Held) -> bool:
    return not x.lane_format and not x.terms


class DualBarrett(DspLanes):
    method = "barrett"
    description = "packed barrett products, both lanes in one reduction"
    capabilities = Capabilities(parity=True)

    def __init__(self, machine: Machine, q: int) -> None:
        self.machine, self.q = machine, q
        self.bias = (16384 + q // 2) // q * q
        self.holds = Interval.around_zero(min(self.bias, INT16.high - self.bias))
        self.stores = self.accepts = self.holds
        self.growth = self.gives(self.holds).high
        self.any_lanes = LanePlantard(machine, q)  # for what is too wide for the bias
        self.halves = Encoding(
            "dual(w) = mod(w, 2^16) + 2^16 * centre(-2^16 * w, q)",
            lambda w: w % 65536 + (self._error(w) << 16),
        )
        self.scaled = Encoding(
            "dual_quotient(w) = 2^16 * round(2^16 * w / q)",
            lambda w: (self._error(w) + (w << 16)) // q << 16,
        )

    def _error(self, w: Numbers) -> Numbers:
        return centred(-(w << 16), self.q)

    @classmethod
    def variants(cls, site: Site) -> Sequence[Arithmetic]:
        return [cls(site.machine, site.q)] if site.entries_share_words else []

    def is_available(self) -> bool:
        return self.machine.has("smlad", MUL_HIGH_ROUNDED) and self.holds.high >= 4 * self.growth

    def gives(self, operand: Interval) -> Interval:
        lanes = self.bias + 2 * operand.magnitude
        return Interval.around_zero(self.q // 2 + (self.q // 2 * lanes >> 16) + 3)

    def can_add(self, a: Held, b: Held) -> bool:
        # Plain sums are cheap, but soon use up the room that the later layers need.
        narrow = (a.range + b.range).width <= 4 * (self.q + 1)
        return narrow and _is_plain(a) and _is_plain(b)

    def reads(self, lane_format: str) -> bool:
        return lane_format in ("", _BIASED, _NEGATED)

    def for_later_layers(self, scope: Scope, x: Held, odd: bool) -> Held:
        return self._in_format(scope, x, negated=odd)

    def settle(self, scope: Scope, x: Held, use: NextUse) -> Held:
        if x.terms:
            x = self._evaluate(scope, x, negated=False)
        if x.owed and x.lane_format == _NEGATED:
            x = self._in_format(scope, replace(x, owed=0), negated=False, owed=x.owed)
        return super().settle(scope, x, use)

    def _in_format(self, scope: Scope, x: Held, negated: bool, owed: int = 0) -> Held:
        code, wanted = scope.code, _NEGATED if negated else _BIASED
        if x.terms:
            return self._evaluate(scope, x, negated)
        given = x.lane_format
        if x.owed:
            (word,) = self.settle(scope, x, NextUse()).registers
            given = _BIASED if given else ""  # settling undoes a negation
        else:
            word = self.word(scope, x)
        bias = code.const(self.bias, "bias")
        if not given and not negated:
            word = code.op("uadd16", word, bias, role=COEFFICIENT, note=wanted)
        elif not given:
            mirrored = code.op("usub16", bias, word)
            two = self._two_and_minus_q(scope)
            word = code.op("smlabt", word, two, mirrored, role=COEFFICIENT, note=wanted)
        elif given != wanted:
            mirrored = code.op("usub16", bias, word)
            word = code.op("pkhbt", word, mirrored, 0, role=COEFFICIENT, note=wanted)
        return Held(x.range, (word,), lane_format=wanted, owed=owed)

    def _multiply_add(self, scope: Scope, x: Held, w: Factor, addend: Item) -> Value:
        code, (word,) = scope.code, x.registers
        quotient = code.op(MUL_HIGH_ROUNDED, word, scope.constant(self.scaled, w))
        total = code.op("smlad", word, scope.constant(self.halves, w), addend)
        return code.op("smlabb", quotient, self._two_and_minus_q(scope), total, role=COEFFICIENT)

    def _two_and_minus_q(self, scope: Scope) -> Item:
        """2 in the top half and -q in the bottom one, so that one register serves for both."""
        return scope.code.const(2 << 16 | -self.q % 65536, "modulus")

    def _evaluate(self, scope: Scope, product: Held, negated: bool) -> Held:
        ((x, w),) = product.terms
        operand = self._in_format(scope, x, not negated)
        word = self._multiply_add(scope, operand, w.lanes[0], scope.code.const(self.bias, "bias"))
        scope.describe(word, "products", product.unbiased_range)
        lane_format = _NEGATED if negated else _BIASED
        return Held(product.range, (word,), lane_format=lane_format, owed=product.owed)

    def product(self, scope: Scope, terms: Terms, use: NextUse) -> Held:
        ((x, w),) = terms
        if w.lanes[0] != w.lanes[1]:
            raise Unsuitable("the two lanes need different twiddles")
        return Held(self.gives(x.range), terms=((x, w),))

    def add_sub(self, scope: Scope, a: Held, b: Held, use: NextUse) -> tuple[Held, Held]:
        if _is_plain(a) and _is_plain(b):
            return super().add_sub(scope, a, b, use)
        if not b.terms or b.owed:
            raise Unsuitable("a biased lane can only take a product")
        ((x, w),) = b.terms
        operand, a = self._in_format(scope, x, not w.odd), self._in_format(scope, a, w.odd)
        total = self._multiply_add(scope, operand, w.lanes[0], a.registers[0])
        difference = scope.code.op("rsb_lsl", total, a.registers[0], 1, role=COEFFICIENT)
        first, second = outputs(scope, a, b, (total,), (difference,))
        return replace(first, lane_format=a.lane_format), replace(second, lane_format=a.lane_format)

    def reduce(self, scope: Scope, x: Held, target: Interval) -> Held | None:
        into_lane = x.range.bias_into(self.holds, self.q)
        if into_lane is None:
            return None if x.lane_format else self.any_lanes.reduce(scope, x, target)
        x = x if x.range.within(self.holds) else x.biased(into_lane)
        if not (gives := self.gives(x.range)).within(target):
            return None
        x = self._in_format(scope, x, x.lane_format == _NEGATED)
        with scope.code.about(Topic.REDUCTION):
            word = self._multiply_add(scope, x, Factor(), scope.code.const(self.bias, "bias"))
        scope.describe(word, "same residues", gives)
        return Held(gives, (word,), lane_format=_BIASED if x.lane_format == _NEGATED else _NEGATED)

    def store(self, scope: Scope, x: Held, cells: Cells, final: Interval | None) -> str:
        x = self.settle(scope, x, NextUse())
        if final and x.lane_format:
            x = self._in_format(scope, x, negated=False)
            (word,) = x.registers
            if not x.range.shifted(self.bias).within(final):
                word = scope.code.op("usub16", word, scope.code.const(self.bias, "bias"))
            x = Held(x.range, (word,))
        return super().store(scope, x, cells, final)

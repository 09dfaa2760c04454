"""The instructions of packed Barrett arithmetic, on words whose signs and ranges are known."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nttforge.idioms.packed.dsp_dual import WINDOW, DualBarrett, Rounding
from nttforge.idioms.scope import Factor, Scope
from nttforge.ir.nodes import COEFFICIENT, Item, Op, Topic, Value
from nttforge.ir.operations import MUL_HIGH_ROUNDED
from nttforge.numbers.bits import Numbers
from nttforge.numbers.interval import Interval
from nttforge.numbers.lane_ranges import BOTTOM, TOP, LaneRanges

Bias = tuple[int, int]  # a multiple of q for each lane


@dataclass(frozen=True, eq=False)
class Word:
    """Two coefficients in a register, with their ranges in each group that runs the code."""

    register: Item
    ranges: LaneRanges
    flipped: bool  # the bottom lane is negated
    borrows: bool  # if that lane is negative, the top half is one less than the top lane

    @cached_property
    def is_signed(self) -> bool:
        return self.ranges.lane(BOTTOM).low < 0

    @property
    def is_sum(self) -> bool:
        """Whether the register is bottom + 2^16 top, as arithmetic on whole words needs."""
        return self.borrows or not self.is_signed

    @property
    def is_halves(self) -> bool:
        """Whether its halves are the lanes, as instructions on halves need."""
        return not (self.borrows and self.is_signed)


class Multiplier(NamedTuple):
    """A twiddle, negated: flipping a product's bottom lane leaves -w in both."""

    factor: Factor
    values: Numbers  # centred, in each group


TIMES_ONE = Multiplier(Factor((), -1), np.array([-1]))


class SharedQuotient(NamedTuple):
    """Two twiddles in one word, as just their r. Such a quotient is not rounded, so it is wider."""

    factors: tuple[Factor, Factor]
    half: int


class Product(NamedTuple):
    """One that is yet to be written."""

    operand: Word
    w: Multiplier
    flipped: bool
    shared: SharedQuotient | None
    ranges: LaneRanges


class Words:
    """A method that gives None has failed, and nothing reads what it may have written."""

    def __init__(self, scope: Scope, idiom: DualBarrett, shares: bool = False) -> None:
        self.scope, self.code, self.idiom, self.q = scope, scope.code, idiom, idiom.q
        # The bottom half of the modulus's register is free for what the pass needs most: -2 to
        # flip a word, or q if it `shares` quotients.
        top = -idiom.q << 16
        self.minus_two = self.code.const(top + 65534, "flip" if shares else "modulus")
        self.plus_q = self.code.const(top + idiom.q, "modulus" if shares else "bias")
        self.shares = shares
        self.modulus = self.plus_q if shares else self.minus_two

    def described(self, x: Word, meaning: str) -> Word:
        """The latest instruction gave x. Give it a comment, and its result a coefficient's role."""
        latest, result = self.code.nodes.pop(), Value(role=COEFFICIENT)
        assert isinstance(latest, Op) and latest.results == (x.register,)
        note = f"{meaning}, lanes in {x.ranges.lane(BOTTOM)} and {x.ranges.lane(TOP)}"
        self.code.nodes.append(latest._replace(results=(result,), note=note))
        return replace(x, register=result)

    def bias_into(self, x: LaneRanges, goal: LaneRanges, *preferred: int) -> Bias | None:
        """One of `preferred` for the bottom lane and none for the top one, or else the middle."""
        chosen = []
        for shifts, wishes in zip(x.shifts_into(goal), (preferred, (0,)), strict=True):
            middle = Interval(0, 0).bias_into(shifts, self.q, (shifts.low + shifts.high) // 2)
            if middle is None:
                return None
            chosen.append(next((k for k in wishes if shifts.low <= k <= shifts.high), middle))
        return chosen[0], chosen[1]

    def biased(self, x: Word, bias: Bias, by_halves: bool = False) -> Word:
        code, (bottom, top) = self.code, bias
        if not (bottom or top):
            return x
        borrows = x.is_sum and not by_halves
        if not borrows:
            word = code.op("uadd16", x.register, code.const(bottom % 65536 + (top << 16), "bias"))
        elif bias == (2 * self.q, 0):
            word = code.op("smlabt", self.minus_two, self.minus_two, x.register)
        elif bottom < 0 and not top:
            word = code.op("sub", x.register, -bottom)
        else:
            word = code.add(x.register, bottom + (top << 16), "bias")
        return self.described(Word(word, x.ranges.shifted(bias), x.flipped, borrows), "biased")

    def flip(self, x: Word, bias: int = 0) -> Word:
        """Negate the bottom lane, and then add a bias to it."""
        code, word, ranges = self.code, x.register, x.ranges.flipped()
        if x.is_sum:
            word = code.op("smlabb", word, self.minus_two, word)
            flipped = self.described(Word(word, ranges, not x.flipped, True), "flipped")
            return self.biased(flipped, (bias, 0))
        bottom = code.op("sub", code.const(bias, "bias"), word) if bias else code.op("neg", word)
        word = code.op("pkhbt", bottom, word, 0)
        flipped = Word(word, ranges.shifted((bias, 0)), not x.flipped, False)
        return self.described(flipped, "flipped")

    def moved_into(self, x: Word, flipped: bool, goal: LaneRanges) -> Word | None:
        """With the sign and the range that are wanted, by a flip and a bias at most."""
        ranges = x.ranges if x.flipped == flipped else x.ranges.flipped()
        cheap = (self.q, 2 * self.q, -self.q) if x.is_sum else ()  # these need no register
        bias = self.bias_into(ranges, goal, 0, *cheap, self.idiom.centre)
        if bias is None:
            return None
        if x.flipped == flipped:
            return self.biased(x, bias)
        return self.biased(self.flip(x, bias[0]), (0, bias[1]))

    def add_sub(self, a: Word, b: Word) -> tuple[Word, Word] | None:
        b = b if b.flipped == a.flipped else self.flip(b)
        borrows = a.is_sum and b.is_sum
        if not (borrows or (a.is_halves and b.is_halves)):
            return None
        add, subtract = ("add", "sub") if borrows else ("uadd16", "usub16")
        word = self.code.op(add, a.register, b.register)
        total = self.described(Word(word, a.ranges + b.ranges, a.flipped, borrows), "sum")
        word = self.code.op(subtract, a.register, b.register)
        difference = Word(word, a.ranges - b.ranges, a.flipped, borrows)
        return total, self.described(difference, "difference")

    def butterfly(self, a: Word, t: Product) -> tuple[Word, Word]:
        assert a.is_sum and a.flipped == t.flipped
        word = self._multiply_add(t, a.register)
        total = self.described(Word(word, a.ranges + t.ranges, a.flipped, True), "sum")
        word = self.code.op("rsb_lsl", total.register, a.register, 1)
        return total, self.described(Word(word, a.ranges - t.ranges, a.flipped, True), "difference")

    def product(
        self, x: Word, w: Multiplier, flipped: bool, shared: SharedQuotient | None = None
    ) -> Product:
        """It takes one more instruction if it keeps x's sign, or x is outside the window."""
        assert x.is_halves
        is_wide = not x.ranges.within(WINDOW)
        shared = None if is_wide else shared
        operand = x.ranges.flipped() if flipped == x.flipped else x.ranges
        rounding = Rounding.UP if shared else Rounding.NEAREST
        ranges = self.idiom.gives(operand, w.values, rounding, floors=is_wide or bool(shared))
        return Product(x, w, flipped, shared, ranges)

    def evaluated(self, t: Product, bias: Bias) -> Word:
        addend = self.code.const(bias[0] + (bias[1] << 16), "bias")
        # An equal constant would do as well, but for its name.
        word = self._multiply_add(t, self.plus_q if addend == self.plus_q else addend)
        return self.described(Word(word, t.ranges.shifted(bias), t.flipped, True), "products")

    def _multiply_add(self, t: Product, addend: Item) -> Value:
        code, x = self.code, t.operand.register
        quotient = self._quotient(t)
        if t.shared:
            both = self.scope.constant(self.idiom.two_quotients, *t.shared.factors)
            multiply = ("smulbb", "smultb")[t.shared.half]
            halves: Item = code.op(multiply, both, self.plus_q, note="q times the quotient")
        else:
            halves = self.scope.constant(self.idiom.halves, t.w.factor)
        if t.flipped == t.operand.flipped:
            total = code.op("smlsdx", halves, x, addend)
        else:
            total = code.op("smladx", x, halves, addend)
        return code.op("smlabt", quotient, self.modulus, total)

    def _quotient(self, t: Product) -> Value:
        """To keep the operand's sign, it is that of the operand with its bottom lane negated."""
        code, idiom, constant = self.code, self.idiom, self.scope.constant
        x, w, keeps_sign = t.operand.register, t.w.factor, t.flipped == t.operand.flipped
        if not t.operand.ranges.within(WINDOW):  # so each half is multiplied by itself
            of_top = code.op("smultb", x, constant(idiom.quotient, w))
            w = w.times(Factor(), -1) if keeps_sign else w
            return code.op("smlawb", constant(idiom.quotient, w), x, of_top)
        if keeps_sign:
            x = code.op("smlabb", x, self.minus_two, x)
        if t.shared is None:
            return code.op(MUL_HIGH_ROUNDED, x, constant(idiom.top_quotient, w))
        both = constant(idiom.two_quotients, *t.shared.factors)
        return code.op(("smulwb", "smulwt")[t.shared.half], x, both)

    def multiplied_into(
        self, x: Word, w: Multiplier, flipped: bool, goal: LaneRanges
    ) -> Word | None:
        operand = x if x.is_halves else self._recentred(x, WINDOW)
        if operand is None:
            return None
        t = self.product(operand, w, flipped)
        bias = self.bias_into(t.ranges, goal, self.idiom.centre)
        return None if bias is None else self.evaluated(t, bias)

    def reduced_into(
        self, x: Word, flipped: bool, goal: LaneRanges, both_lanes: bool = False
    ) -> Word | None:
        """The top lane has twice the room, so it is reduced only if it must be."""
        with self.code.about(Topic.REDUCTION):
            one_will_do = x.is_sum and x.flipped == flipped and not both_lanes
            reduced = self._recentred(x, goal) if one_will_do else None
            reduced = reduced or self.multiplied_into(x, TIMES_ONE, flipped, goal)
        return reduced and self.described(reduced, "same residues")

    def _recentred(self, x: Word, goal: LaneRanges) -> Word | None:
        """Barrett's reduction of the bottom lane alone. Its two choices of r lean opposite ways."""
        one, options = np.array([1]), []
        for rounding in (Rounding.DOWN, Rounding.UP):
            ranges = self.idiom.gives(x.ranges, one, rounding, floors=True).with_top_of(x.ranges)
            if (bias := self.bias_into(ranges, goal)) and not bias[1]:
                ranges = ranges.shifted(bias)
                slack, _ = ranges.shifts_into(goal)
                options.append((min(-slack.low, slack.high), rounding, bias[0], ranges))
        if not options:
            return None
        _, rounding, bottom, ranges = max(options, key=lambda option: option[0])
        code = self.code
        r = code.const(int(self.idiom.r(one, rounding)[0]), "barrett")
        quotient = code.op("smlawb", r, x.register, code.const(-bottom // self.q, "bias"))
        word = code.op("smlabt", quotient, self.modulus, x.register)
        return replace(x, register=word, ranges=ranges, borrows=True)

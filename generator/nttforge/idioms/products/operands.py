"""Operands for products of two variables: in whole registers, as halves of words, or in pieces."""

from collections.abc import Sequence

from nttforge.idioms.fit import Fitter
from nttforge.idioms.interface import Cells, Held, NextUse, Twiddle, Unsuitable
from nttforge.idioms.products.lanes import lane_sum
from nttforge.idioms.products.reducers import Reducers, low_bits
from nttforge.idioms.products.ways import Way
from nttforge.idioms.scope import PLAIN, UNSIGNED, Encoding, Factor, Scope
from nttforge.ir.nodes import COEFFICIENT, Item, Topic, Value
from nttforge.ir.operations import EXTEND16, EXTEND16_UNSIGNED
from nttforge.numbers.interval import INT16, Interval

BOTTOM, TOP = "b", "t"  # as the DSP multiplications name a word's halves; TOP is a lane format too


class Operands:
    """Fetches each operand once. With `words`, two 16-bit entries come in one load."""

    def __init__(self, scope: Scope, reducers: Reducers, words: bool) -> None:
        self.scope, self.code, self.reducers, self.words = scope, scope.code, reducers, words
        self.idiom = idiom = reducers.idiom
        self.dsp = self.code.machine.has("smlabt", "smlad")
        self._signed_twiddles = idiom.entry_bytes == 4 or "load_s16" in self.code.machine.memory
        self._twiddles = (
            Encoding(PLAIN, lambda w: w)
            if self._signed_twiddles
            else Encoding(UNSIGNED, lambda w: w % scope.q)
        )
        self.zeros: list[Item] = []  # registers that have come to hold 0, and are free to take
        self._words: dict[tuple[Value, int], Value] = {}
        self._registers: dict[Held, Item] = {}
        self._pieces: dict[Held, tuple[Held, Held]] = {}
        self._packed: dict[tuple[Held, Held], Value] = {}

    def forget(self) -> None:
        """From here on, load again: that is cheaper than to spill."""
        for known in (self._words, self._registers, self._pieces, self._packed):
            known.clear()

    def twiddle(self, factor: Factor) -> Held:
        """As a plain residue, to be multiplied like any variable."""
        q = self.scope.q
        bound = Interval.around_zero(q // 2) if self._signed_twiddles else Interval(0, q - 1)
        return Held(bound, (self.scope.constant(self._twiddles, factor),))

    def register(self, x: Held) -> Item:
        if x not in self._registers:
            self._registers[x] = self._fetch(x)
        return self._registers[x]

    def whole(self, x: Held) -> Held:
        return Held(x.range, (self.register(x),))

    def _fetch(self, x: Held) -> Item:
        signed = x.range.low < 0
        if x.lane_format == TOP:
            return self.code.op("asr", x.registers[0], 16, role=COEFFICIENT)
        if x.cells is None:
            return self.idiom.settle(self.scope, x, NextUse()).registers[0]
        if not self.words:
            kind = x.cells.load_kind(x.range)
            return self.code.load(x.cells.pointer, x.cells.offsets[0], kind, role=COEFFICIENT)
        word, half = self._word(x.cells)
        if half == TOP:
            return self.code.op("asr" if signed else "lsr", word, 16, role=COEFFICIENT)
        return self.code.op(EXTEND16 if signed else EXTEND16_UNSIGNED, word, role=COEFFICIENT)

    def _word(self, cells: Cells) -> tuple[Value, str]:
        (offset,) = cells.offsets
        place = cells.pointer, offset & ~3
        if place not in self._words:
            self._words[place] = self.code.load(*place, role=COEFFICIENT)
        return self._words[place], TOP if offset & 2 else BOTTOM

    def are_halves(self, *operands: Held) -> bool:
        """Whether DSP multiplications can take them all, and some are not in whole registers."""
        packed = any(x.lane_format == TOP or (x.cells and self.words) for x in operands)
        return self.dsp and packed and all(x.range.within(INT16) for x in operands)

    def half(self, x: Held) -> tuple[Item, str]:
        """A register, and which of its halves holds x."""
        if x.cells and self.words:
            return self._word(x.cells)
        return (x.registers[0], TOP) if x.lane_format == TOP else (self.register(x), BOTTOM)

    def share_a_word(self, x: Held, y: Held) -> bool:
        return self.half(x)[0] is self.half(y)[0]

    def together(self, x: Held, y: Held) -> tuple[Item, str]:
        """A word of the two, packed if need be, and which of its halves holds x."""
        (first, x_half), (second, y_half) = self.half(x), self.half(y)
        if first is second:
            return first, x_half
        if (x_half, y_half) == (TOP, BOTTOM):
            return self.together(y, x)[0], TOP
        if (x, y) not in self._packed:
            if x_half == TOP:
                self._packed[x, y] = self.code.op("pkhtb", second, first, 16)
            else:
                self._packed[x, y] = self.code.op(
                    "pkhbt", first, second, 0 if y_half == TOP else 16
                )
        return self._packed[x, y], BOTTOM

    def reduced(self, x: Held, factor: int, target: Interval) -> Held:
        """x times `factor` mod q, within `target`."""
        way = self.reducers.cheapest(x.range, Factor((), factor), target)
        if way is None:
            raise Unsuitable(f"no reduction takes {x.range} into {target}")
        return self.through(way, x)

    def through(self, way: Way, x: Held) -> Held:
        value = self.register(x)
        with self.code.about(Topic.REDUCTION):
            result = way.emit(self.scope, value)
        if result is not value:
            where = "top half: " if way.in_top_half else ""
            self.scope.describe(result, f"{where}residue", way.gives)
        return Held(way.gives, (result,), lane_format=TOP if way.in_top_half else "")

    def times(self, x: Held, twiddle: Factor, target: Interval | None = None) -> Held:
        """x times a twiddle mod q; within `target` if that costs nothing more.

        By default it is negative only if x may be, or the products that follow are signed anyway.
        """
        q, scope = self.scope.q, self.scope
        target = target or Interval(0 if x.range.low >= 0 and not self.dsp else -q, q)
        if self.are_halves(x) and (lane := lane_sum([(x.range, twiddle)], q, target)):
            value = lane.emit(scope, [self.half(x)])
            scope.describe(value, "top half: product", lane.gives)
            return Held(lane.gives, (value,), lane_format=TOP)
        if way := self.reducers.cheapest(x.range, twiddle, target):
            return self.through(way, x)
        x = Fitter(scope, self.idiom, may_reduce=True).fit_operand(self.whole(x))
        return self.whole(self.idiom.product(scope, [(x, Twiddle((twiddle,)))], NextUse()))

    def store(self, results: Sequence[Held], cells: Cells) -> None:
        """Neighbours in top halves go as one word."""
        for first in range(0, len(results), 2):
            pair, offsets = results[first : first + 2], cells.offsets[first : first + 2]
            if self.words and all(x.lane_format == TOP for x in pair):
                self.code.store(cells.pointer, offsets[0], self.together(*pair)[0])
                continue
            for x, offset in zip(pair, offsets, strict=True):
                self.code.store(cells.pointer, offset, self.register(x), str(8 * cells.entry_bytes))

    def pieces(self, x: Held, bits: int) -> tuple[Held, Held]:
        """x mod 2^bits, and the rest of it."""
        if x not in self._pieces:
            value = self.register(x)
            low = low_bits(self.code, value, bits, is_signed=False)
            high = self.code.op("asr" if x.range.low < 0 else "lsr", value, bits)
            self._pieces[x] = (
                Held(Interval(0, (1 << bits) - 1), (low,)),
                Held(Interval(x.range.low >> bits, x.range.high >> bits), (high,)),
            )
        return self._pieces[x]

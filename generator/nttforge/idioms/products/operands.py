"""Operands for products of two variables: in whole registers, as halves of words, or in pieces."""

from nttforge.idioms.interface import Cells, Held, NextUse
from nttforge.idioms.scalar.scalar import Scalar
from nttforge.idioms.scope import PLAIN, UNSIGNED, Encoding, Factor, Scope
from nttforge.ir.nodes import COEFFICIENT, Item, Value
from nttforge.ir.operations import EXTEND16, EXTEND16_UNSIGNED, EXTRACT_BITS, EXTRACT_BITS_UNSIGNED
from nttforge.numbers.interval import INT16, Interval

BOTTOM, TOP = "b", "t"  # as the DSP multiplications name a word's halves; TOP is a lane format too


class Operands:
    """Fetches each operand once. With `words`, two 16-bit entries come in one load."""

    def __init__(self, scope: Scope, idiom: Scalar, words: bool) -> None:
        self.scope, self.code, self.idiom, self.words = scope, scope.code, idiom, words
        self.dsp = self.code.machine.has("smlabt", "smlad")
        self._signed_twiddles = idiom.entry_bytes == 4 or "load_s16" in self.code.machine.memory
        self._twiddles = (
            Encoding(PLAIN, lambda w: w)
            if self._signed_twiddles
            else Encoding(UNSIGNED, lambda w: w % scope.q)
        )
        self._words: dict[tuple[Value, int], Value] = {}
        self._registers: dict[Held, Item] = {}
        self._pieces: dict[Held, tuple[Held, Held]] = {}

    def forget(self) -> None:
        """From here on, load again: that is cheaper than to spill."""
        for known in (self._words, self._registers, self._pieces):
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

    def low_bits(self, value: Item, bits: int, signed: bool) -> Value:
        code = self.code
        extract = EXTRACT_BITS if signed else EXTRACT_BITS_UNSIGNED
        if code.machine.has(extract):
            return code.op(extract, value, 0, bits)
        return code.op("asr" if signed else "lsr", code.op("lsl", value, 32 - bits), 32 - bits)

    def pieces(self, x: Held, bits: int) -> tuple[Held, Held]:
        """x mod 2^bits, and the rest of it."""
        if x not in self._pieces:
            value = self.register(x)
            low = self.low_bits(value, bits, signed=False)
            high = self.code.op("asr" if x.range.low < 0 else "lsr", value, bits)
            self._pieces[x] = (
                Held(Interval(0, (1 << bits) - 1), (low,)),
                Held(Interval(x.range.low >> bits, x.range.high >> bits), (high,)),
            )
        return self._pieces[x]

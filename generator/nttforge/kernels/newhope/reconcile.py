"""HelpRec and Rec of NewHope (USENIX 2016), with no division and no reduction mod q.

v * ceil(2^32 / q) mod 2^32 is v / q as a fraction of 2^32. For any int16 it is off by less than
_ERROR, and four such errors are less than the half step by which each threshold avoids equality.
HelpRec also gives the key bits, so the client never runs Rec.
"""

from collections.abc import Iterable, Iterator

from nttforge.ir.machine import Machine
from nttforge.ir.nodes import Function, Item, Value
from nttforge.kernels.newhope import Q
from nttforge.kernels.symmetric.words import WORD, Words

KEY_BITS = 256
_PER_UNIT = -(-WORD // Q)
_ERROR = ((_PER_UNIT * Q - WORD) << 15) // Q + 1
_BATCH = 16  # key bits to a word of hints
_HINT_STRIDE, _V_STRIDE = KEY_BITS // 4, 2 * KEY_BITS


def rec(machine: Machine, signed: bool, per_turn: int) -> Function:
    code = Words(machine)
    bits, hints, v = map(Value, ("bits", "hints", "v"))
    with code.loop(KEY_BITS // _BATCH, {bits: 2, hints: 4, v: 2 * _BATCH}):
        first = [code.load(hints, _HINT_STRIDE * j, note=f"hints {j}") for j in range(4)]
        # Sixteen shifts push out whatever the key word starts as.
        with code.loop(_BATCH // per_turn, {v: 2 * per_turn}, [first[0], *first]) as turn:
            key, *words = turn.state
            for bit in range(per_turn):
                code.remark("One key bit, from the distance to the point that its hints name")
                last = code.shift(code.field(words[3], 2 * bit, 2), 29)
                total = _Distance(code)
                for j, entry in _entries(code, v, bit, "s16" if signed else "u16"):
                    point = last
                    if j < 3:
                        point = code.with_shifted("add", last, code.shift(words[j], -2 * bit), 30)
                    total.add(code.multiply_subtract(entry, _per_unit(code), point))
                key = _shift_in(code, key, total.is_under_one(WORD // (8 * Q)))
            turn.state = [key, *(code.op("lsr", word, 2 * per_turn) for word in words)]
        code.store(bits, 0, code.shift(turn.state[0], -16), "16")
    return Function((bits, hints, v), tuple(code.nodes))


def help_rec(machine: Machine, per_turn: int) -> Function:
    code = Words(machine)
    hints, bits, v = map(Value, ("hints", "bits", "v"))
    with code.loop(KEY_BITS // 32, {hints: 8, bits: 4, v: 64}):
        # Key bits come in at the top as the dither leaves at the bottom.
        with code.loop(8, {hints: 1, v: 8}, [code.load(bits, 0, note="dither")]) as outer:
            outer.state = [_help_four(code, hints, v, outer.state[0], per_turn)]
        # Rec would give the complement of bit 1 of the last point, so it need not run.
        code.store(bits, 0, code.op("mvn", outer.state[0]))
    return Function((hints, bits, v), tuple(code.nodes))


def _help_four(code: Words, hints: Value, v: Value, key: Value, per_turn: int) -> Value:
    """Four key bits. Their hints gather in one word, a byte for each quarter of v."""
    empty = [code.const(0)] if per_turn < 4 else []
    with code.turns(4 // per_turn, {v: 2 * per_turn}, [key, *empty]) as turn:
        key, *rest = turn.state
        gathered = code.shift(rest[0], -2 * per_turn) if rest else None
        for bit in range(per_turn):
            code.remark("One key bit, and its four hints")
            key, four = _help_bit(code, v, bit, key)
            for j, hint in enumerate(four):
                place = 8 * j + 2 * (4 - per_turn + bit)
                gathered = code.with_shifted("orr", gathered, hint, place) if gathered else hint
        assert isinstance(gathered, Value)
        turn.state = [key, gathered]
    key, gathered = turn.state
    for j in range(4):
        byte = code.shift(gathered, -8 * j)
        if j == 3:
            byte = code.op("eor", byte, 0x55, note="k = 1 if the points were far")
        code.store(hints, _HINT_STRIDE * j, byte, "8")
    return key


def _help_bit(code: Words, v: Value, bit: int, key: Value) -> tuple[Value, Iterator[Value]]:
    """In (v + dither / 2) / q, the top two bits are the point below and the rest is the way on."""
    bias = code.const(_ERROR + 1, "keeps a lattice point from rounding down")
    base = code.multiply_add(code.field(key, 0, 1), code.const(_PER_UNIT // 2, "2^31 / q"), bias)
    total, places = _Distance(code), {}
    for j, entry in _entries(code, v, bit, "s16"):
        places[j] = code.multiply_add(entry, _per_unit(code), base)
        total.add(code.shift(places[j], 2))
    near = code.op("lsr", total.is_under_one(WORD // Q), 31, note="1 to round, 0 to round down")
    half = code.shift(near, 29)
    rounded = code.op("add", places[3], half)
    key = _shift_in(code, key, rounded)
    last = code.op("lsr", rounded, 30, note="the last point")
    offset = code.with_shifted("sub", half, last, 30)

    def four() -> Iterator[Value]:
        for j in range(3):
            yield code.op("lsr", code.op("add", places[j], offset), 30, note=f"hint {j}")
        yield code.with_shifted("orr", near, code.field(last, 0, 1), 1, "hint 3")

    return key, four()


class _Distance:
    """The sum of the magnitudes of four signed fractions, halved so that it fits a word."""

    def __init__(self, code: Words) -> None:
        self.code = code
        self.odd: Value | None = None
        self.pairs: list[Value] = []

    def add(self, fraction: Item) -> None:
        magnitude = self.code.shifted("eor", fraction, fraction, "asr", 31, "distance")
        if self.odd is None:
            self.odd = magnitude
        else:
            self.pairs.append(self.code.op("add", self.odd, magnitude))
            self.odd = None

    def is_under_one(self, step: int) -> Value:
        """A word whose top bit tells, for a sum that is nearly a multiple of `step` / 2^32."""
        total: Item = self.code.const(step // 4 - WORD // 2, "half a step, less one")
        for pair in self.pairs:
            total = self.code.with_shifted("add", total, pair, -1)
        assert isinstance(total, Value)
        return total


def _per_unit(code: Words) -> Item:
    return code.const(_PER_UNIT, "2^32 / q")


def _entries(code: Words, v: Value, bit: int, kind: str) -> Iterable[tuple[int, Value]]:
    """A key bit's entry in each quarter of v, from where the bit before left the pointer."""
    quarters = (3, 2, 1, 0) if bit % 2 else (0, 1, 2, 3)
    loads = ((j, code.load(v, _V_STRIDE * j + 2 * bit, kind)) for j in quarters)
    # Together where that is faster; otherwise each only when it is asked for, to spare registers.
    return list(loads) if code.machine.timing.overlaps_loads else loads


def _shift_in(code: Words, word: Item, source: Item) -> Value:
    """Shift `word` right by one, and fill it with the top bit of `source`."""
    if code.machine.encodes("and", source, WORD // 2):
        top: Item = code.op("and", source, WORD // 2)
    else:
        top = code.shift(code.shift(source, -31), 31)
    return code.with_shifted("orr", top, word, -1)

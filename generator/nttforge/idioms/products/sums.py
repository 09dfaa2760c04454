"""Sums of products of two variables, kept unreduced for as long as a register holds them."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from nttforge.idioms.fit import Fitter
from nttforge.idioms.interface import Held, NextUse, Twiddle, Unsuitable
from nttforge.idioms.products.operands import TOP, Operands
from nttforge.idioms.scalar.montgomery import LongMontgomery, SignedMontgomery
from nttforge.idioms.scope import Factor, plain_number
from nttforge.ir.nodes import Item
from nttforge.ir.operations import MUL_ADD, MUL_WIDE, MUL_WIDE_ADD
from nttforge.numbers.interval import INT16, Interval, signed, unsigned

WIDEST_PIECE = 15  # bits of the low piece, where a product must be built from four
Pair = tuple[Held, Held]


def fits_a_word(bound: Interval, bits: int = 32) -> bool:
    return bound.within(signed(bits)) or bound.within(unsigned(bits))


def foldable_bits(q: int) -> int:
    """The largest k with q = 1 mod 2^k: dividing by 2^k mod q then takes one product."""
    return ((q - 1) & (1 - q)).bit_length() - 1


class _LongSum(NamedTuple):
    words: tuple[Item, Item]  # low and high
    range: Interval


class ProductSum:
    """Holds the sum as parts, each of which stands for its register times a weight mod q."""

    def __init__(self, operands: Operands, piece_bits: int = WIDEST_PIECE) -> None:
        self.operands, self.piece_bits = operands, piece_bits
        self.scope, self.code, self.idiom = operands.scope, operands.code, operands.idiom
        self.q, self.bits = self.scope.q, self.code.machine.word_bits
        self.word = signed(self.bits)
        self.parts: dict[int, Held] = {}
        self.montgomery16 = SignedMontgomery(self.code.machine, self.q)
        self.long_montgomery = LongMontgomery(self.code.machine, self.q)
        self.long: _LongSum | None = None

    def _fits(self, bound: Interval) -> bool:
        return fits_a_word(bound, self.bits)

    def add_all(self, pairs: Sequence[Pair]) -> None:
        """Neighbouring products of the same two words take one instruction."""
        waiting = list(pairs)
        while waiting:
            first = waiting.pop(0)
            if waiting and self._add_two(first, waiting[0]):
                waiting.pop(0)
            else:
                self.add(*first)

    def add(self, x: Held, y: Held) -> None:
        if self._fits(x.range * y.range) and not self.long:
            self._add_product(1, x, y)
        elif self.long_montgomery.is_available():
            self._add_long(x, y)
        else:
            for (i, u), (j, v) in product(enumerate(self._pieces(x)), enumerate(self._pieces(y))):
                self._add_product(pow(2, self.piece_bits * (i + j), self.q), u, v)

    def add_multiple(self, other: "ProductSum", twiddle: Factor) -> None:
        """Add another sum times a twiddle, which costs one product however long that sum is."""
        weight, x = other._as_one_part()
        plain = Interval.around_zero(self.q)
        if not self._fits((x.range * plain).scaled(2)) and self._is_reducible(x):
            weight, x = weight << 16, self._montgomery(x)
        if self._fits(x.range * plain) or self.long_montgomery.is_available():
            self.add(x, self.operands.twiddle(twiddle.times(Factor((), weight))))
            return
        self._fold()
        own = next(reversed(self.parts))
        factor = twiddle.times(Factor((), weight * pow(own, -1, self.q)))
        fitter = Fitter(self.scope, self.idiom, may_reduce=True)
        x = fitter.fit_operand(x)
        multiple = self.idiom.product(self.scope, [(x, Twiddle((factor,)))], NextUse())
        self._add_part(own, self.operands.whole(multiple))

    def result(self, factor: int, target: Interval, addend: Held | None) -> Held:
        """`factor` times the sum, plus `addend`, within `target`. It may be in a TOP half."""
        if addend:
            self._add_times(addend, pow(factor, -1, self.q))
        weight, x = self._as_one_part(pow(factor, -1, self.q))
        factor = weight * factor % self.q
        suits = (factor << 16) % self.q == 1 and self._is_reducible(x)
        if suits and self.montgomery16.reduced(x.range).within(target):
            return self._montgomery(x)
        for bits in range(1, foldable_bits(self.q) + 1):
            if (factor << bits) % self.q == 1 and (exact := self._divided(x, bits, target)):
                return exact
        return self._scaled(x, factor, target)

    def _add_times(self, x: Held, number: int) -> None:
        small = (number + self.q // 2) % self.q - self.q // 2
        word = self.code.const(small, "factor", plain_number(small))
        constant = Held(Interval(small, small), (word,))
        if self.long or (number != 1 and self._fits(x.range * constant.range)):
            self.add(x, constant)
        else:
            self._add_part(number, self.operands.whole(x))

    def _add_two(self, first: Pair, second: Pair) -> bool:
        (x, y), (u, v), operands = first, second, self.operands
        bound = x.range * y.range + u.range * v.range
        if not (operands.are_halves(x, y, u, v) and bound.within(self.word)):
            return False
        (left, x_half), (right, y_half) = operands.half(x), operands.half(y)
        if (operands.half(u)[0], operands.half(v)[0]) != (left, right):
            return False
        crossed = "" if x_half == y_half else "x"
        self._accumulate(1, bound, (f"smuad{crossed}", f"smlad{crossed}"), left, right)
        return True

    def _add_product(self, weight: int, x: Held, y: Held) -> None:
        bound, operands = x.range * y.range, self.operands
        if operands.are_halves(x, y):
            (left, x_half), (right, y_half) = operands.half(x), operands.half(y)
            names = f"smul{x_half}{y_half}", f"smla{x_half}{y_half}"
        else:
            left, right, names = operands.register(x), operands.register(y), ("mul", MUL_ADD)
        self._accumulate(weight, bound, names, left, right)

    def _accumulate(
        self, weight: int, bound: Interval, names: tuple[str, str], left: Item, right: Item
    ) -> None:
        """`names` are the operation that multiplies, and the one that also adds."""
        multiply, multiply_add = names
        part = self.parts.get(weight)
        if part and self._fits(part.range + bound) and self.code.machine.has(multiply_add):
            total = self.code.op(multiply_add, left, right, self.operands.register(part))
            self.parts[weight] = Held(part.range + bound, (total,))
            self.scope.describe(total, "sum of products", part.range + bound)
        else:
            value = self.code.op(multiply, left, right)
            self.scope.describe(value, "product", bound)
            self._add_part(weight, Held(bound, (value,)))

    def _add_part(self, weight: int, x: Held) -> None:
        self.parts[weight] = self._sum(self.parts[weight], x) if weight in self.parts else x

    def _sum(self, x: Held, y: Held) -> Held:
        for _ in range(2):
            if not self._fits(x.range + y.range):
                x, y = sorted((x, y), key=lambda part: part.range.width)
                y = self._narrowed(y)
        total = self.code.op("add", self.operands.register(x), self.operands.register(y))
        self.scope.describe(total, "sum", x.range + y.range)
        return Held(x.range + y.range, (total,))

    def _narrowed(self, x: Held, factor: int = 1, bits: int = 31) -> Held:
        """Far enough below the word's limit to take a few more."""
        most = signed(min(bits, self.bits - 1)).high
        return self._scaled(x, factor, Interval.around_zero(min(16 * self.q, most)))

    def _scaled(self, x: Held, factor: int, target: Interval) -> Held:
        x = self.operands.whole(x)
        reduced = self.idiom.reduce(self.scope, x, target, factor)
        nearer = Interval.around_zero(2 * self.q)
        if reduced is None and not x.range.within(nearer):  # too far for one search
            halfway = self.idiom.reduce(self.scope, x, nearer)
            reduced = halfway and self.idiom.reduce(self.scope, halfway, target, factor)
        if reduced is None:
            raise Unsuitable(f"no reduction takes {x.range} into {target}")
        return reduced

    def _add_long(self, x: Held, y: Held) -> None:
        x, y = (z if z.range.within(self.word) else self._narrowed(z) for z in (x, y))
        bound, factors = x.range * y.range, [self.operands.register(z) for z in (x, y)]
        if self.long and self.long_montgomery.reduced(self.long.range + bound).within(self.word):
            words = self.code.wide(MUL_WIDE_ADD, *factors, *self.long.words)
            self.long = _LongSum(words, self.long.range + bound)
        else:
            self._flush()
            self.long = _LongSum(self.code.wide(MUL_WIDE, *factors), bound)

    def _flush(self) -> None:
        """Reduce the sum in two registers, if there is one, to a part."""
        if self.long:
            (low, high), bound = self.long
            value = self.long_montgomery.reduce(self.scope, low, high)
            gives = self.long_montgomery.reduced(bound)
            self.scope.describe(value, f"sum / 2^{self.bits}", gives)
            self._add_part(pow(2, self.bits, self.q), Held(gives, (value,)))
            self.long = None

    def _pieces(self, x: Held) -> tuple[Held, Held]:
        bits = self.piece_bits + 16
        x = x if x.range.within(signed(bits)) else self._narrowed(x, bits=bits)
        return self.operands.pieces(x, self.piece_bits)

    def _fold(self) -> None:
        """Carry the pieces' sums upwards: with x = l + 2^k h, x / 2^k is h - l (q - 1) / 2^k."""
        bits, code = self.piece_bits, self.code
        if bits > foldable_bits(self.q):
            return
        for weight in (1, 1 << bits):
            above = (weight << bits) % self.q
            if weight not in self.parts or above not in self.parts:
                continue
            x = self.parts[weight]
            high = Interval(x.range.low >> bits, x.range.high >> bits)
            gives = self.parts[above].range + high - Interval(0, self.q)
            if not gives.within(self.word):
                continue
            value, shift = self.operands.register(x), "asr" if x.range.low < 0 else "lsr"
            low = self.operands.low_bits(value, bits, signed=False)
            total = code.shifted(
                "add", self.operands.register(self.parts[above]), value, shift, bits
            )
            total = code.multiply_subtract(low, code.const(self.q >> bits, "q / 2^k"), total)
            self.scope.describe(total, f"plus the sum below / 2^{bits}", gives)
            del self.parts[weight]
            self.parts[above] = Held(gives, (total,))

    def _as_one_part(self, weight: int = 1) -> tuple[int, Held]:
        """The sum as a weight and a value. If parts must be merged, it is at this `weight`."""
        self._flush()
        self._fold()
        if len(self.parts) == 1:
            return next(iter(self.parts.items()))
        inverse = pow(weight, -1, self.q)
        total, *more = (
            x if own == weight else self._narrowed(x, own * inverse % self.q)
            for own, x in self.parts.items()
        )
        for part in more:
            total = self._sum(total, part)
        return weight, total

    def _is_reducible(self, x: Held) -> bool:
        return self.montgomery16.is_available() and x.range.within(self.montgomery16.reducible)

    def _montgomery(self, x: Held) -> Held:
        """x / 2^16. The DSP extension can use it where it falls, in the top half."""
        code, value = self.code, self.operands.register(x)
        gives = self.montgomery16.reduced(x.range)
        if not (self.operands.dsp and gives.within(INT16)):
            value = self.montgomery16.reduce(self.scope, value)
            self.scope.describe(value, "sum / 2^16", gives)
            return Held(gives, (value,))
        both = code.const(pow(self.q, -1, 65536) - (self.q << 16), "modulus")
        value = code.op("smlabt", code.op("smulbb", value, both), both, value)
        self.scope.describe(value, "top half: sum / 2^16", gives)
        return Held(gives, (value,), lane_format=TOP)

    def _divided(self, x: Held, bits: int, target: Interval) -> Held | None:
        """x / 2^bits, where q = 1 mod 2^bits; or None, having written nothing."""
        cleared = x.range - signed(bits).scaled(self.q)
        gives = Interval.of_quotient(cleared.low, cleared.high, 1 << bits)
        if not (cleared.within(self.word) and gives.within(target)):
            return None
        value = self.operands.register(x)
        low = self.operands.low_bits(value, bits, signed=True)
        value = self.code.op(
            "asr", self.code.multiply_subtract(low, self.scope.modulus(), value), bits
        )
        self.scope.describe(value, f"sum / 2^{bits}", gives)
        return Held(gives, (value,))

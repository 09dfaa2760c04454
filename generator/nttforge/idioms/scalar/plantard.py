"""Plantard multiplication: x * W mod 2^32 is the fraction xw/q, and q times that is the residue.

W = (2^32 w + z) / q, where z is a small residue. The product is exact while the error x * z stays
between the truncation below it and the next multiple of 1/q.
"""

from collections.abc import Sequence

from nttforge.idioms.multiplier import Multiplier, top_bits
from nttforge.idioms.scope import Derivation, Encoding, Factor, Scope, Term
from nttforge.idioms.site import Site
from nttforge.ir.machine import Machine
from nttforge.ir.nodes import Item, Value
from nttforge.ir.operations import MUL_ADD, MUL_HIGH_ROUNDED, MUL_HIGH_ROUNDED_ADD
from nttforge.numbers.bits import Numbers
from nttforge.numbers.interval import INT16, UINT16, Interval
from nttforge.numbers.residues import centred

WORD = 1 << 32
# Biased operands may stay under 2^15, and so be read as int16, if this many times q fit there.
_ROOM_FOR_SIGNED = 8
_ROUNDED = "plantard(w) = round(2^32 * w / q)"
_PAIR = "plantard_pair(w, v) = mod(centre(-2^32 * w, q), 2^16) + 2^16 * centre(-2^32 * v, q)"


def _encoding(
    definition: str, q: int, least_error: int, multiplier: Multiplier | None = None
) -> Encoding:
    """z is taken from the q numbers that start at `least_error`."""

    def encode(w: Numbers) -> Numbers:
        error = (-w * (WORD % q) - least_error) % q + least_error
        return (w * WORD + error) // q

    if multiplier is None:
        return Encoding(definition, encode)
    derivation = Derivation(multiplier.multiply, -WORD % q, pow(q, -1, WORD))
    return Encoding(definition, encode, derivation)


class RoundedPlantard(Multiplier):
    """Two instructions, the addition included: a rounding high multiply needs no bias."""

    method = "plantard"
    derivable = True

    def __init__(self, machine: Machine, q: int, terms: int = 1) -> None:
        super().__init__(machine, q)
        self.terms = terms
        self.accepts = Interval.around_zero((WORD - 1) // (q + 1) // terms)
        self.encoding = _encoding(_ROUNDED, q, -(q // 2), self)
        self.halves = Encoding(_PAIR, self._encode_halves)

    def _encode_halves(self, low: Numbers, high: Numbers) -> Numbers:
        errors = [centred(-w * (WORD % self.q), self.q) for w in (low, high)]
        return errors[0] % 65536 + (errors[1] << 16)

    @classmethod
    def variants(cls, site: Site) -> Sequence[Multiplier]:
        if site.entries_share_words:  # DspHalves does the same with fewer loads
            return []
        return [cls(site.machine, site.q, terms) for terms in (2, 1)]

    def is_available(self) -> bool:
        return self.machine.has(MUL_HIGH_ROUNDED_ADD) and self.accepts.high >= 2 * self.q

    def gives(self, operand: Interval) -> Interval:
        return Interval.around_zero((self.q + 1) // 2)

    def multiply(self, scope: Scope, terms: Sequence[Term], addend: Item | None = None) -> Value:
        (x, w), *more = terms
        fraction = scope.code.op("mul", x, scope.constant(self.encoding, w))
        for x, w in more:
            fraction = scope.code.op(MUL_ADD, x, scope.constant(self.encoding, w), fraction)
        return self._residue(scope, fraction, addend)

    def multiply_halves(
        self, scope: Scope, word: Item, low: Factor, high: Factor, addend: Item | None
    ) -> Value:
        """The sum of the products of a word's two signed halves, from one twiddle word."""
        error = scope.code.op("smuad", word, scope.constant(self.halves, low, high))
        fraction = scope.code.op("mul", error, scope.code.const(pow(self.q, -1, WORD), "qinv"))
        return self._residue(scope, fraction, addend)

    def _residue(self, scope: Scope, fraction: Item, addend: Item | None) -> Value:
        if addend is None:
            return scope.code.op(MUL_HIGH_ROUNDED, fraction, scope.modulus())
        return scope.code.op(MUL_HIGH_ROUNDED_ADD, fraction, scope.modulus(), addend)


class SignedPlantard(Multiplier):
    """Five instructions that any core has: a small constant makes the last shift round."""

    method = "plantard"
    derivable = True

    def __init__(self, machine: Machine, q: int) -> None:
        super().__init__(machine, q)
        self.rounding = min((65536 // q + 1) // 2, 7)
        room = min((self.rounding - 1) * 65536 * q, WORD - 1 - self.rounding * 65536 * q)
        self.accepts = Interval.around_zero(room // self.gives(Interval(0, 0)).magnitude)
        self.encoding = _encoding(_ROUNDED, q, -(q // 2), self)

    @classmethod
    def variants(cls, site: Site) -> Sequence[Multiplier]:
        return [] if site.machine.has(MUL_HIGH_ROUNDED_ADD) else [cls(site.machine, site.q)]

    def is_available(self) -> bool:
        return self.machine.word_bits == 32 and self.accepts.high >= 4 * self.q

    def gives(self, operand: Interval) -> Interval:
        ends = (self.rounding - 32768, self.rounding + 32767)
        return Interval(ends[0] * self.q >> 16, ends[1] * self.q >> 16)

    def multiply(self, scope: Scope, terms: Sequence[Term], addend: Item | None = None) -> Value:
        ((x, w),) = terms
        code = scope.code
        fraction = code.op("asr", code.op("mul", x, scope.constant(self.encoding, w)), 16)
        scaled = code.op("mul", code.add(fraction, self.rounding), scope.modulus())
        return top_bits(scope, scaled, "asr", 16, addend)


class BiasedPlantard(Multiplier):
    """Four instructions: with operands kept well above zero, the error itself does the rounding."""

    method = "plantard"
    unsigned = True
    gives_canonical = True

    def __init__(self, machine: Machine, q: int, ceiling: int) -> None:
        super().__init__(machine, q)
        self.ceiling = ceiling
        # The window reaches past the ceiling, so that a stored value may take one more product.
        highest = ceiling + q // 4
        self.least_error = max((WORD - 1) // highest - q + 1, 1)
        self.fewest_dropped = q.bit_length()
        self.accepts = Interval(self.lowest_operand(self.fewest_dropped), highest)
        self.centre = (min(self.lowest_operand(16), ceiling // 2) + ceiling) // 2
        name = f"plantard_u{ceiling.bit_length()}"
        definition = f"{name}(w) = ceil((2^32 * w + {self.least_error}) / q)"
        self.encoding = _encoding(definition, q, self.least_error)

    @staticmethod
    def for_each_ceiling(site: Site) -> "list[BiasedPlantard]":
        ceilings = [UINT16.high]
        if _ROOM_FOR_SIGNED * site.q <= INT16.high:
            ceilings.append(INT16.high)
        return [BiasedPlantard(site.machine, site.q, ceiling) for ceiling in ceilings]

    def lowest_operand(self, shift: int) -> int:
        """Dropping `shift` bits of the fraction is harmless from this operand up."""
        return -(-(self.q << shift) // self.least_error)

    @classmethod
    def variants(cls, site: Site) -> Sequence[Multiplier]:
        return [] if site.machine.has(MUL_HIGH_ROUNDED_ADD) else cls.for_each_ceiling(site)

    def is_available(self) -> bool:
        return self.machine.word_bits == 32 and self.ceiling - self.accepts.low >= 3 * self.q

    def gives(self, operand: Interval) -> Interval:
        return Interval(-(self.q + 1) // 2, (self.q - 1) // 2)

    def stores(self, entry_bytes: int) -> Interval:
        return Interval(self.accepts.low, self.ceiling)

    def scaled_residue(self, scope: Scope, x: Item, w: Factor, shift: str, by: int) -> Value:
        """The product, in the top `by` bits of a word."""
        code = scope.code
        fraction = code.op(shift, code.op("mul", x, scope.constant(self.encoding, w)), by)
        return code.op("mul", fraction, scope.modulus())

    def multiply(self, scope: Scope, terms: Sequence[Term], addend: Item | None = None) -> Value:
        ((x, w),) = terms
        scaled = self.scaled_residue(scope, x, w, "asr", self.fewest_dropped)
        return top_bits(scope, scaled, "asr", 32 - self.fewest_dropped, addend)

    def canonical(self, scope: Scope, x: Item, factor: Factor) -> Value:
        scaled = self.scaled_residue(scope, x, factor, "lsr", self.fewest_dropped)
        return scope.code.op("lsr", scaled, 32 - self.fewest_dropped)

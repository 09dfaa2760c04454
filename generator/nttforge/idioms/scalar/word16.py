"""Products on a machine of 16-bit words, whose multiplier gives both halves of the result."""

from collections.abc import Sequence

from nttforge.idioms.multiplier import Multiplier
from nttforge.idioms.scalar.montgomery import LongMontgomery
from nttforge.idioms.scope import UNSIGNED, Encoding, Scope, Term
from nttforge.idioms.site import Site
from nttforge.ir.machine import Machine
from nttforge.ir.nodes import Item, Value
from nttforge.ir.operations import MUL_WIDE_UNSIGNED
from nttforge.numbers.interval import INT16, UINT16, Interval
from nttforge.numbers.residues import centred


class PreparedMontgomery(LongMontgomery):
    """A second table entry, -w/q mod 2^16, gives the quotient straight from the operand.

    The operand then goes to the multiplier once, and the product never leaves it.
    """

    def __init__(self, machine: Machine, q: int) -> None:
        super().__init__(machine, q)
        inverse = -pow(q, -1, 1 << 16)
        self.prepared = Encoding(
            f"quotient(w) = centre(2^16 * w, q) * {inverse % 65536}",
            lambda w: centred(self.encoding.encode(w) * inverse, 1 << 16),
        )

    @classmethod
    def variants(cls, site: Site) -> Sequence[Multiplier]:
        return [PreparedMontgomery(site.machine, site.q)]

    def is_available(self) -> bool:
        return self.machine.word_bits == 16 and self.machine.has("mul_cleared")

    def multiply(self, scope: Scope, terms: Sequence[Term], addend: Item | None = None) -> Value:
        ((x, w),) = terms
        twiddles = scope.constant(self.prepared, w), scope.constant(self.encoding, w)
        product = scope.code.op("mul_cleared", x, *twiddles, self.q)
        return product if addend is None else scope.code.op("add", addend, product)


class Swams2(Multiplier):
    """Shift, swap, add, multiply, subtract and subtract (Liu, Azarderakhsh, Kim and Seo).

    The quotient is a sum of shifts of the product, one for each leading one of 1/q. For 7681 they
    are 13, 17 and 21, and two conditional subtractions take what is left into [0, q).
    """

    method = "swams2"
    unsigned = True

    def __init__(self, machine: Machine, q: int) -> None:
        super().__init__(machine, q)
        self.encoding = Encoding(UNSIGNED, lambda w: w % q)
        self.accepts, self.shifts, self.subtractions = self._shortest_sequence()

    def _shortest_sequence(self) -> tuple[Interval, list[int], int]:
        """The fewest subtractions, then shifts, that take a residue; no shifts if none does."""
        q = self.q
        ones = [shift for shift in range(1, 32) if (1 << shift) // q & 1]
        for subtractions in range(1, (UINT16.high // q).bit_length()):
            for count in range(1, min(len(ones) + 1, 1 << subtractions)):
                largest = self._largest_operand(ones[:count], q << subtractions)
                if largest >= q - 1:
                    return Interval(0, largest), ones[:count], subtractions
        return Interval(0, -1), [], 0

    def _largest_operand(self, shifts: list[int], limit: int) -> int:
        """For which the first remainder stays below `limit`. Each shift may drop almost one q."""
        q = self.q
        shortfall = (1 << 32) - q * sum(1 << 32 - shift for shift in shifts)
        product = min((limit - 1 - len(shifts) * q << 32) // shortfall, INT16.high << shifts[0])
        return min(product // (q - 1), INT16.high)

    def is_available(self) -> bool:
        suits = self.machine.word_bits == 16 and bool(self.shifts)
        return suits and self.machine.has(MUL_WIDE_UNSIGNED, "lsl_wide", "sub_below")

    def gives(self, operand: Interval) -> Interval:
        return Interval(0, self.q - 1)

    def multiply(self, scope: Scope, terms: Sequence[Term], addend: Item | None = None) -> Value:
        ((x, w),) = terms
        code = scope.code
        low, high = code.wide(MUL_WIDE_UNSIGNED, x, scope.constant(self.encoding, w))
        first, *others = self.shifts
        top = code.wide("lsl_wide", low, high, 16 - first, note=f"product >> {first}")[1]
        quotient, shifted = top, {first: top, 16: high}
        for shift in others:
            starts = [start for start in shifted if start <= shift]
            start = min(starts, key=lambda earlier: _shift_length(shift - earlier))
            if start != shift:
                name = "lsr" if shift - start >= 8 else "asr"
                note = f"product >> {shift}"
                shifted[shift] = code.op(name, shifted[start], shift - start, note=note)
            quotient = code.op("add", quotient, shifted[shift], note="quotient")
        value = code.multiply_subtract(quotient, scope.modulus(), low, note="remainder")
        for power in reversed(range(self.subtractions)):
            value = subtract_if_possible(scope, value, self.q << power)
        return value if addend is None else code.op("add", addend, value)


def _shift_length(by: int) -> int:
    """In instructions: one for each bit, but a swap of the bytes does eight bits in two."""
    return by - 6 if by >= 8 else by


def subtract_if_possible(scope: Scope, x: Item, amount: int) -> Value:
    """For an unsigned x. A mask puts the amount back if there was a borrow."""
    code = scope.code
    difference, borrowed = code.wide("sub_below", x, amount)
    return code.op("add", difference, code.op("and", borrowed, amount))


def subtract_unless_negative(scope: Scope, x: Item, amount: int) -> Value:
    code = scope.code
    return code.op("sub", x, code.op("and", code.op("below", x, 1 << 15), amount))

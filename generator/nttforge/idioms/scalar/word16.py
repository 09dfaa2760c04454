"""Products on a machine of 16-bit words, whose multiplier gives both halves of the result."""

from collections.abc import Sequence

from nttforge.idioms.multiplier import Multiplier, Term
from nttforge.idioms.scalar.montgomery import LongMontgomery
from nttforge.idioms.scope import UNSIGNED, Encoding, Scope
from nttforge.ir.machine import Machine
from nttforge.ir.nodes import Item, Value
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

    def is_available(self) -> bool:
        return self.machine.has("mul_cleared")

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

    family = "swams2"
    unsigned = True

    def __init__(self, machine: Machine, q: int) -> None:
        super().__init__(machine, q)
        self.encoding = Encoding(UNSIGNED, lambda w: w % q)
        self.accepts, self.shifts, self.subtractions = Interval(0, -1), list[int](), 0
        ones = [shift for shift in range(1, 32) if (1 << shift) // q & 1]
        for subtractions in range(1, (UINT16.high // q).bit_length()):
            for terms in range(1, min(len(ones) + 1, 1 << subtractions)):
                largest = self._largest_operand(ones[:terms], q << subtractions)
                if largest >= q - 1 and not self.shifts:
                    self.accepts = Interval(0, largest)
                    self.shifts, self.subtractions = ones[:terms], subtractions

    def _largest_operand(self, shifts: list[int], limit: int) -> int:
        """For which the first remainder stays below `limit`. Each shift may drop almost one q."""
        q = self.q
        shortfall = (1 << 32) - q * sum(1 << 32 - shift for shift in shifts)
        product = min((limit - 1 - len(shifts) * q << 32) // shortfall, INT16.high << shifts[0])
        return min(product // (q - 1), INT16.high)

    def is_available(self) -> bool:
        return self.machine.has("umull", "lsl_wide", "sub_below") and bool(self.shifts)

    def gives(self, operand: Interval) -> Interval:
        return Interval(0, self.q - 1)

    def multiply(self, scope: Scope, terms: Sequence[Term], addend: Item | None = None) -> Value:
        ((x, w),) = terms
        code = scope.code
        low, high = code.wide("umull", x, scope.constant(self.encoding, w))
        first, *others = self.shifts
        top = code.wide("lsl_wide", low, high, 16 - first, note=f"product >> {first}")[1]
        quotient, shifted = top, {first: top, 16: high}
        for shift in others:
            # Start from the nearest, counting a swap of the bytes as two shifts.
            starts = [start for start in shifted if start <= shift]
            start = min(starts, key=lambda s: shift - s - 6 * (shift - s >= 8))
            if start != shift:
                name = "lsr" if shift - start >= 8 else "asr"
                note = f"product >> {shift}"
                shifted[shift] = code.op(name, shifted[start], shift - start, note=note)
            quotient = code.op("add", quotient, shifted[shift], note="quotient")
        value = code.multiply_subtract(quotient, scope.modulus(), low, note="remainder")
        for power in reversed(range(self.subtractions)):
            value = subtract_if_possible(scope, value, self.q << power)
        return value if addend is None else code.op("add", addend, value)


def subtract_if_possible(scope: Scope, x: Item, amount: int) -> Value:
    """For an unsigned x. A mask puts the amount back if there was a borrow."""
    code = scope.code
    difference, borrowed = code.wide("sub_below", x, amount)
    return code.op("add", difference, code.op("and", borrowed, amount))


def subtract_unless_negative(scope: Scope, x: Item, amount: int) -> Value:
    code = scope.code
    return code.op("sub", x, code.op("and", code.op("below", x, 1 << 15), amount))

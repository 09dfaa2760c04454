"""Products of operands so narrow that they need no reduction. Their twiddles are fixed numbers."""

from collections.abc import Sequence

from nttforge.idioms.interface import Terms
from nttforge.idioms.scope import PLAIN, Encoding, Scope, Term
from nttforge.ir.nodes import Item, Value
from nttforge.numbers.interval import Interval
from nttforge.numbers.residues import centred

_CENTRED = Encoding(PLAIN, lambda w: w)


def unreduced_range(terms: Terms, q: int) -> Interval:
    total = Interval(0, 0)
    for x, w in terms:
        total += x.range.scaled(centred(w.lanes[0].number, q))
    return total


def unreduced_sum(scope: Scope, terms: Sequence[Term], addend: Item | None = None) -> Value:
    code, total = scope.code, addend
    for x, w in terms:
        twiddle = scope.constant(_CENTRED, w)
        total = code.multiply_add(x, twiddle, total) if total else code.op("mul", x, twiddle)
    assert isinstance(total, Value)
    return total

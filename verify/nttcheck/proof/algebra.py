"""Evaluate a graph to exact forms."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import gcd

from nttcheck.proof.floors import Floors, Tangled
from nttcheck.proof.forms import Atom, Form, centred, constant, form_of
from nttcheck.proof.graph import (
    ADD,
    AND,
    LEAF,
    MUL,
    OR,
    ROTATE,
    SHIFT,
    SUB,
    VIEW,
    Node,
    Source,
    Term,
    view_of,
)
from nttcheck.proof.naming import LANE, Names
from nttcheck.proof.products import Products
from nttcheck.proof.solver import Obligations

UNSETTLED_FLOORS = 8  # a sum is settled when it gathers more floors than this
MAX_FLOORS = 64


@dataclass(frozen=True)
class Effort:
    """How an attempt trades time for precision. Each choice is sound."""

    thorough: bool = False  # work out more ranges exactly
    expand_products: bool = False  # see Products


class Algebra:
    def __init__(self, obligations: Obligations, q: int | None, effort: Effort) -> None:
        self.floors = Floors(obligations)
        self.names = Names(self.floors, q, effort.thorough)
        self.products = Products(self.names, effort.expand_products)
        self.leaves: dict[Atom, Source] = {}
        self._forms: dict[Node, Form] = {}

    def form(self, term: Term) -> Form:
        return constant(term) if isinstance(term, int) else self._forms[term]

    def run(
        self, nodes: Sequence[Node], sources: Mapping[int, Source], results: Iterable[Term]
    ) -> None:
        """Only the forms of `results` are kept."""
        last_user: dict[Term, Node] = {}
        for node in nodes:
            last_user[node.a] = last_user[node.b] = node
        for term in results:
            last_user.pop(term, None)
        forms, floors, settle, form = self._forms, self.floors, self.names.settle, self.form
        for node in nodes:
            floors.node = node
            op, b = node.op, node.b
            a = constant(node.a) if isinstance(node.a, int) else forms[node.a]
            if op is ADD or op is SUB:
                sign = 1 if op is ADD else -1
                result = a.offset(sign * b) if isinstance(b, int) else a.plus(forms[b], sign)
                if (
                    len(result.floors) > UNSETTLED_FLOORS
                    and len(settle(result).floors) > MAX_FLOORS
                ):
                    raise Tangled(result)
            elif op is VIEW:
                result = self._view(a, node.bits, b == 1)
            elif op is MUL:
                if isinstance(b, int) and (a.atoms or a.floors):  # a shortcut for the usual case
                    result = settle(a).times(view_of(b, node.bits, True))
                else:
                    result = self._multiply(a, form(b), node.bits)
            elif op is SHIFT and isinstance(b, int):
                result = settle(floors.floor(settle(a), b))
            elif op is LEAF:
                result = self._leaf(node, sources[node.index])
            elif op is ROTATE and isinstance(b, int):
                value = self._view(a, node.bits, False)
                result = floors.floor(value, b).times(1 - (1 << node.bits))
                result = result.plus(value, 1 << (node.bits - b))
            else:
                result = self._bitwise(node, a, form(b))
            forms[node] = result
            if isinstance(node.a, Node) and last_user.get(node.a) is node:
                forms.pop(node.a, None)
            if isinstance(b, Node) and last_user.get(b) is node:
                forms.pop(b, None)

    def _leaf(self, node: Node, source: Source) -> Form:
        atom = Atom(source.low, source.high, node)
        self.leaves[atom] = source
        return form_of(atom)

    def _low_bits(self, form: Form, bits: int) -> Form:
        trimmed = self.names.settle(form).trimmed(bits)
        return form if trimmed is form else self.names.settle(trimmed)

    def _view(self, form: Form, bits: int, signed: bool) -> Form:
        return self.names.settle(self.floors.narrowed(self._low_bits(form, bits), bits, signed))

    def _multiply(self, a: Form, b: Form, bits: int) -> Form:
        if a.is_constant:
            a, b = b, a
        if not b.is_constant:
            a, b = self._low_bits(a, bits), self._low_bits(b, bits)
            if a.is_constant:
                a, b = b, a
        if b.is_constant:
            return self.names.settle(a).times(view_of(b.constant, bits, True))
        return self.products.of(a, b)

    def _bitwise(self, node: Node, a: Form, b: Form) -> Form:
        a, b = self._low_bits(a, node.bits), self._low_bits(b, node.bits)
        both = self._common_bits(a, b, node.bits) or self._common_bits(b, a, node.bits)
        if both is None:
            return self._unknown(node, a, b)
        if node.op is AND:
            return both
        return a.plus(b).plus(both, -1 if node.op is OR else -2)  # XOR drops common bits twice

    def _common_bits(self, a: Form, b: Form, bits: int) -> Form | None:
        """a & b modulo 2^bits, if `a` is a mask, `b` is a constant, or `a` lies below `b`."""
        if b.is_constant:
            mask = b.constant & ((1 << bits) - 1)
            if a.is_constant:
                return constant(a.constant & mask)
            if choice := self._two_valued(a, bits):
                bit, low = choice
                step = view_of(((low + 1) & mask) - (low & mask), bits, True)
                return bit.times(step).offset(low & mask)
            return self._masked(a, mask, bits)
        if a.is_constant:
            return None
        if (choice := self._two_valued(a, bits)) and centred(choice[1], bits) == -1:
            return self._multiply(constant(1).plus(choice[0], -1), b, bits)
        common = gcd(*b.atoms.values(), *b.floors.values(), b.constant, 1 << bits)
        value = self._view(a, bits, False)
        low, high = value.bounds()
        if common > 1 and low >= 0 and high < common:
            self.floors.rely_on(value, 0, common - 1)
            return constant(0)
        return None

    def _masked(self, form: Form, mask: int, bits: int) -> Form:
        """Lane by lane where the mask has bits in both, since each may hold a mask of its own."""
        half = bits // 2
        lower, upper = mask & ((1 << half) - 1), mask >> half
        lowest_bit = mask & -mask
        one_run = mask & (mask + lowest_bit) == 0
        if one_run or half < LANE:
            return self.floors.masked(form, mask, bits)
        result = constant(0)
        for start, part in ((0, lower), (half, upper)):
            if part:
                lane = self._low_bits(self.floors.floor(form, start) if start else form, half)
                both = self._common_bits(lane, constant(part), half)
                assert both is not None
                result = result.plus(both if start else self._view(both, half, False), 1 << start)
        return result

    def _two_valued(self, form: Form, bits: int) -> tuple[Form, int] | None:
        """If the form is low + bit modulo 2^bits, for a bit that is 0 or 1: the bit and low."""
        form = form.centred(bits)
        low, high = form.bounds()
        if high - low > 1:
            return None
        self.floors.rely_on(form, low, low + 1)
        return form.offset(-low), low

    def _unknown(self, node: Node, a: Form, b: Form) -> Form:
        """Logic on two variables: all that is kept is how many bits it can have."""
        tops = [self.names.bounds(self._view(form, node.bits, False))[1] for form in (a, b)]
        top = min(tops) if node.op is AND else (1 << max(tops).bit_length()) - 1
        return form_of(Atom(0, top, node))

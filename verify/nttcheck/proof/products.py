"""Products of two variables. Each is an atom, so that every question for Z3 stays linear."""

from math import gcd

from nttcheck.proof.forms import Atom, Form, constant, form_of
from nttcheck.proof.naming import Names

Factors = list[tuple[int, Atom | None]]  # a sum of multiples of atoms; None stands for 1


class Products:
    """Normally each operand is named, and the product gets the product of their intervals.

    That forgets that (a >> 16) * (b >> 16) is close to a * b / 2^32, which a quotient estimated
    from parts of the operands depends on. With `expand`, floors are written out first.
    """

    def __init__(self, names: Names, expand: bool) -> None:
        self.names = names
        self.expand = expand
        self.could_expand = False
        self._atoms: dict[tuple[Atom, Atom], Atom] = {}

    def of(self, a: Form, b: Form) -> Form:
        self.could_expand |= bool(a.floors or b.floors)
        if not self.expand:
            return self._multiplied(self._named(a), self._named(b))
        (a, first), (b, second) = self._without_floors(a), self._without_floors(b)
        scaled = self._multiplied(_each_term(a), _each_term(b))
        return self.names.floors.floor(scaled, first + second) if first + second else scaled

    def _multiplied(self, left: Factors, right: Factors) -> Form:
        result = constant(0)
        for c, a in left:
            for d, b in right:
                atom = self._atom(a, b) if a and b else (a or b)
                result = result.plus(form_of(atom) if atom else constant(1), c * d)
        return result

    def _named(self, form: Form) -> Factors:
        parts = [form]
        if _is_wrapped_multiple(form):  # its wrap will vanish when the product is cut in turn
            parts = [Form(form.atoms, {}, form.constant), Form({}, form.floors)]
        factors: Factors = []
        for part in parts:
            common = gcd(*part.atoms.values(), *part.floors.values(), part.constant)
            factors.append((common, self.names.atom(part.over(common))))
        return factors

    def _without_floors(self, form: Form) -> tuple[Form, int]:
        """2^scale times the form, in atoms and named remainders; and that scale."""
        result, scale = Form(form.atoms, {}, form.constant), 0
        for floor, c in form.floors.items():
            remainder = self.names.atom(floor.argument.plus(form_of(floor), -1 << floor.shift))
            argument, inner = self._without_floors(floor.argument)
            numerator, below = argument.plus(form_of(remainder), -1 << inner), inner + floor.shift
            result = result.times(1 << max(below - scale, 0))
            scale = max(scale, below)
            result = result.plus(numerator, c << (scale - below))
        return result, scale

    def _atom(self, a: Atom, b: Atom) -> Atom:
        key = (a, b) if a.serial <= b.serial else (b, a)
        if key not in self._atoms:
            corners = [x * y for x in (a.low, a.high) for y in (b.low, b.high)]
            self._atoms[key] = Atom(min(corners), max(corners), factors=key)
        return self._atoms[key]


def _each_term(form: Form) -> Factors:
    return [*((c, atom) for atom, c in form.atoms.items()), (form.constant, None)]


def _is_wrapped_multiple(form: Form) -> bool:
    """Whether it is like b / q mod 2^16, a factor that is prepared for Montgomery's reduction."""
    wraps = len(form.floors) == 1 and all(floor.origin.limits for floor in form.floors)
    return wraps and gcd(*form.atoms.values()) > 1

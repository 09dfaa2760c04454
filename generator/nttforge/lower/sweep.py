"""One pass over memory: independent groups of entries, each handled by one of a few templates."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from nttforge.idioms.scope import Factor, Parameter, Scope
from nttforge.ir.nodes import Op, Operand, Value, ops_in
from nttforge.numbers.bits import Numbers, deciding_bits, spread
from nttforge.numbers.interval import Interval
from nttforge.numbers.residues import centred


@dataclass(frozen=True, eq=False)
class Template:
    """The operations of one group, with offsets from its first entry and twiddles left open."""

    ops: tuple[Op, ...]
    parameters: dict[Value, Parameter]  # in order of first use
    bounds: dict[Value, Interval]

    @staticmethod
    def of(scope: Scope, reordered: list[Op] | None = None) -> "Template":
        ops = _without_dead_ops(reordered or list(ops_in(scope.code.nodes)))
        known = {value: parameter for parameter, value in scope.parameters.items()}
        used = {
            x: known[x] for op in ops for x in op.operands if isinstance(x, Value) and x in known
        }
        return Template(ops, used, scope.bounds)

    @cached_property
    def shape(self) -> tuple[object, ...]:
        """Equal for templates whose code is the same."""
        names: dict[object, object] = dict(self.parameters.items())
        shape = []
        for op in self.ops:
            shape.append((op.name, *(names.get(x, x) for x in op.operands)))
            names.update((result, (len(shape), i)) for i, result in enumerate(op.results))
        return tuple(shape)

    def widened(self, other: "Template") -> "Template":
        """This template, with comments that hold for one of the same shape too."""
        bounds = {
            mine: self.bounds[mine] | other.bounds[theirs]
            for op, twin in zip(self.ops, other.ops, strict=True)
            for mine, theirs in zip(op.results, twin.results, strict=True)
            if mine in self.bounds and theirs in other.bounds
        }
        return Template(self.ops, self.parameters, bounds)


def _without_dead_ops(ops: list[Op]) -> tuple[Op, ...]:
    """Needs SSA form. Preserves stores, and the order of what remains."""
    live: set[Operand] = set()
    kept = []
    for op in reversed(ops):
        if not op.results or not live.isdisjoint(op.results):
            live.update(op.operands)
            kept.append(op)
    return tuple(reversed(kept))


@dataclass(frozen=True, eq=False)
class Twiddles:
    """An array of twiddles by index."""

    values: Numbers

    @cached_property
    def mask(self) -> int:
        """The index bits that matter."""
        return deciding_bits(self.values)


@dataclass(frozen=True, eq=False)
class Sweep:
    """A group is named by the position of its first entry, in which only `free_bits` may be set."""

    q: int
    free_bits: tuple[int, ...]
    addresses: dict[Value, Numbers]  # by position: each pointer's byte offset
    templates: tuple[Template, ...]
    template_at: Numbers  # by position
    index_at: Numbers  # by position: the index into `arrays`, which a permuted layout sets apart
    arrays: tuple[Twiddles, ...] = ()
    _vectors: dict[tuple[int, ...], int] = field(default_factory=dict)  # each with its number
    _columns: dict[Parameter, Numbers] = field(default_factory=dict)

    @cached_property
    def positions(self) -> Numbers:
        return spread(self.free_bits)

    def residues(self, factor: Factor) -> Numbers:
        """By position, the value of a product of twiddles."""
        product = np.full(len(self.index_at), factor.number % self.q, dtype=np.int64)
        for array, offset in factor.slots:
            product = product * self.arrays[array].values[self.index_at | offset] % self.q
        return product

    def column(self, parameter: Parameter) -> Numbers:
        """By position, the parameter's encoded value; or for a vector, a number that names it."""
        if parameter not in self._columns:
            residues = (centred(self.residues(factor), self.q) for factor in parameter.factors)
            values = parameter.encoding.encode(*residues)
            if parameter.encoding.vector_load:
                rows, known = map(tuple, values.tolist()), self._vectors
                values = np.array([known.setdefault(row, len(known)) for row in rows])
            self._columns[parameter] = values
        return self._columns[parameter]

    def entries(self, parameter: Parameter, values: Numbers) -> Numbers:
        """What a table holds for some values of a column, along one more axis."""
        if not parameter.encoding.vector_load:
            return values[..., np.newaxis]
        vectors = list(self._vectors)
        return np.array([vectors[number] for number in values.flat]).reshape(*values.shape, -1)

    def varies_with(self, parameter: Parameter) -> list[int]:
        """The free bits on which a parameter depends."""
        mask = 0
        for factor in parameter.factors:
            for slot in factor.slots:
                mask |= self.arrays[slot.array].mask
        return [bit for bit in self.free_bits if self.index_at[1 << bit] & mask]


def uniform_sweep(
    scope: Scope,
    free_bits: tuple[int, ...],
    addresses: dict[Value, Numbers],
    arrays: tuple[Twiddles, ...] = (),
) -> Sweep:
    """A sweep in which every group is the one that was written into `scope`."""
    index = np.arange(len(next(iter(addresses.values()))), dtype=np.int64)
    templates = (Template.of(scope),)
    return Sweep(scope.q, free_bits, addresses, templates, np.zeros_like(index), index, arrays)

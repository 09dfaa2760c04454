"""Where a sweep's twiddles come from: a table of its own, a table of powers, or arithmetic."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nttcheck.spec.contract import Ring
from nttforge.idioms.scope import Derivation, Factor, Scope, plain_number
from nttforge.ir.builder import Builder
from nttforge.ir.machine import VECTOR
from nttforge.ir.nodes import Const, Item, Meaning, Table, Value
from nttforge.lower.hoist import Block, Column, Use, hoist
from nttforge.lower.meanings import column_meanings, exponents_of_psi, scale_of, spelt
from nttforge.lower.nest import bit_orders, fold
from nttforge.lower.sweep import Sweep
from nttforge.numbers.bits import Numbers
from nttforge.numbers.residues import centred, powers_of_psi

MODES = ("full", "shared", "half", "computed")
NOT_GEOMETRIC = "in this order, a twiddle is no fixed multiple of the one before"


class Source(ABC):
    def __init__(self, sweep: Sweep, code: Builder, ring: Ring) -> None:
        self.sweep, self.code, self.ring = sweep, code, ring
        self.tables: list[Table] = []

    def meanings(self, column: Column) -> NDArray[np.object_]:
        return column_meanings(self.ring, self.sweep, column)

    def constant(self, column: Column) -> Const:
        """For a column of one value."""
        return self.code.const(int(column.values), "twiddle", self.meanings(column)[0])

    @abstractmethod
    def fetch(self, column: Column) -> Item:
        """Called for each column in order."""

    @abstractmethod
    @contextmanager
    def loop(self, block: Block, advance: dict[Value, int]) -> Iterator[None]:
        """Write the block's loop around what is written inside."""


class FullTable(Source):
    """Every constant ready for use, laid out in order of use, behind one pointer."""

    def __init__(self, sweep: Sweep, top: Block, code: Builder, ring: Ring, name: str) -> None:
        super().__init__(sweep, code, ring)
        vectors = [c for c in top.fetched() if c.parameter.encoding.vector_load]
        self.fixed = {c for c in top.fetched() if not sweep.varies_with(c.parameter)} - {*vectors}
        entries = self._in_order(top, (), lambda c: sweep.entries(c.parameter, c.values))
        self.kind = _narrowest(entries)
        self.entry_bytes = 4 if self.kind == "32" else 2
        for encoding, factors in (column.parameter for column in vectors):
            size = code.machine.memory[f"load_{encoding.vector_load}"].size
            self.entry_bytes = size // len(factors)
        self.offset = 0
        if entries.size:
            self.tables = [
                Table(
                    name,
                    self.entry_bytes,
                    tuple(entries.tolist()),
                    "twiddles, in order of use",
                    lambda: self._in_order(top, (), self.meanings).tolist(),
                )
            ]
            self.pointer = code.pointer(Const(name, "twiddles"), "twiddles", "twiddles")

    def _in_order(
        self, block: Block, shape: tuple[int, ...], entries: Callable[[Column], NDArray[Any]]
    ) -> NDArray[Any]:
        """One turn's entries along the last axis, for every turn along the others."""
        pieces = [np.zeros((*shape, 0), dtype=np.int64)]
        for part in block.parts:
            if isinstance(part, Block):
                inner = self._in_order(part, (*shape, part.turns), entries)
                pieces.append(inner.reshape(*shape, -1))
            else:
                columns = part.fresh if isinstance(part, Use) else [part]
                pieces += [entries(column) for column in columns if column not in self.fixed]
        return np.concatenate(pieces, axis=-1)

    def _bytes_per_turn(self, block: Block) -> int:
        total = 0
        for part in block.parts:
            if isinstance(part, Block):
                total += part.turns * self._bytes_per_turn(part)
            else:
                total += sum(map(self._bytes, part.fresh if isinstance(part, Use) else [part]))
        return total

    def _bytes(self, column: Column) -> int:
        encoding, factors = column.parameter
        return self.entry_bytes * (len(factors) if encoding.vector_load else 1)

    def fetch(self, column: Column) -> Item:
        if column in self.fixed:
            return self.constant(column)
        at, self.offset = self.offset, self.offset + self._bytes(column)
        if kind := column.parameter.encoding.vector_load:
            vectors = Builder(self.code.machine, VECTOR)
            vectors.nodes = self.code.nodes
            return vectors.load(self.pointer, at, kind, "twiddles")
        return self.code.load(self.pointer, at, self.kind, "twiddle")

    @contextmanager
    def loop(self, block: Block, advance: dict[Value, int]) -> Iterator[None]:
        start, stride = self.offset, self._bytes_per_turn(block)
        with self.code.loop(block.turns, {**advance, self.pointer: stride} if stride else advance):
            yield
        self.offset = start + block.turns * stride


def _narrowest(entries: Numbers) -> str:
    low, high = int(entries.min(initial=0)), int(entries.max(initial=0))
    if low >= 0 and high < 1 << 16:
        return "u16"
    return "s16" if low >= -(1 << 15) and high < 1 << 15 else "32"


class Derived(Source):
    """Each twiddle is a geometric sequence, so a loop carries it: as a residue, or as an address.

    With a `spacing`, the address runs through a table of every spacing-th power of psi, which all
    kernels share. A twiddle that is a multiple of an entry takes one more product.
    """

    def __init__(self, sweep: Sweep, code: Builder, ring: Ring, unit: str, spacing: int) -> None:
        super().__init__(sweep, code, ring)
        self.unit, self.spacing = unit, spacing
        self.scope = Scope(code, ring.q)
        self.scope.spell = partial(spelt, ring)
        self.powers, self.exponents = powers_of_psi(ring), exponents_of_psi(ring)
        self.entry_bytes = 2 if ring.q < 1 << 15 else 4
        self.state: dict[Column, Item] = {}
        self.steps: dict[Column, list[int]] = {}  # per loop: a ratio, or a distance in the table
        self.leftover: dict[Column, int] = {}  # for columns in the table: what to multiply by
        self.depth = 0

    def _start(self, column: Column) -> None:
        q, derivation = self.ring.q, _derivation(column)
        residues, ratios = _residues(self.sweep, column), _ratios(self.sweep, column)
        assert ratios is not None, "the loops were chosen for it"
        first = int(residues.flat[0])
        walk = self._walk(first, ratios, residues.shape) if self.spacing else None
        if walk is None:
            z = centred(np.array(first * derivation.factor), q)
            scale = scale_of(self.ring, self.sweep, column.parameter.factors[0])
            meaning = plain_number(f"{derivation.factor} * {spelt(self.ring, first, scale)}")
            self.state[column] = self.code.const(int(z), "twiddle", meaning)
            self.steps[column] = ratios
            return
        start, steps = walk
        name = f"{self.unit}_{'even_' * (self.spacing == 2)}powers_{derivation.factor}"
        half_turn = self.powers[: len(self.powers) // 2 + 1 : self.spacing]
        entries = tuple(centred(half_turn * derivation.factor, q).tolist())
        purpose = f"psi^({self.spacing}i) * {derivation.factor} mod q"
        meanings = partial(self._meanings_of_powers, derivation.factor, len(entries))
        self.tables = [*{*self.tables, Table(name, self.entry_bytes, entries, purpose, meanings)}]
        self.tables.sort(key=lambda table: table.name)
        self.state[column] = Const(
            f"({name} + {start // self.spacing * self.entry_bytes})", "powers"
        )
        self.steps[column] = [step // self.spacing * self.entry_bytes for step in steps]
        self.leftover[column] = first * int(self.powers[-start]) % q

    def _meanings_of_powers(self, factor: int, count: int) -> list[Meaning]:
        return [plain_number(f"{factor} * psi^{self.spacing * i}") for i in range(count)]

    def _walk(
        self, first: int, ratios: list[int], shape: tuple[int, ...]
    ) -> tuple[int, list[int]] | None:
        """The first exponent and its steps, if the walk can stay within the table's half turn."""
        half = len(self.powers) // 2
        steps = [(self.exponents[ratio] + half) % (2 * half) - half for ratio in ratios]
        travels = [step * (turns - 1) for step, turns in zip(steps, shape, strict=True)]
        lowest = -sum(travel for travel in travels if travel < 0)
        starts = range(lowest, half + 1 - sum(t for t in travels if t > 0), self.spacing)
        if not starts or any(step % self.spacing for step in steps):
            return None
        exact = [self.exponents.get(value) for value in (first, self.ring.q - first)]
        return next((e for e in exact if e is not None and e in starts), starts[0]), steps

    def _times(self, column: Column, z: Item, factor: int) -> Item:
        if factor == 1:
            return z
        if factor == self.ring.q - 1:
            return self.code.op("neg", z)
        return _derivation(column).multiplier.multiply(self.scope, [(z, Factor((), factor))])

    def fetch(self, column: Column) -> Item:
        if column.values.ndim == 0:
            return self.constant(column)
        z, derivation = self.state[column], _derivation(column)
        with self.code.about("twiddle"):
            if column in self.leftover:
                assert isinstance(z, Value)
                z = self.code.load(z, 0, "s16" if self.entry_bytes == 2 else "32", "twiddle")
                z = self._times(column, z, self.leftover[column])
            if derivation.times != 1:
                z = self.code.op("mul", z, self.code.const(derivation.times, "qinv"))
        return z

    @contextmanager
    def loop(self, block: Block, advance: dict[Value, int]) -> Iterator[None]:
        columns = block.fetched()
        for column in columns:
            if column not in self.state:
                self._start(column)
        depth, before = self.depth, {column: self.state[column] for column in columns}
        moving = [
            column
            for column in columns
            if self.steps[column][depth] != (0 if column in self.leftover else 1)
        ]
        with self.code.loop(block.turns, advance, [before[column] for column in moving]) as turn:
            self.state.update(zip(moving, turn.state, strict=True))
            self.depth += 1
            yield
            self.depth -= 1
            with self.code.about("twiddle"):
                turn.state = [self._next(column, self.steps[column][depth]) for column in moving]
        self.state.update(before)

    def _next(self, column: Column, step: int) -> Value:
        state = self.state[column]
        moved = self.code.add(state, step) if column in self.leftover else None
        following = moved or self._times(column, state, step)
        assert isinstance(following, Value)
        return following


def is_derivable(sweep: Sweep) -> bool:
    """Whether loops exist along which every twiddle can be made from the one before."""
    parameters = (p for template in sweep.templates for p in template.parameters.values())
    if not all(parameter.encoding.derivation for parameter in parameters):
        return False
    return any(is_geometric(sweep, hoist(sweep, fold(sweep, order))) for order in bit_orders(sweep))


def is_geometric(sweep: Sweep, top: Block) -> bool:
    return all(_ratios(sweep, column) is not None for column in top.fetched())


def _derivation(column: Column) -> Derivation:
    derivation = column.parameter.encoding.derivation
    assert derivation, "the idiom was chosen for it"
    return derivation


def _residues(sweep: Sweep, column: Column) -> Numbers:
    return np.asarray(sweep.residues(column.parameter.factors[0])[column.positions])


def _ratios(sweep: Sweep, column: Column) -> list[int] | None:
    """The factor from one turn to the next in each loop, if it is always the same."""
    residues, q, ratios = _residues(sweep, column), sweep.q, []
    for axis in range(residues.ndim):
        along = np.moveaxis(residues, axis, 0)
        ratio = int(along[1].flat[0]) * pow(int(along[0].flat[0]), -1, q) % q
        if (along[:-1] * ratio % q != along[1:]).any():
            return None
        ratios.append(ratio)
    return ratios

"""The catalogue of reducers. Of the ways that they offer, the cheapest that fits is taken."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from nttforge.idioms.products.fractions import Fractions
from nttforge.idioms.products.ways import SumReducer, Way
from nttforge.idioms.scalar.montgomery import SignedMontgomery
from nttforge.idioms.scalar.scalar import Scalar
from nttforge.idioms.scope import Factor, Scope
from nttforge.ir.builder import Builder
from nttforge.ir.cost import rough_cycles
from nttforge.ir.machine import Machine
from nttforge.ir.nodes import Item, Value, constants_in, ops_in
from nttforge.ir.operations import EXTRACT_BITS, EXTRACT_BITS_UNSIGNED
from nttforge.numbers.interval import INT16, INT32, Interval, signed

_CONSTANT_CYCLES = 0.2  # what the register that holds one is worth, at each use


def foldable_bits(q: int) -> int:
    """The largest k with q = 1 mod 2^k: dividing by 2^k mod q then takes one product."""
    return ((q - 1) & (1 - q)).bit_length() - 1


def low_bits(code: Builder, value: Item, bits: int, is_signed: bool) -> Value:
    extract = EXTRACT_BITS if is_signed else EXTRACT_BITS_UNSIGNED
    if code.machine.has(extract):
        return code.op(extract, value, 0, bits)
    spare = code.machine.word_bits - bits
    return code.op("asr" if is_signed else "lsr", code.op("lsl", value, spare), spare)


class Montgomery(SumReducer):
    """x / 2^16, for q < 2^15. The DSP extension can use it where it falls, in the top half."""

    @property
    def scales(self) -> tuple[int, ...]:
        available = SignedMontgomery(self.machine, self.q).is_available()
        return (pow(2, -16, self.q),) if available else ()

    def ways(self, x: Interval, factor: Factor, target: Interval) -> Iterator[Way]:
        montgomery = SignedMontgomery(self.machine, self.q)
        if factor != Factor((), *self.scales) or not x.within(montgomery.reducible):
            return
        gives = montgomery.reduced(x)
        if self.machine.has("smlabt") and gives.within(INT16 & target):
            yield Way(gives, self._into_top_half, in_top_half=True)
        yield Way(gives, montgomery.reduce)

    def _into_top_half(self, scope: Scope, x: Item) -> Item:
        code = scope.code
        both = code.const(pow(self.q, -1, 65536) - (self.q << 16), "modulus")
        return code.op("smlabt", code.op("smulbb", x, both), both, x)


class ExactDivision(SumReducer):
    """x / 2^k, where q = 1 mod 2^k: Montgomery's reduction, with no product for the quotient."""

    @property
    def scales(self) -> tuple[int, ...]:
        return (pow(2, -foldable_bits(self.q), self.q),)

    def ways(self, x: Interval, factor: Factor, target: Interval) -> Iterator[Way]:
        for bits in range(1, foldable_bits(self.q) + 1):
            cleared = x - signed(bits).scaled(self.q)
            suits = factor == Factor((), pow(2, -bits, self.q))
            if suits and cleared.within(signed(self.machine.word_bits)):
                yield self._way(cleared, bits)

    def _way(self, cleared: Interval, bits: int) -> Way:
        def emit(scope: Scope, x: Item) -> Item:
            code = scope.code
            low = low_bits(code, x, bits, is_signed=True)
            return code.op("asr", code.multiply_subtract(low, scope.modulus(), x), bits)

        return Way(Interval.of_quotient(cleared.low, cleared.high, 1 << bits), emit)


class Steps(SumReducer):
    """What transforms reduce with: Barrett's quotients, sign masks, and one idiom's product."""

    def __init__(self, idiom: Scalar) -> None:
        super().__init__(idiom.multiplier.machine, idiom.q)
        self.search = idiom.reducer

    @property
    def scales(self) -> tuple[int, ...]:
        return (1,)

    def ways(self, x: Interval, factor: Factor, target: Interval) -> Iterator[Way]:
        if factor.slots:
            return
        nearer = Interval.around_zero(2 * self.q)
        if plan := self.search.plan(x, target, factor.number):
            yield Way(plan.gives, plan.emit)
        elif not x.within(nearer) and (first := self.search.plan(x, nearer)):
            # It is too far for one search.
            halfway = _biased(Way(first.gives, first.emit), first.bias)
            yield from (_then(halfway, way) for way in self.ways(halfway.gives, factor, target))


Catalogue = tuple[type[SumReducer], ...]  # beside the Steps of each idiom
CATALOGUE: Catalogue = (Montgomery, ExactDivision, Fractions)
FEW_CONSTANTS: Catalogue = (Montgomery, ExactDivision)  # the smallest code may be among these


class Reducers:
    """`cycles_per_byte` is for one use, so a loop's rate is divided by its turns."""

    def __init__(self, idiom: Scalar, cycles_per_byte: float, catalogue: Catalogue) -> None:
        self.idiom, self.steps = idiom, Steps(idiom)
        self.prices = _Prices(self.steps.machine, idiom.q, cycles_per_byte)
        self.catalogue = catalogue
        offered = (self.steps, *_available(catalogue, self.prices))
        self.scales = tuple(dict.fromkeys(s for reducer in offered for s in reducer.scales))

    def cheapest(self, x: Interval, factor: Factor, target: Interval) -> Way | None:
        """To multiply by `factor` mod q, and end within `target`."""
        q = self.prices.q
        factor = factor._replace(number=factor.number % q)
        best = _best_of(self.catalogue, self.prices, x, factor, target)
        stepwise = factor.number in (1, pow(2, -16, q))  # the steps have Montgomery's too
        if best and not stepwise and x.width > self.idiom.accepts.width:
            return best  # steps would need a reduction and a product, and long to find them
        ways = [*_within(self.steps.ways(x, factor, target), target, q), *([best] if best else [])]
        return min(ways, key=self.prices.rank, default=None)


def cheapest_fraction(machine: Machine, q: int, x: Interval, factor: int, target: Interval) -> Way:
    """For code that has no idiom. Needs a 32-bit machine, x within a word, and q < 2^14."""
    way = _best_of((Fractions,), _Prices(machine, q, 0), x, Factor((), factor), target)
    assert way
    return way


class _Prices(NamedTuple):
    machine: Machine
    q: int
    cycles_per_byte: float

    def rank(self, way: Way) -> tuple[float, int]:
        """Of two that cost the same, the narrower wins."""
        machine, register = self.machine, self.machine.arguments[0]
        scope = Scope(Builder(machine), self.q)
        way.emit(scope, Value())
        nodes = scope.code.nodes
        constants = {*constants_in(nodes)} - {scope.modulus()}
        cycles = rough_cycles(nodes, machine) + _CONSTANT_CYCLES * len(constants)
        loads = (line for each in constants for line in machine.materialise(register, each))
        size = sum(machine.forms[op.name][0].size for op in ops_in(nodes))
        size += sum(line.form.size for line in loads)
        return cycles + self.cycles_per_byte * size, way.gives.width


def _available(catalogue: Catalogue, prices: _Prices) -> list[SumReducer]:
    return [reducer for kind in catalogue if (reducer := kind(prices.machine, prices.q)).scales]


@lru_cache(maxsize=1024)  # every idiom asks the same
def _best_of(
    catalogue: Catalogue, prices: _Prices, x: Interval, factor: Factor, target: Interval
) -> Way | None:
    starts = [Way(x, lambda scope, value: value)]
    if not x.within(INT32) and (bias := x.bias_into(INT32, prices.q)):
        starts.append(_biased(starts[0], bias))
    ways = (
        _then(start, way)
        for start, reducer in product(starts, _available(catalogue, prices))
        for way in reducer.ways(start.gives, factor, target)
    )
    return min(_within(ways, target, prices.q), key=prices.rank, default=None)


def _within(ways: Iterable[Way], target: Interval, q: int) -> Iterator[Way]:
    for way in ways:
        if way.gives.within(target):
            yield way
        elif (bias := way.gives.bias_into(target, q)) is not None:
            yield _biased(way, bias)


def _biased(way: Way, bias: int) -> Way:
    if not bias:
        return way
    return Way(way.gives.shifted(bias), lambda s, x: s.code.add(way.emit(s, x), bias, "bias"))


def _then(first: Way, second: Way) -> Way:
    return second._replace(emit=lambda scope, x: second.emit(scope, first.emit(scope, x)))

"""Stand-alone reductions of a whole register, and the search for the cheapest sequence of them."""

import heapq
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import NamedTuple

from nttforge.idioms.multiplier import Multiplier
from nttforge.idioms.scalar.montgomery import SignedMontgomery
from nttforge.idioms.scalar.word16 import subtract_if_possible, subtract_unless_negative
from nttforge.idioms.scope import Factor, Scope
from nttforge.ir.builder import Builder
from nttforge.ir.cost import rough_cycles
from nttforge.ir.machine import Machine
from nttforge.ir.nodes import Item, Value
from nttforge.numbers.interval import INT16, INT32, UINT32, Interval, signed, unsigned

_MOST_STEPS = 8
_MOST_EXPANSIONS = 120


class Step(NamedTuple):
    kind: tuple[object, ...]  # steps of one kind cost the same
    gives: Interval
    emit: Callable[[Scope, Item], Item]
    factor: int = 1  # what the residue is multiplied by


class Reduction(NamedTuple):
    steps: tuple[Step, ...]
    gives: Interval  # before `bias`
    bias: int  # a multiple of q, still to be added
    cycles: float

    def emit(self, scope: Scope, x: Item) -> Item:
        for step in self.steps:
            x = step.emit(scope, x)
        return x


class ReductionSearch(ABC):
    def __init__(self, machine: Machine, q: int, centre: int = 0) -> None:
        self.machine, self.q, self.centre = machine, q, centre
        self._plans: dict[tuple[Interval, Interval, int], Reduction | None] = {}
        self._cycles: dict[tuple[object, ...], float] = {}

    def plan(self, given: Interval, target: Interval, factor: int = 1) -> Reduction | None:
        """The cheapest way to multiply by `factor` mod q and end within `target`."""
        key = given, target, factor % self.q
        if key not in self._plans:
            hopeless = target.width < min(self.q - 1, given.width)
            # The cheap steps are many. If they crowd out a long way, take any way at all.
            searches = (self._search(*key, thrift) for thrift in (1, 0) if not hopeless)
            self._plans[key] = next(filter(None, searches), None)
        return self._plans[key]

    def _search(
        self, given: Interval, target: Interval, factor: int, thrift: int
    ) -> Reduction | None:
        """Cheapest first; or with no `thrift`, narrowest first."""
        q, order = self.q, count()
        queue: list[tuple[tuple[float, ...], float, Interval, int, tuple[Step, ...]]]
        queue = [((), 0, given, factor, ())]
        seen: set[tuple[Interval, int]] = set()
        best: Reduction | None = None
        while queue and len(seen) < _MOST_EXPANSIONS:
            _, cycles, bound, owed, steps = heapq.heappop(queue)
            if best and (cycles >= best.cycles or not thrift):
                break
            if (bound, owed) in seen:
                continue
            seen.add((bound, owed))
            bias = 0 if bound.within(target) else bound.bias_into(target, q, self.centre)
            if owed == 1 and bias is not None:
                if best is None or cycles + bool(bias) < best.cycles:
                    best = Reduction(steps, bound, bias, cycles + bool(bias))
            elif len(steps) < _MOST_STEPS:
                for step in self.steps(bound, target, owed, steps):
                    left = owed * pow(step.factor, -1, q) % q if owed != step.factor else 1
                    spent = cycles + self._cost(step)
                    rank = (spent * thrift, left != 1, step.gives.width, spent, next(order))
                    heapq.heappush(queue, (rank, spent, step.gives, left, (*steps, step)))
        return best

    def _cost(self, step: Step) -> float:
        if step.kind not in self._cycles:
            scope = Scope(Builder(self.machine), self.q)
            step.emit(scope, Value())
            self._cycles[step.kind] = rough_cycles(scope.code.nodes, self.machine)
        return self._cycles[step.kind]

    @abstractmethod
    def steps(
        self, x: Interval, target: Interval, owed: int, taken: tuple[Step, ...]
    ) -> Iterator[Step]:
        """What can follow `taken`, on a value in `x` that is still to be multiplied by `owed`."""


class Reducer(ReductionSearch):
    def __init__(self, multiplier: Multiplier) -> None:
        super().__init__(multiplier.machine, multiplier.q, multiplier.centre)
        self.multiplier = multiplier
        self.bits = self.machine.word_bits
        self.signed, self.unsigned = signed(self.bits), unsigned(self.bits)
        self._useful: dict[Interval, list[Step]] = {}

    def steps(
        self, x: Interval, target: Interval, owed: int, taken: tuple[Step, ...]
    ) -> Iterator[Step]:
        q, multiplier = self.q, self.multiplier
        if not taken or taken[-1].kind != ("bias",):
            below_target = Interval(target.low - q * _MOST_STEPS, target.high)
            windows = self.signed, self.unsigned, multiplier.accepts
            biases = [x.bias_into(window, q) for window in windows]
            biases.append(x.bias_into(below_target, q, target.high))
            yield from (_bias(x, bias) for bias in dict.fromkeys(biases) if bias)
        if x.within(multiplier.accepts):
            yield from self._products(x, owed)
        if x.within(self.signed) or x.within(self.unsigned):
            yield from self._useful_quotients(x)
            yield from _halvings(x, q) if self.machine.has("below", "sub_below") else ()
        straddles = target.low - 2 * q <= x.low < target.low <= x.high < target.low + 2 * q
        if straddles and (x | x.shifted(-target.low)).within(self.signed):
            yield _lift(x, target.low, q)
        montgomery = SignedMontgomery(self.machine, q)
        if not taken and montgomery.is_available() and x.within(montgomery.reducible):
            yield Step(("montgomery",), montgomery.reduced(x), montgomery.reduce, pow(2, -16, q))

    def _products(self, x: Interval, factor: int) -> Iterator[Step]:
        multiplier, w = self.multiplier, Factor((), factor)

        def canonical(scope: Scope, value: Item) -> Item:
            return multiplier.canonical(scope, value, w) or value

        def centred(scope: Scope, value: Item) -> Item:
            return multiplier.multiply(scope, [(value, w)])

        yield Step(("product", factor == 1), multiplier.gives(x), centred, factor)
        if multiplier.gives_canonical:
            yield Step(("canonical",), Interval(0, self.q - 1), canonical, factor)

    def _useful_quotients(self, x: Interval) -> list[Step]:
        if x not in self._useful:
            steps = [] if x.width < self.q else self._quotients(x)
            # Far from the goal, only a long stride is worth following up.
            widest = max(min(x.width * 7 // 8, 4 * self.q), x.width // 16, self.q - 1)
            self._useful[x] = [step for step in steps if step.gives.width <= widest]
        return self._useful[x]

    def _quotients(self, x: Interval) -> Iterator[Step]:
        """Barrett reductions: subtract q times an estimate of x/q."""
        q = self.q
        if x.within(INT32) and self.machine.has("smmulr"):
            yield _high_quotient(x, q, ((1 << 32) + q // 2) // q, rounded=True)
            yield _high_quotient(x, q, -(-(1 << 32) // q), rounded=False)
        for shift in (q.bit_length(), q.bit_length() - 1):
            yield _shifted_quotient(x, q, 0, 1, shift)
        room = (self.signed if x.low < 0 else self.unsigned).high
        excess = x.magnitude.bit_length() + q.bit_length() - self.bits
        for dropped in {0, max(excess // 2 + self.bits // 4, 0)}:
            largest = room // ((x.magnitude >> dropped) + 1)
            shift = min((largest * q).bit_length() - 1 - dropped, self.bits - 1)
            for estimate in ((1 << shift + dropped) // q + up for up in (0, 1) if shift > 0):
                if 1 < estimate <= largest:
                    yield _shifted_quotient(x, q, dropped, estimate, shift)


def _bias(x: Interval, amount: int) -> Step:
    return Step(("bias",), x.shifted(amount), lambda scope, v: scope.code.add(v, amount, "bias"))


def _lift(x: Interval, floor: int, q: int) -> Step:
    """Add q to what lies below `floor`, by a sign mask."""

    def emit(scope: Scope, value: Item) -> Item:
        code = scope.code
        below = code.add(value, -floor, "floor") if floor else value
        mask = code.shifted("and", scope.modulus(), below, "asr", code.machine.word_bits - 1)
        return code.op("add", value, mask)

    gives = Interval(min(x.low + q, floor), max(x.high, floor - 1 + q))
    return Step(("lift", floor == 0), gives, emit)


def _halvings(x: Interval, q: int) -> Iterator[Step]:
    """Move the upper part of the range onto the lower. It beats a slow multiplier."""
    half = (x.high + 1 if x.low >= 0 else x.width + 1) // 2
    for amount in dict.fromkeys((half // q * q, -(-half // q) * q)):
        cut = amount if x.low >= 0 else 0
        subtract = subtract_if_possible if x.low >= 0 else subtract_unless_negative
        if 0 < amount <= INT16.high and x.low < cut <= x.high:
            gives = Interval(x.low, cut - 1) | Interval(cut, x.high).shifted(-amount)
            yield Step((subtract,), gives, partial(subtract, amount=amount))


def _high_quotient(x: Interval, q: int, estimate: int, rounded: bool) -> Step:
    def emit(scope: Scope, value: Item) -> Item:
        code = scope.code
        quotient = code.op("smmulr" if rounded else "smmul", value, code.const(estimate, "barrett"))
        return code.multiply_subtract(quotient, scope.modulus(), value)

    scaled = x.scaled((1 << 32) - q * estimate) + (INT32 if rounded else UINT32).scaled(q)
    return Step(("high",), Interval.of_quotient(scaled.low, scaled.high, 1 << 32), emit)


def _shifted_quotient(x: Interval, q: int, dropped: int, estimate: int, shift: int) -> Step:
    """The quotient is ((x >> dropped) * estimate) >> shift."""
    right = "asr" if x.low < 0 else "lsr"

    def emit(scope: Scope, value: Item) -> Item:
        code = scope.code
        quotient = code.op(right, value, dropped) if dropped else value
        if estimate != 1:
            quotient = code.op("mul", quotient, code.const(estimate, "barrett"))
        return code.multiply_subtract(code.op(right, quotient, shift), scope.modulus(), value)

    whole = 1 << shift + dropped
    lost = Interval(0, estimate * ((1 << dropped) - 1) + ((1 << shift) - 1 << dropped))
    scaled = x.scaled(whole - q * estimate) + lost.scaled(q)
    kind = ("shifted", dropped > 0, estimate != 1)
    return Step(kind, Interval.of_quotient(scaled.low, scaled.high, whole), emit)

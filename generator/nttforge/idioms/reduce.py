"""Stand-alone reductions of a whole register, and the search for the cheapest sequence of them."""

import heapq
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import NamedTuple

from nttforge.idioms.limits import LIMITS
from nttforge.idioms.multiplier import Multiplier
from nttforge.idioms.scalar.montgomery import SignedMontgomery
from nttforge.idioms.scalar.word16 import subtract_if_possible, subtract_unless_negative
from nttforge.idioms.scope import Factor, Scope
from nttforge.ir.builder import Builder
from nttforge.ir.cost import rough_cycles
from nttforge.ir.machine import Machine
from nttforge.ir.nodes import Item, Value
from nttforge.ir.operations import MUL_HIGH, MUL_HIGH_ROUNDED
from nttforge.numbers.interval import INT16, INT32, UINT32, Interval, signed, unsigned


class ReductionStep(NamedTuple):
    kind: tuple[object, ...]  # steps of one kind cost the same
    gives: Interval
    emit: Callable[[Scope, Item], Item]
    factor: int = 1  # what the residue is multiplied by


class Reduction(NamedTuple):
    steps: tuple[ReductionStep, ...]
    gives: Interval  # before `bias`
    bias: int  # a multiple of q, still to be added
    cycles: float

    def emit(self, scope: Scope, x: Item) -> Item:
        for step in self.steps:
            x = step.emit(scope, x)
        return x


class _State(NamedTuple):
    """Part of a reduction. States leave the queue in the order of their ranks."""

    rank: tuple[float, ...]
    cycles: float
    range: Interval
    lacks: int  # what the residue is still to be multiplied by
    steps: tuple[ReductionStep, ...]


class ReductionSearch(ABC):
    def __init__(self, machine: Machine, q: int, centre: int = 0) -> None:
        self.machine, self.q, self.centre = machine, q, centre
        self._plans: dict[tuple[Interval, Interval, int], Reduction | None] = {}
        self._cycles: dict[tuple[object, ...], float] = {}

    def plan(self, given: Interval, target: Interval, factor: int = 1) -> Reduction | None:
        """The cheapest way to multiply by `factor` mod q and end within `target`."""
        key = given, target, factor % self.q
        if key not in self._plans:
            self._plans[key] = self._find(*key)
        return self._plans[key]

    def _find(self, given: Interval, target: Interval, factor: int) -> Reduction | None:
        if target.width < min(self.q - 1, given.width):
            return None
        # Cheap steps are many, and can use up the search before it reaches a long reduction.
        cheapest = self._search(given, target, factor, greedy=False)
        return cheapest or self._search(given, target, factor, greedy=True)

    def _search(
        self, given: Interval, target: Interval, factor: int, greedy: bool
    ) -> Reduction | None:
        """Cheapest first. If `greedy`, narrowest first, and the first reduction found will do."""
        q, order = self.q, count()
        queue = [_State((), 0, given, factor, ())]
        seen: set[tuple[Interval, int]] = set()
        best: Reduction | None = None
        while queue and len(seen) < LIMITS.reduction_states:
            _, cycles, bound, lacks, steps = heapq.heappop(queue)
            if best and (greedy or cycles >= best.cycles):
                break
            if (bound, lacks) in seen:
                continue
            seen.add((bound, lacks))
            bias = 0 if bound.within(target) else bound.bias_into(target, q, self.centre)
            if lacks == 1 and bias is not None:
                total = cycles + 1 if bias else cycles
                if best is None or total < best.cycles:
                    best = Reduction(steps, bound, bias, total)
            elif len(steps) < LIMITS.reduction_steps:
                for step in self.steps(bound, target, lacks, steps):
                    left = 1 if lacks == step.factor else lacks * pow(step.factor, -1, q) % q
                    spent = cycles + self._cost(step)
                    rank = (0 if greedy else spent, left != 1, step.gives.width, spent, next(order))
                    heapq.heappush(queue, _State(rank, spent, step.gives, left, (*steps, step)))
        return best

    def _cost(self, step: ReductionStep) -> float:
        if step.kind not in self._cycles:
            scope = Scope(Builder(self.machine), self.q)
            step.emit(scope, Value())
            self._cycles[step.kind] = rough_cycles(scope.code.nodes, self.machine)
        return self._cycles[step.kind]

    @abstractmethod
    def steps(
        self, x: Interval, target: Interval, lacks: int, taken: tuple[ReductionStep, ...]
    ) -> Iterator[ReductionStep]:
        """What can follow `taken`, on a value in `x` that is still to be multiplied by `lacks`."""


class Reducer(ReductionSearch):
    def __init__(self, multiplier: Multiplier) -> None:
        super().__init__(multiplier.machine, multiplier.q, multiplier.centre)
        self.multiplier = multiplier
        self.bits = self.machine.word_bits
        self.signed, self.unsigned = signed(self.bits), unsigned(self.bits)
        self._useful: dict[Interval, list[ReductionStep]] = {}

    def steps(
        self, x: Interval, target: Interval, lacks: int, taken: tuple[ReductionStep, ...]
    ) -> Iterator[ReductionStep]:
        q, multiplier = self.q, self.multiplier
        if not taken or taken[-1].kind != ("bias",):
            below_target = Interval(target.low - q * LIMITS.reduction_steps, target.high)
            windows = self.signed, self.unsigned, multiplier.accepts
            biases = [x.bias_into(window, q) for window in windows]
            biases.append(x.bias_into(below_target, q, target.high))
            yield from (_bias(x, bias) for bias in dict.fromkeys(biases) if bias)
        if x.within(multiplier.accepts):
            yield from self._products(x, lacks)
        if x.within(self.signed) or x.within(self.unsigned):
            yield from self._useful_quotients(x)
            if self.machine.has("below", "sub_below"):
                yield from _halvings(x, q)
        from_floor = x.shifted(-target.low)
        if is_near_zero(from_floor, q) and (x | from_floor).within(self.signed):
            yield _lift(x, target.low, q)
        montgomery = SignedMontgomery(self.machine, q)
        if not taken and montgomery.is_available() and x.within(montgomery.reducible):
            yield ReductionStep(
                ("montgomery",), montgomery.reduced(x), montgomery.reduce, pow(2, -16, q)
            )

    def _products(self, x: Interval, factor: int) -> Iterator[ReductionStep]:
        multiplier, w = self.multiplier, Factor((), factor)

        def canonical(scope: Scope, value: Item) -> Item:
            return multiplier.canonical(scope, value, w) or value

        def centred(scope: Scope, value: Item) -> Item:
            return multiplier.multiply(scope, [(value, w)])

        yield ReductionStep(("product", factor == 1), multiplier.gives(x), centred, factor)
        if multiplier.gives_canonical:
            yield ReductionStep(("canonical",), Interval(0, self.q - 1), canonical, factor)

    def _useful_quotients(self, x: Interval) -> list[ReductionStep]:
        if x not in self._useful:
            steps = [] if x.width < self.q else self._quotients(x)
            # Far from the goal, only a step that narrows much is worth following up.
            widest = max(min(x.width * 7 // 8, 4 * self.q), x.width // 16, self.q - 1)
            self._useful[x] = [step for step in steps if step.gives.width <= widest]
        return self._useful[x]

    def _quotients(self, x: Interval) -> Iterator[ReductionStep]:
        """Barrett reductions: subtract q times an estimate of x/q."""
        q = self.q
        if x.within(INT32) and self.machine.has(MUL_HIGH_ROUNDED):
            yield _high_quotient(x, q, ((1 << 32) + q // 2) // q, rounded=True)
            yield _high_quotient(x, q, -(-(1 << 32) // q), rounded=False)
        for shift in (q.bit_length(), q.bit_length() - 1):
            yield _shifted_quotient(x, q, 0, 1, shift)
        room = (self.signed if x.low < 0 else self.unsigned).high
        excess = x.magnitude.bit_length() + q.bit_length() - self.bits
        for dropped in {0, max(excess // 2 + self.bits // 4, 0)}:
            largest = room // ((x.magnitude >> dropped) + 1)
            shift = min((largest * q).bit_length() - 1 - dropped, self.bits - 1)
            if shift <= 0:
                continue
            rounded_down = (1 << shift + dropped) // q
            for estimate in (rounded_down, rounded_down + 1):
                if 1 < estimate <= largest:
                    yield _shifted_quotient(x, q, dropped, estimate, shift)


def is_near_zero(x: Interval, q: int) -> bool:
    """Whether it has both signs, and is narrow enough to gain from adding q to what is negative."""
    return x.low < 0 <= x.high and x.within(Interval(-2 * q, 2 * q - 1))


def _bias(x: Interval, amount: int) -> ReductionStep:
    return ReductionStep(
        ("bias",), x.shifted(amount), lambda scope, v: scope.code.add(v, amount, "bias")
    )


def _lift(x: Interval, floor: int, q: int) -> ReductionStep:
    """Add q to what lies below `floor`, by a sign mask."""

    def emit(scope: Scope, value: Item) -> Item:
        code = scope.code
        below = code.add(value, -floor, "floor") if floor else value
        mask = code.shifted("and", scope.modulus(), below, "asr", code.machine.word_bits - 1)
        return code.op("add", value, mask)

    gives = Interval(min(x.low + q, floor), max(x.high, floor - 1 + q))
    return ReductionStep(("lift", floor == 0), gives, emit)


def _halvings(x: Interval, q: int) -> Iterator[ReductionStep]:
    """Move the upper part of the range onto the lower. It beats a slow multiplier."""
    is_signed = x.low < 0
    half = (x.width + 1 if is_signed else x.high + 1) // 2
    subtract = subtract_unless_negative if is_signed else subtract_if_possible
    for amount in dict.fromkeys((half // q * q, -(-half // q) * q)):
        cut = 0 if is_signed else amount
        if 0 < amount <= INT16.high and x.low < cut <= x.high:
            gives = Interval(x.low, cut - 1) | Interval(cut, x.high).shifted(-amount)
            yield ReductionStep((subtract,), gives, partial(subtract, amount=amount))


def _high_quotient(x: Interval, q: int, estimate: int, rounded: bool) -> ReductionStep:
    def emit(scope: Scope, value: Item) -> Item:
        code = scope.code
        quotient = code.op(
            MUL_HIGH_ROUNDED if rounded else MUL_HIGH, value, code.const(estimate, "barrett")
        )
        return code.multiply_subtract(quotient, scope.modulus(), value)

    scaled = x.scaled((1 << 32) - q * estimate) + (INT32 if rounded else UINT32).scaled(q)
    return ReductionStep(("high",), Interval.of_quotient(scaled.low, scaled.high, 1 << 32), emit)


def _shifted_quotient(
    x: Interval, q: int, dropped: int, estimate: int, shift: int
) -> ReductionStep:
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
    return ReductionStep(kind, Interval.of_quotient(scaled.low, scaled.high, whole), emit)

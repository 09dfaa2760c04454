"""Walks one group's butterflies in the order that keeps few values live, and writes its code."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from nttforge.idioms.fit import Fitter
from nttforge.idioms.interface import Arithmetic, Cells, Held, Twiddle, Use
from nttforge.idioms.scope import DATA, Factor, Scope, Slot
from nttforge.ir.nodes import Value
from nttforge.numbers.interval import Interval

Content = tuple[Interval, str]  # of an entry in memory: its range, and its idiom's form
Values = dict[int, Held]  # by index within the group


@dataclass(frozen=True)
class Shape:
    """What all groups of a pass have in common. Indices count from a group's first entry."""

    butterfly: str
    first_layer: int
    bits: tuple[int, ...]  # the index bit of each layer, as a mask
    lanes: tuple[int, ...]  # the index of each lane
    copies: tuple[int, ...]  # the first index of each network in the group
    reads: Mapping[int, int]  # index to byte offset
    writes: Mapping[int, int]
    masks: tuple[int, ...]  # per twiddle array, the index bits that matter; the twist's is last
    twists: bool
    scale: int
    final: Interval | None  # in the last pass, the contract's range
    barrett: frozenset[int] | None
    lookahead: int
    later_bits: int  # the mask of every layer after this pass
    twist_follows: bool


class Case(NamedTuple):
    """What sets some groups apart from the others."""

    contents: Mapping[int, Content]
    trivial: frozenset[Slot]  # twiddles that are 1
    feeding: frozenset[int]  # copies whose outputs the next layers only ever add to
    odd: bool  # the parity of the later layers' bits outside the group


class Network:
    def __init__(self, scope: Scope, arithmetic: Arithmetic, shape: Shape, case: Case) -> None:
        self.scope, self.arithmetic, self.shape, self.case = scope, arithmetic, shape, case
        self.fitter = Fitter(scope, arithmetic, may_reduce=shape.barrett is None)
        self.pairs = arithmetic.pairs and shape.barrett is None
        self.last_layer = shape.first_layer + len(shape.bits) - 1
        self.results: dict[int, Content] = {}
        self.bounds: dict[tuple[int, int], Interval] = {}  # by (layer, index)
        self.butterflies: list[tuple[tuple[int, int, tuple[Slot, ...]], Held, Held]] = []
        self.copy = 0

    def write(self) -> None:
        waiting: list[tuple[int, Held]] = []
        for copy in self.shape.copies:
            self.copy = copy
            for index, x in self.outputs():
                waiting.append((index, self.finish(index, x)))
                waiting = [(i, y) for i, y in waiting if not self.store(i, y)]
        assert not waiting, "every entry is read before the last one is written"

    def by_layers(self) -> list[Value]:
        """The results of "ct" butterflies: by layer, and within it by twiddle."""
        ordered = sorted(self.butterflies, key=lambda butterfly: butterfly[0])
        return [
            r for _, *pair in ordered for x in pair for r in x.registers if isinstance(r, Value)
        ]

    def outputs(self) -> Iterator[tuple[int, Held]]:
        shape = self.shape
        if shape.butterfly == "gs":
            indices = [self.copy]
            for bit in shape.bits:
                indices += [index | bit for index in indices]
            yield from self.gs({index: self.input(index) for index in indices}, 0)
            return
        apart = shape.twists or not self.cells(self.copy, shape.writes).fill_a_word
        goals = [self.arithmetic.accepts] if shape.twists else self.stored_goals()
        yield from self.ct(self.copy, len(shape.bits), goals, Use(apart))

    def cells(self, index: int, offsets: Mapping[int, int]) -> Cells:
        return Cells(DATA, tuple(offsets[index | lane] for lane in self.shape.lanes))

    def input(self, index: int) -> Held:
        contents = [self.case.contents[index | lane] for lane in self.shape.lanes]
        bound = contents[0][0]
        for other, _ in contents:
            bound |= other
        return Held(bound, cells=self.cells(index, self.shape.reads), form=contents[0][1])

    def twiddle(self, step: int, index: int) -> Twiddle:
        """For the butterfly of in-pass layer `step` at `index`, with the scale where it rides."""
        shape = self.shape
        later = sum(shape.bits[step + 1 :])
        # A scale is applied once on every path: by the first product that meets unscaled values.
        others = later if shape.butterfly == "ct" else sum(shape.bits[:step])
        number = 1 if index & others else shape.scale
        odd = self.is_odd(index & (later | shape.later_bits))
        return self.lanes_of(shape.first_layer + step, index, number, odd)

    def is_odd(self, later_bits: int) -> bool:
        """Whether an entry with these bits is yet to be multiplied an odd number of times."""
        return (later_bits.bit_count() + self.shape.twist_follows + self.case.odd) % 2 == 1

    def lanes_of(self, array: int, index: int, number: int = 1, odd: bool = False) -> Twiddle:
        slots = (Slot(array, (index | lane) & self.shape.masks[array]) for lane in self.shape.lanes)
        factors = (Factor(() if slot in self.case.trivial else (slot,), number) for slot in slots)
        return Twiddle(tuple(factors), odd)

    def twist(self, index: int) -> Twiddle:
        return self.lanes_of(len(self.shape.masks) - 1, index)

    def scale(self) -> Twiddle:
        return Twiddle((Factor((), self.shape.scale),) * len(self.shape.lanes))

    def product(self, terms: list[tuple[Held, Twiddle]], layer: int, index: int, use: Use) -> Held:
        fit, window = self.fitter.fit, self.arithmetic.window
        need = "a product takes at most"
        terms = [(fit(x, [window(x)], layer, index, need), w) for x, w in terms]
        return self.arithmetic.product(self.scope, terms, use)

    def record(self, step: int, index: int, x: Held, multiplied: bool = False) -> Held:
        """Note a layer's result, and reduce it if the schedule says so."""
        layer, barrett = self.shape.first_layer + step, self.shape.barrett
        self.bounds[layer, index] = x.range
        if barrett is None or layer not in barrett or multiplied:
            return x
        goal = self.shape.final if layer == self.last_layer and not self.shape.twists else None
        return self.fitter.reduce_well(x, layer, index, goal)

    def ct(
        self, base: int, depth: int, goals: list[Interval], use: Use
    ) -> Iterator[tuple[int, Held]]:
        """The first `depth` layers on the entries from `base`. Results should meet a goal."""
        shape, arithmetic, scope = self.shape, self.arithmetic, self.scope
        if depth == 0:
            x = self.input(base)
            if shape.scale != 1 and base == self.copy:
                x = self.product([(x, self.scale())], shape.first_layer - 1, base, use)
            yield base, x
            return
        step = depth - 1
        bit, layer = shape.bits[step], shape.first_layer + step
        use = Use() if shape.barrett is not None else use
        # Products come first: they take less room than their operands, and bound the sums.
        products, plain = self.ct_products(base | bit, step, goals, use)
        growth = max(
            t.range.width // 2 if i in plain else t.range.magnitude for i, t in products.items()
        )
        room = arithmetic.room(use)
        inner_goals = [(goal & room).inset(growth) for goal in goals]
        for index, a in self.ct(base, step, inner_goals, Use()):
            t = products[index | bit]
            a = self.narrowed(a, layer - 1, index) if index | bit in plain else a
            if index | bit in plain and arithmetic.can_add(a, t):
                a, t = self.fitter.make_addable(a, t, arithmetic.holds, layer, index)
            else:
                if index | bit in plain:
                    t = self.product([(t, self.twiddle(step, index))], layer - 1, index | bit, use)
                a = self.ready_to_take(a, t, goals, use, layer, index)
            total, difference = arithmetic.add_sub(scope, a, t, use)
            if len(total.registers) == 1:
                slots = self.twiddle(step, index).lanes[0].slots
                self.butterflies.append(((self.copy, step, slots), total, difference))
            yield index, self.record(step, index, total)
            yield index | bit, self.record(step, index | bit, difference)

    def ready_to_take(
        self, a: Held, t: Held, goals: list[Interval], use: Use, layer: int, index: int
    ) -> Held:
        room = self.arithmetic.room(use)
        limits = [(goal & room).inset(t.range.magnitude) for goal in (*goals, room)]
        a = self.fitter.fit(a, limits, layer - 1, index, "to add a product to it, it must lie in")
        parts = use.apart and self.arithmetic.lanes > 1
        return self.arithmetic.settle(self.scope, a, use) if a.owed or parts else a

    def ct_products(
        self, base: int, step: int, goals: list[Interval], use: Use
    ) -> tuple[Values, set[int]]:
        """The multiplied side of layer `step`, and the indices where no product was needed."""
        shape, arithmetic = self.shape, self.arithmetic
        layer, operand = shape.first_layer + step, [arithmetic.accepts]
        products: Values = {}
        plain: set[int] = set()
        if self.pairs and step and not self.is_one(self.twiddle(step - 1, base)):
            # w(b +- vd) is wb +- wvd: two sums of products, and no sum to hold in between.
            inner = shape.bits[step - 1]
            others = dict(self.ct(base | inner, step - 1, operand, Use()))
            for index, b in self.ct(base, step - 1, operand, Use()):
                d, v = others[index | inner], self.twiddle(step - 1, index)
                b, d = self.operands(b, d, layer - 2, index)
                for at, sign in ((index, 1), (index | inner, -1)):
                    w = self.twiddle(step, at)
                    products[at] = self.product([(b, w), (d, w.times(v, sign))], layer, at, use)
            return products, plain
        for index, b in self.ct(base, step, operand, Use(apart=True)):
            w = self.twiddle(step, index)
            b = self.narrowed(b, layer - 1, index) if self.is_one(w) else b
            roomy = 2 * b.range.width <= min(goals[0].width, arithmetic.holds.width)
            if self.is_one(w) and roomy and arithmetic.can_add(b, b):
                products[index] = b
                plain.add(index)
            else:
                products[index] = self.product([(b, w)], layer - 1, index, use)
        return products, plain

    def narrowed(self, x: Held, layer: int, index: int) -> Held:
        """An input too wide for the idiom needs a reduction, whether or not a product follows."""
        fits = x.range.width <= self.arithmetic.holds.width
        return x if fits else self.fitter.reduce_well(x, layer, index)

    def operands(self, x: Held, y: Held, layer: int, index: int) -> list[Held]:
        """Make two values ready, once, for the two products that each goes into."""
        arithmetic, need = self.arithmetic, "a product takes at most"
        fitted = [self.fitter.fit(z, [arithmetic.window(z)], layer, index, need) for z in (x, y)]
        return [arithmetic.settle(self.scope, z, Use()) if z.owed or z.terms else z for z in fitted]

    @staticmethod
    def is_one(w: Twiddle) -> bool:
        return all(factor == Factor() for factor in w.lanes)

    def gs(self, values: Values, step: int) -> Iterator[tuple[int, Held]]:
        """Layers `step` and on. Sums go first, since they are stored without more ado."""
        shape, arithmetic = self.shape, self.arithmetic
        if step == len(shape.bits):
            yield from values.items()
            return
        bit, layer = shape.bits[step], shape.first_layer + step
        sums: Values = {}
        differences: Values = {}
        for index in (index for index in values if not index & bit):
            a, b = (
                self.twisted(values[i], i) if step == 0 else values[i] for i in (index, index | bit)
            )
            limit = arithmetic.accepts & arithmetic.holds
            a, b = self.fitter.make_addable(a, b, limit, layer, index)
            total, differences[index | bit] = arithmetic.add_sub(self.scope, a, b, Use())
            sums[index] = self.record(step, index, total)
        yield from self.gs(sums, step + 1)
        twiddles = {index: self.twiddle(step, index) for index in differences}
        if self.pairs and step + 1 < len(shape.bits):
            yield from self.gs_paired(differences, twiddles, step)
            return
        use = Use(stored=step + 1 == len(shape.bits))
        for index, x in differences.items():
            if not self.is_one(twiddles[index]) or shape.barrett is not None:
                x = self.product([(x, twiddles[index])], layer, index, use)
            differences[index] = self.record(step, index, x, multiplied=True)
        yield from self.gs(differences, step + 1)

    def gs_paired(
        self, differences: Values, twiddles: dict[int, Twiddle], step: int
    ) -> Iterator[tuple[int, Held]]:
        """Two layers at once: vx + wy, and u(vx - wy) as uvx - uwy."""
        bit, layer = self.shape.bits[step + 1], self.shape.first_layer + step
        firsts = [index for index in differences if not index & bit]
        ready = {i: self.operands(differences[i], differences[i | bit], layer, i) for i in firsts}
        for side in (0, bit):
            results: Values = {}
            for index, (x, y) in ready.items():
                v, w = twiddles[index], twiddles[index | bit]
                if side:
                    u = self.twiddle(step + 1, index)
                    v, w = u.times(v), u.times(w, -1)
                product = self.product([(x, v), (y, w)], layer, index, Use())
                results[index | side] = self.record(step + 1, index | side, product, True)
            yield from self.gs(results, step + 2)

    def twisted(self, x: Held, index: int) -> Held:
        if not self.shape.twists:
            return x
        return self.product([(x, self.twist(index))], -1, index, Use())

    def stored_goals(self) -> list[Interval]:
        """Where a "ct" result should end up, with room for the next layers if it feeds them."""
        arithmetic, final = self.arithmetic, self.shape.final
        stores = arithmetic.stores
        if final:
            # A bias at the store can still move it, so any multiple of q away will do.
            shift = 0 if final.within(arithmetic.holds) else _overlap(final, arithmetic)
            return [final.shifted(shift)]
        if self.copy in self.case.feeding:
            return [stores.inset(self.shape.lookahead * arithmetic.growth), stores]
        return [stores]

    def finish(self, index: int, x: Held) -> Held:
        """Apply a twist or a scale, and bring the value into the range in which it is stored."""
        shape, arithmetic = self.shape, self.arithmetic
        use = Use(not self.cells(index, shape.writes).fill_a_word, stored=True)
        goals = [shape.final or arithmetic.stores]
        if shape.butterfly == "ct" and shape.twists:
            x = self.product([(x, self.twist(index))], self.last_layer, index, use)
        elif shape.butterfly == "gs" and shape.scale != 1 and index == self.copy:
            x = self.product([(x, self.scale())], self.last_layer, index, use)
        if shape.butterfly == "gs" and shape.lookahead:
            # Each of the next layers doubles a sum.
            half = arithmetic.stores.width >> shape.lookahead + 1
            middle = 0 if arithmetic.stores.low < 0 else max(arithmetic.centre, half)
            if x.range.width > 2 * half:
                goals.insert(0, Interval.around_zero(half).shifted(middle) & goals[0])
        need = "the contract allows" if shape.final else "a stored coefficient must lie in"
        x = self.fitter.fit(x, goals, self.last_layer, index, need)
        odd = self.is_odd(index & shape.later_bits)
        return x if shape.final else arithmetic.for_later_layers(self.scope, x, odd)

    def store(self, index: int, x: Held) -> bool:
        """Store it, unless that would overwrite an entry that is still to be read."""
        cells = self.cells(index, self.shape.writes)
        if any((DATA, offset) not in self.scope.read for offset in cells.offsets):
            return False
        form = self.arithmetic.store(self.scope, x, cells, self.shape.final)
        self.results.update((index | lane, (x.range, form)) for lane in self.shape.lanes)
        return True


def _overlap(final: Interval, arithmetic: Arithmetic) -> int:
    """The multiple of q that moves most of `final` into what the idiom holds."""
    if arithmetic.holds.within(final) or arithmetic.stores.within(final):
        return 0
    q, holds = arithmetic.q, arithmetic.holds
    return (holds.low + holds.high - final.low - final.high + q) // (2 * q) * q

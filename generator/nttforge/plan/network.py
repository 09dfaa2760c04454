"""Walks one group's butterflies in the order that keeps few values live, and writes its code."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from nttforge.idioms.fit import Fitter
from nttforge.idioms.interface import Arithmetic, Cells, Held, NextUse, Terms, Twiddle
from nttforge.idioms.scope import DATA, Factor, Scope, Slot
from nttforge.ir.nodes import Item, Value
from nttforge.numbers.interval import Interval, hull
from nttforge.plan.groups import GroupClass, PassSpec

Values = dict[int, Held]  # by index within the group
Outputs = Iterator[tuple[int, Held]]  # each with its index, as soon as it is written

# In multiples of q: a roughly reduced value and three layers. Where that much of a signed output's
# range is positive, one such reduction costs less than it does to mend the signs of every word.
_ROOM_TO_STAY = 6


class _Butterfly(NamedTuple):
    copy: int
    path: tuple[int, ...]  # its index's bits of the earlier layers, which decide its twiddle
    results: tuple[Item, ...]


class Network:
    """A layer's `level` is its number within the pass."""

    def __init__(
        self, scope: Scope, arithmetic: Arithmetic, spec: PassSpec, group: GroupClass
    ) -> None:
        self.scope, self.arithmetic, self.spec, self.group = scope, arithmetic, spec, group
        self.places_reductions = spec.barrett is None
        self.fitter = Fitter(scope, arithmetic, may_reduce=self.places_reductions)
        self.pairs = arithmetic.capabilities.pairs and self.places_reductions
        self.last_layer = spec.first_layer + len(spec.bits) - 1
        self.results: dict[int, Interval] = {}
        self.bounds: dict[tuple[int, int], Interval] = {}  # by (layer, index)
        self.butterflies: list[_Butterfly] = []
        self.copy = 0

    def write(self) -> None:
        waiting: list[tuple[int, Held]] = []
        for copy in self.spec.copies:
            self.copy = copy
            for index, x in self.outputs():
                waiting.append((index, self.finish(index, x)))
                waiting = [(i, y) for i, y in waiting if not self.store(i, y)]
        assert not waiting, "every entry is read before the last one is written"

    def by_twiddles(self) -> list[Value]:
        """The results of "ct" butterflies: a layer, then all of its lower half, then the upper."""
        ordered = sorted(self.butterflies, key=lambda each: (each.copy, each.path))
        return [x for butterfly in ordered for x in butterfly.results if isinstance(x, Value)]

    def outputs(self) -> Outputs:
        spec = self.spec
        if spec.butterfly == "gs":
            indices = [self.copy]
            for bit in spec.bits:
                indices += [index | bit for index in indices]
            return self.gs({index: self.input(index) for index in indices}, 0)
        apart = spec.twists or not self.cells(self.copy, spec.writes).fill_a_word
        goals = [self.arithmetic.accepts] if spec.twists else self.stored_goals()
        return self.ct(self.copy, len(spec.bits), goals, NextUse(apart))

    def cells(self, index: int, offsets: Mapping[int, int]) -> Cells:
        spec = self.spec
        return Cells(DATA, tuple(offsets[index | lane] for lane in spec.lanes), spec.entry_bytes)

    def input(self, index: int) -> Held:
        bound = hull(self.group.inputs[index | lane] for lane in self.spec.lanes)
        return Held(bound, cells=self.cells(index, self.spec.reads))

    def twiddle(self, level: int, index: int) -> Twiddle:
        """For the butterfly at `index`, times the pass's scale if this product applies it."""
        spec = self.spec
        later = sum(spec.bits[level + 1 :])
        # Every path from an input to an output must meet the scale once. It goes into the twiddles
        # of the butterflies that no other product of the pass follows ("ct") or precedes ("gs").
        others = later if spec.butterfly == "ct" else sum(spec.bits[:level])
        number = 1 if index & others else spec.scale
        if level < len(spec.unreduced):
            factor = Factor((), int(spec.unreduced[level][index]) * number)
            return Twiddle((factor,) * len(spec.lanes), unreduced=True)
        return self.lanes_of(spec.first_layer + level, index, number)

    def lanes_of(self, array: int, index: int, number: int = 1) -> Twiddle:
        slots = (Slot(array, (index | lane) & self.spec.masks[array]) for lane in self.spec.lanes)
        factors = (Factor(() if slot in self.group.trivial else (slot,), number) for slot in slots)
        return Twiddle(tuple(factors))

    def twist(self, index: int) -> Twiddle:
        return self.lanes_of(len(self.spec.masks) - 1, index)

    def scale(self) -> Twiddle:
        return Twiddle((Factor((), self.spec.scale),) * len(self.spec.lanes))

    def product(self, terms: Terms, layer: int, index: int, use: NextUse) -> Held:
        if terms[0][1].unreduced:
            return self.arithmetic.unreduced_product(self.scope, terms, use)
        terms = [(self.fitter.fit_operand(x, layer, index), w) for x, w in terms]
        return self.arithmetic.product(self.scope, terms, use)

    def record(self, level: int, index: int, x: Held, multiplied: bool = False) -> Held:
        """Note a layer's result, and reduce it if the schedule says so."""
        layer, barrett = self.spec.first_layer + level, self.spec.barrett
        self.bounds[layer, index] = x.range
        if barrett is None or layer not in barrett or multiplied:
            return x
        goal = self.spec.final if layer == self.last_layer and not self.spec.twists else None
        return self.fitter.reduce_well(x, layer, index, goal)

    def ct(self, base: int, depth: int, goals: list[Interval], use: NextUse) -> Outputs:
        """The first `depth` layers on the entries from `base`. Results should meet a goal."""
        if depth == 0:
            yield base, self.ct_input(base, use)
            return
        level = depth - 1
        bit = self.spec.bits[level]
        if not self.places_reductions:
            use = NextUse()  # a listed reduction may come next
        # Products come first: they take less room than their operands, and bound the sums.
        products, unmultiplied = self.ct_products(base | bit, level, goals, use)
        growth = max(
            t.range.width // 2 if index in unmultiplied else t.range.magnitude
            for index, t in products.items()
        )
        room = self.arithmetic.room(use)
        inner_goals = [(goal & room).inset(growth) for goal in goals]
        for index, a in self.ct(base, level, inner_goals, self.on_the_way(use.apart)):
            t = products[index | bit]
            if index | bit in unmultiplied:
                a, t = self.ct_without_product(a, t, level, index, goals, use)
            else:
                a = self.ready_to_take(a, t, level, index, goals, use)
            total, difference = self.arithmetic.add_sub(self.scope, a, t, use)
            if len(total.registers) == 1:
                path = tuple(index & earlier for earlier in self.spec.bits[:level])
                results = total.registers + difference.registers
                self.butterflies.append(_Butterfly(self.copy, path, results))
            yield index, self.record(level, index, total)
            yield index | bit, self.record(level, index | bit, difference)

    def on_the_way(self, apart: bool) -> NextUse:
        """The use of a value from which another is made, whose lanes are wanted `apart` or not."""
        return NextUse(apart and self.arithmetic.capabilities.loads_lanes)

    def ct_input(self, index: int, use: NextUse) -> Held:
        """The first entry meets no twiddle, so it needs a product of its own for the scale."""
        x = self.input(index)
        if self.spec.scale != 1 and index == self.copy:
            return self.product([(x, self.scale())], self.spec.first_layer - 1, index, use)
        return x

    def ct_without_product(
        self, a: Held, b: Held, level: int, index: int, goals: list[Interval], use: NextUse
    ) -> tuple[Held, Held]:
        """The operands where the twiddle is 1. If they cannot be added, b is multiplied anyway."""
        layer = self.spec.first_layer + level
        a = self.narrowed(a, layer - 1, index)
        if self.arithmetic.can_add(a, b):
            a, b = self.fitter.make_addable(a, b, self.arithmetic.holds, layer, index)
            return a, b
        w = self.twiddle(level, index)
        t = self.product([(b, w)], layer - 1, index | self.spec.bits[level], use)
        return self.ready_to_take(a, t, level, index, goals, use), t

    def ready_to_take(
        self, a: Held, t: Held, level: int, index: int, goals: list[Interval], use: NextUse
    ) -> Held:
        """a, in a range from which a + t and a - t meet a goal, or at least fit."""
        room, layer = self.arithmetic.room(use), self.spec.first_layer + level
        limits = [(goal & room).inset(t.range.magnitude) for goal in (*goals, room)]
        a = self.fitter.fit(a, limits, layer - 1, index, "to add a product to it, it must lie in")
        parts_lanes = use.apart and self.arithmetic.lanes > 1
        return self.arithmetic.settle(self.scope, a, use) if a.owed or parts_lanes else a

    def ct_products(
        self, base: int, level: int, goals: list[Interval], use: NextUse
    ) -> tuple[Values, set[int]]:
        """The multiplied side of a layer, and the indices where no product was needed."""
        # A layer without reductions is paired only with another such.
        unreduced = len(self.spec.unreduced)
        pairs = level < unreduced or (self.pairs and level > unreduced)
        if pairs and level > 0 and not _is_one(self.twiddle(level - 1, base)):
            return self.ct_paired_products(base, level, use), set()
        arithmetic, previous_layer = self.arithmetic, self.spec.first_layer + level - 1
        room = min(goals[0].width, arithmetic.holds.width)
        products: Values = {}
        unmultiplied: set[int] = set()
        # Where one of only two results goes unmultiplied, it is cheaper to part the other.
        stays_packed = (
            arithmetic.capabilities.loads_lanes and level < 2 and _is_one(self.twiddle(level, base))
        )
        for index, b in self.ct(base, level, [arithmetic.accepts], NextUse(not stays_packed)):
            w = self.twiddle(level, index)
            if _is_one(w):
                b = self.narrowed(b, previous_layer, index)
                # A product with 1 is also a reduction, which a wide value is better off with.
                if 2 * b.range.width <= room and arithmetic.can_add(b, b):
                    products[index] = b
                    unmultiplied.add(index)
                    continue
            products[index] = self.product([(b, w)], previous_layer, index, use)
        return products, unmultiplied

    def ct_paired_products(self, base: int, level: int, use: NextUse) -> Values:
        """w(b +- vd) is wb +- wvd: two sums of products, and no sum to hold in between."""
        layer, inner = self.spec.first_layer + level, self.spec.bits[level - 1]
        goals, multiplied = [self.arithmetic.accepts], self.on_the_way(apart=True)
        products: Values = {}
        others = dict(self.ct(base | inner, level - 1, goals, multiplied))
        for index, b in self.ct(base, level - 1, goals, multiplied):
            d, v = others[index | inner], self.twiddle(level - 1, index)
            if level < len(self.spec.unreduced):
                b, d = (self.arithmetic.settle(self.scope, x, use) for x in (b, d))
            else:
                b, d = self.operands(b, d, layer - 2, index)
            for at, sign in ((index, 1), (index | inner, -1)):
                w = self.twiddle(level, at)
                products[at] = self.product([(b, w), (d, w.times(v, sign))], layer, at, use)
        return products

    def narrowed(self, x: Held, layer: int, index: int) -> Held:
        """An input too wide for the idiom needs a reduction, whether or not a product follows."""
        fits = x.range.width <= self.arithmetic.holds.width
        return x if fits else self.fitter.reduce_well(x, layer, index)

    def operands(self, x: Held, y: Held, layer: int, index: int) -> list[Held]:
        """Make two values ready, once, for the two products that each goes into."""
        fitted = [self.fitter.fit_operand(z, layer, index) for z in (x, y)]
        settle, use = self.arithmetic.settle, self.on_the_way(apart=True)
        return [settle(self.scope, z, use) if use.apart or z.owed or z.terms else z for z in fitted]

    def gs(self, values: Values, level: int) -> Outputs:
        """The layers from `level` on. Sums go first, since they need no product to be stored."""
        levels = len(self.spec.bits)
        if level == levels:
            yield from values.items()
            return
        sums, differences = self.gs_sums(values, level)
        yield from self.gs(sums, level + 1)
        if self.pairs and level + 1 < levels:
            yield from self.gs_paired(differences, level)
            return
        layer, use = self.spec.first_layer + level, NextUse(stored=level + 1 == levels)
        products: Values = {}
        for index, x in differences.items():
            w = self.twiddle(level, index)
            if not (_is_one(w) and self.places_reductions):
                x = self.product([(x, w)], layer, index, use)
            products[index] = self.record(level, index, x, multiplied=True)
        yield from self.gs(products, level + 1)

    def gs_sums(self, values: Values, level: int) -> tuple[Values, Values]:
        """A layer's sums, and its differences before their products."""
        arithmetic = self.arithmetic
        bit, layer = self.spec.bits[level], self.spec.first_layer + level
        limit = arithmetic.accepts & arithmetic.holds
        sums: Values = {}
        differences: Values = {}
        for index in (index for index in values if not index & bit):
            a, b = values[index], values[index | bit]
            if level == 0 and self.spec.twists:
                a, b = self.twisted(a, index), self.twisted(b, index | bit)
            a, b = self.fitter.make_addable(a, b, limit, layer, index)
            total, differences[index | bit] = arithmetic.add_sub(self.scope, a, b, NextUse())
            sums[index] = self.record(level, index, total)
        return sums, differences

    def gs_paired(self, differences: Values, level: int) -> Outputs:
        """Two layers at once: vx + wy, and u(vx - wy) as uvx - uwy."""
        bit, layer = self.spec.bits[level + 1], self.spec.first_layer + level
        firsts = [index for index in differences if not index & bit]
        ready = {i: self.operands(differences[i], differences[i | bit], layer, i) for i in firsts}
        for side in (0, bit):
            results: Values = {}
            for index, (x, y) in ready.items():
                v, w = self.twiddle(level, index), self.twiddle(level, index | bit)
                if side:
                    u = self.twiddle(level + 1, index)
                    v, w = u.times(v), u.times(w, -1)
                product = self.product([(x, v), (y, w)], layer, index, NextUse())
                at = index | side
                results[at] = self.record(level + 1, at, product, multiplied=True)
            yield from self.gs(results, level + 2)

    def twisted(self, x: Held, index: int) -> Held:
        return self.product([(x, self.twist(index))], -1, index, NextUse())

    def stored_goals(self) -> list[Interval]:
        """Where a "ct" result should end up, with room for the next layers if it feeds them."""
        arithmetic, final = self.arithmetic, self.spec.final
        stores = arithmetic.stores
        if final:
            # A bias at the store can still move it, so any multiple of q away will do.
            shift = 0 if final.within(arithmetic.holds) else _overlap(final, arithmetic)
            return [final.shifted(shift)]
        if self.copy in self.group.feeding:
            return [stores.inset(self.spec.lookahead * arithmetic.growth), stores]
        return [stores]

    def finish(self, index: int, x: Held) -> Held:
        """Apply a twist or a scale, and bring the value into the range in which it is stored."""
        spec, arithmetic = self.spec, self.arithmetic
        goals = [spec.final or arithmetic.stores]
        use = NextUse(not self.cells(index, spec.writes).fill_a_word, stored=True, goal=goals[0])
        if spec.butterfly == "ct" and spec.twists:
            x = self.product([(x, self.twist(index))], self.last_layer, index, use)
        elif spec.butterfly == "gs" and spec.scale != 1 and index == self.copy:
            x = self.product([(x, self.scale())], self.last_layer, index, use)
        if spec.butterfly == "gs" and spec.lookahead:
            # Each of the next layers doubles a sum, so halve the room once for each.
            half = arithmetic.stores.width >> spec.lookahead + 1
            middle = 0 if arithmetic.stores.low < 0 else max(arithmetic.centre, half)
            if x.range.width > 2 * half:
                goals.insert(0, Interval.around_zero(half).shifted(middle) & goals[0])
        need = "the contract allows" if spec.final else "a stored coefficient must lie in"
        # A listed last layer also reduces its products, where the contract needs that.
        listed = spec.final is not None and self.last_layer in (spec.barrett or ())
        fitter = self.fitter.reducing() if listed else self.fitter
        return fitter.fit(x, goals, self.last_layer, index, need)

    def store(self, index: int, x: Held) -> bool:
        """Store it, unless that would overwrite an entry that is still to be read."""
        cells = self.cells(index, self.spec.writes)
        unread = any((DATA, offset) not in self.scope.read for offset in cells.offsets)
        if unread and self.spec.bits:  # with no layers, a value overwrites only itself
            return False
        self.arithmetic.store(self.scope, x, cells)
        self.results.update((index | lane, x.range) for lane in self.spec.lanes)
        return True


def _is_one(w: Twiddle) -> bool:
    return all(factor == Factor() for factor in w.lanes)


def _overlap(final: Interval, arithmetic: Arithmetic) -> int:
    """The multiple of q that moves most of `final` into what the idiom holds."""
    if arithmetic.holds.within(final) or arithmetic.stores.within(final):
        return 0
    q, holds = arithmetic.q, arithmetic.holds
    if arithmetic.capabilities.loads_lanes and (final & holds).width >= _ROOM_TO_STAY * q:
        return 0
    return final.bias_towards(holds, q)

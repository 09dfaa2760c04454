"""Walks a group's "ct" butterflies, from the outputs that are wanted back to their inputs."""

from typing import NamedTuple

from nttforge.idioms.interface import Arithmetic, Held, NextUse, Twiddle
from nttforge.idioms.scope import Scope
from nttforge.ir.nodes import Item, Value
from nttforge.numbers.interval import Interval
from nttforge.plan.groups import GroupClass, PassSpec
from nttforge.plan.network import Network, Outputs, Values, is_one

# In multiples of q: a roughly reduced value and three layers. Where that much of a signed output's
# range is positive, one such reduction costs less than it does to mend the signs of every word.
_ROOM_TO_STAY = 6


class _Butterfly(NamedTuple):
    copy: int
    path: tuple[int, ...]  # its index's bits of the earlier layers, which decide its twiddle
    results: tuple[Item, ...]


class CooleyTukey(Network):
    def __init__(
        self, scope: Scope, arithmetic: Arithmetic, spec: PassSpec, group: GroupClass
    ) -> None:
        super().__init__(scope, arithmetic, spec, group)
        self.butterflies: list[_Butterfly] = []

    def outputs(self) -> Outputs:
        spec = self.spec
        apart = spec.twists or not self.cells(self.copy, spec.writes).fill_a_word
        goals = [self.arithmetic.accepts] if spec.twists else self.stored_goals()
        return self.walk(self.copy, len(spec.bits), goals, NextUse(apart))

    def last_factor(self, index: int) -> Twiddle | None:
        return self.twist(index) if self.spec.twists else None

    def by_twiddles(self) -> list[Value]:
        """A layer, then all of its lower half, then the upper."""
        ordered = sorted(self.butterflies, key=lambda each: (each.copy, each.path))
        return [x for butterfly in ordered for x in butterfly.results if isinstance(x, Value)]

    def walk(self, base: int, depth: int, goals: list[Interval], use: NextUse) -> Outputs:
        """The first `depth` layers on the entries from `base`. Results should meet a goal."""
        if depth == 0:
            yield base, self.scaled_input(base, use)
            return
        level = depth - 1
        bit = self.spec.bits[level]
        if not self.places_reductions:
            use = NextUse()  # a listed reduction may come next
        # Products come first: they take less room than their operands, and bound the sums.
        products, unmultiplied = self.products(base | bit, level, goals, use)
        growth = max(
            t.range.width // 2 if index in unmultiplied else t.range.magnitude
            for index, t in products.items()
        )
        room = self.arithmetic.room(use)
        inner_goals = [(goal & room).inset(growth) for goal in goals]
        for index, a in self.walk(base, level, inner_goals, self.on_the_way(use.apart)):
            t = products[index | bit]
            if index | bit in unmultiplied:
                a, t = self.without_product(a, t, level, index, goals, use)
            else:
                a = self.ready_to_take(a, t, level, index, goals, use)
            total, difference = self.arithmetic.add_sub(self.scope, a, t, use)
            if len(total.registers) == 1:
                path = tuple(index & earlier for earlier in self.spec.bits[:level])
                results = total.registers + difference.registers
                self.butterflies.append(_Butterfly(self.copy, path, results))
            yield index, self.record(level, index, total)
            yield index | bit, self.record(level, index | bit, difference)

    def scaled_input(self, index: int, use: NextUse) -> Held:
        """The first entry meets no twiddle, so it needs a product of its own for the scale."""
        x = self.input(index)
        if self.spec.scale != 1 and index == self.copy:
            return self.product([(x, self.scale())], self.spec.first_layer - 1, index, use)
        return x

    def without_product(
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

    def products(
        self, base: int, level: int, goals: list[Interval], use: NextUse
    ) -> tuple[Values, set[int]]:
        """The multiplied side of a layer, and the indices where no product was needed."""
        # A layer without reductions is paired only with another such.
        unreduced = len(self.spec.unreduced)
        pairs = level < unreduced or (self.pairs and level > unreduced)
        if pairs and level > 0 and not is_one(self.twiddle(level - 1, base)):
            return self.paired_products(base, level, use), set()
        arithmetic, previous_layer = self.arithmetic, self.spec.first_layer + level - 1
        room = min(goals[0].width, arithmetic.holds.width)
        products: Values = {}
        unmultiplied: set[int] = set()
        # Where one of only two results goes unmultiplied, it is cheaper to part the other.
        stays_packed = (
            arithmetic.capabilities.loads_lanes and level < 2 and is_one(self.twiddle(level, base))
        )
        for index, b in self.walk(base, level, [arithmetic.accepts], NextUse(not stays_packed)):
            w = self.twiddle(level, index)
            if is_one(w):
                b = self.narrowed(b, previous_layer, index)
                # A product with 1 is also a reduction, which a wide value is better off with.
                if 2 * b.range.width <= room and arithmetic.can_add(b, b):
                    products[index] = b
                    unmultiplied.add(index)
                    continue
            products[index] = self.product([(b, w)], previous_layer, index, use)
        return products, unmultiplied

    def paired_products(self, base: int, level: int, use: NextUse) -> Values:
        """w(b +- vd) is wb +- wvd: two sums of products, and no sum to hold in between."""
        layer, inner = self.spec.first_layer + level, self.spec.bits[level - 1]
        goals, multiplied = [self.arithmetic.accepts], self.on_the_way(apart=True)
        products: Values = {}
        others = dict(self.walk(base | inner, level - 1, goals, multiplied))
        for index, b in self.walk(base, level - 1, goals, multiplied):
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

    def stored_goals(self) -> list[Interval]:
        """Where a result should end up, with room for the next layers if it feeds them."""
        arithmetic, final = self.arithmetic, self.spec.final
        stores = arithmetic.stores
        if final:
            # A bias at the store can still move it, so any multiple of q away will do.
            shift = 0 if final.within(arithmetic.holds) else _overlap(final, arithmetic)
            return [final.shifted(shift)]
        if self.copy in self.group.feeding:
            return [stores.inset(self.spec.lookahead * arithmetic.growth), stores]
        return [stores]


def _overlap(final: Interval, arithmetic: Arithmetic) -> int:
    """The multiple of q that moves most of `final` into what the idiom holds."""
    if arithmetic.holds.within(final) or arithmetic.stores.within(final):
        return 0
    q, holds = arithmetic.q, arithmetic.holds
    if arithmetic.capabilities.loads_lanes and (final & holds).width >= _ROOM_TO_STAY * q:
        return 0
    return final.bias_towards(holds, q)

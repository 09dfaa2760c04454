"""Chooses where the values that outlast a turn of a loop are kept."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from nttforge.backend.allocate.state import Homes, Place, Pools, RegisterFile, is_made_in_a_cycle
from nttforge.ir.machine import Machine, Reg
from nttforge.ir.nodes import Const, Item, Loop, Op, Value, base_pointer, reads

_FORGOTTEN_AFTER = 8  # instructions after which a fetched copy is likely gone
_TEMPORARIES = 2  # work registers of each bank that are never homes


class LoopValue(NamedTuple):
    """A value that needs a home: `item` inside the loop, which is `outer` before it."""

    item: Item
    outer: Item
    fetches: float  # per turn, if it is not in a work register
    uses: int
    is_data: bool  # on its way to the next turn, so its home is free for others meanwhile
    parks_well: bool  # a parking register is of some use to it


class Quota(NamedTuple):
    """How many of the neediest values get work registers, and how many parking ones stay free."""

    work: int
    spare_parking: int


class LoopProfile:
    """How one turn uses each value. The values of a moving pointer count as one."""

    def __init__(self, loop: Loop, machine: Machine) -> None:
        self.machine = machine
        self.data = carried_data(loop)
        self.uses = Counter[Item]()
        self.fetches: defaultdict[Item, float] = defaultdict(float)
        self.usable_parked: set[Item] = set()
        last_fetch: dict[Item, int] = {}
        for index, op in enumerate((*loop.body, *loop.test)):
            if not isinstance(op, Op):
                continue
            parked = usable_parked(op, machine)
            self.usable_parked |= parked
            for item in map(base_pointer, reads(op)):
                self.uses[item] += 1
                if item in parked:
                    continue
                gap = min(index - last_fetch.get(item, -_FORGOTTEN_AFTER), _FORGOTTEN_AFTER)
                last_fetch[item] = index
                self.fetches[item] += gap / _FORGOTTEN_AFTER
                if any(result.base is item for result in op.results):
                    self.fetches[item] += 1  # a pointer that moves must be put back too

    def ranked(self, outer: Mapping[Item, Item]) -> list[LoopValue]:
        """Those that gain most from a work register first. `outer` has each before the loop."""
        values = [self.value(item, before) for item, before in outer.items()]
        return sorted(values, key=lambda value: (value.is_data, -value.fetches, -value.uses))

    def value(self, item: Item, outer: Item) -> LoopValue:
        base = base_pointer(item)
        is_cheap = isinstance(item, Const) and is_made_in_a_cycle(item, self.machine)
        parks_well = item in self.usable_parked or not is_cheap
        fetches, uses = self.fetches[base], self.uses[base]
        return LoopValue(item, outer, fetches, uses, item in self.data, parks_well)


def usable_parked(op: Op, machine: Machine) -> set[Item]:
    """The operands that some form can read from a parking register."""
    return {
        base_pointer(given)
        for form in machine.forms.get(op.name, ())
        if Reg.ANY in form.operands
        for wanted, given in zip(form.operands, op.operands, strict=True)
        if wanted is Reg.ANY and not isinstance(given, int)
    }


def counted_by_test(loop: Loop) -> list[Value]:
    return [result for op in loop.test for result in op.results]


def carried_data(loop: Loop) -> dict[Item, Item]:
    """What the loop carries, but for its pointers and its counter, with each one's successor."""
    counted = counted_by_test(loop)
    return {c.current: c.next for c in loop.carried if not c.current.base and c.next not in counted}


def successors(loop: Loop) -> dict[Item, Item]:
    return {carried.current: carried.next for carried in loop.carried}


def candidate_quotas(values: Sequence[LoopValue], pools: Pools) -> Iterator[list[Quota]]:
    """Rows of choices, from most values in work registers to fewest."""
    by_bank = Counter(value.item.bank for value in values if not value.is_data)
    most = sum(min(len(pools.work[bank]) - _TEMPORARIES, count) for bank, count in by_bank.items())
    parking = sum(len(pools.park[bank]) for bank in by_bank)
    for work in range(max(most, 0), -1, -1):
        fewest_spare = max(parking - (by_bank.total() - work), 0)
        most_spare = max(min(parking, 2), fewest_spare)
        yield [Quota(work, spare) for spare in range(fewest_spare, most_spare + 1)]


def assign_homes(values: Sequence[LoopValue], quota: Quota, state: RegisterFile) -> Homes:
    """Give each value a place, where possible the one it has. Constants may go without."""
    homes = _pinned(values, state.pools)
    unpinned = [value for value in values if value.item not in homes]
    allowed = _in_work_registers(unpinned, quota.work, state.pools)
    others = [value for value in unpinned if value.item not in allowed]
    allowed |= _in_parking_registers(others, quota.spare_parking, state.pools)

    for item, outer, *_ in unpinned:  # first those that need not move
        for place in state.places.get(outer, ()):
            fits = place in allowed[item] if item in allowed else isinstance(place, int)
            if fits and place not in homes.values():
                homes[item] = place
                break
    for item, *_ in unpinned:
        if item in homes:
            continue
        if item in allowed:
            free = [register for register in allowed[item] if register not in homes.values()]
            empty = [register for register in free if register not in state.holder]
            homes[item] = (empty or free)[0]
        elif not isinstance(item, Const):
            homes[item] = state.free_slot(item.bank, homes.values())
    return [(value.item, homes[value.item]) for value in values if value.item in homes]


def _pinned(values: Sequence[LoopValue], pools: Pools) -> dict[Item, Place]:
    homes: dict[Item, Place] = {}
    for item, *_ in values:
        pin = pools.pins.get(item.role)
        if pin and pin not in homes.values():
            homes[item] = pin
    return homes


def _in_work_registers(
    values: Sequence[LoopValue], most: int, pools: Pools
) -> dict[Item, Sequence[str]]:
    """The first `most` values, and then carried data, each with the registers of its bank."""
    room = {bank: len(registers) - _TEMPORARIES for bank, registers in pools.work.items()}
    chosen: dict[Item, Sequence[str]] = {}
    for value in values:
        bank = value.item.bank
        if (value.is_data or len(chosen) < most) and room[bank] > 0:
            chosen[value.item] = pools.work[bank]
            room[bank] -= 1
    return chosen


def _in_parking_registers(
    values: Sequence[LoopValue], spare: int, pools: Pools
) -> dict[Item, Sequence[str]]:
    """The most used values. Only carried data may have the last `spare` registers."""
    room = {bank: len(registers) for bank, registers in pools.park.items()}
    chosen: dict[Item, Sequence[str]] = {}
    for value in sorted(values, key=lambda value: (value.is_data, -value.uses)):
        bank = value.item.bank
        if value.parks_well and room[bank] > (0 if value.is_data else spare):
            chosen[value.item] = pools.park[bank]
            room[bank] -= 1
    return chosen


def homes_as_left(loop: Loop, homes: Homes, end: RegisterFile) -> Homes:
    """`homes`, with carried data where a turn left it. One work register is kept for the test."""
    data, all_work = carried_data(loop), end.pools.all_work
    chosen = {item: place for item, place in homes if item not in data}
    spare = {
        bank: len(set(work) - set(chosen.values())) - 1 for bank, work in end.pools.work.items()
    }
    for item, successor in data.items():
        for place in sorted(end.places.get(successor, ()), key=lambda p: p not in all_work):
            needed = 1 if place in all_work else 0
            if place not in chosen.values() and spare[item.bank] >= needed:
                chosen[item] = place
                spare[item.bank] -= needed
                break
    for item in data:
        if item not in chosen:
            chosen[item] = end.free_slot(item.bank, chosen.values())
    return [(item, chosen[item]) for item, _ in homes]


def homes_after_inner_loops(loop: Loop, values: Sequence[LoopValue], end: RegisterFile) -> Homes:
    """Each value where a turn of an outer loop left it, so that little moves between turns."""
    following = successors(loop)
    homes: dict[Item, Place] = {}
    for item, *_ in values:
        places = end.places.get(following.get(item, item), ())
        registers_first = sorted(places, key=lambda place: isinstance(place, int))
        if free := [place for place in registers_first if place not in homes.values()]:
            homes[item] = free[0]
    for bank, work in end.pools.work.items():
        # Settling and the test pass values through work registers.
        in_work = [item for item, place in homes.items() if item.bank == bank and place in work]
        for item in in_work[max(len(work) - _TEMPORARIES, 0) :]:
            del homes[item]
    for item, *_ in values:
        if item not in homes and isinstance(item, Value):
            homes[item] = end.free_slot(item.bank, homes.values())
    return list(homes.items())

"""Chooses where the values that outlast a turn of a loop are kept."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nttforge.backend.allocate.state import Place, RegisterFile, family, is_made_in_a_cycle
from nttforge.ir.machine import Reg
from nttforge.ir.nodes import Const, Item, Loop, Op, reads

_FORGOTTEN_AFTER = 8  # instructions after which a fetched copy is likely gone

Homes = list[tuple[Item, Place]]


class Tenant(NamedTuple):
    """A value that needs a home: `item` inside the loop, which is `outer` before it."""

    item: Item
    outer: Item
    fetches: float  # per turn, if it is not in a work register
    uses: int
    passing: bool  # data on its way to the next turn: its home is free for others meanwhile
    parks_well: bool  # a parking register is of some use to it


class Tiers(NamedTuple):
    """How many of the neediest tenants get work registers, and how many parking ones stay free."""

    work: int
    spare_parking: int


def rank_tenants(
    loop: Loop, tenants: Sequence[tuple[Item, Item]], state: RegisterFile
) -> list[Tenant]:
    """Order (item, outer) pairs by how much each gains from a work register."""
    fetches: dict[Item, float] = {}
    uses: dict[Item, int] = {}
    last: dict[Item, int] = {}
    works_parked: set[Item] = set()
    for index, op in enumerate((*loop.body, loop.test)):
        if not isinstance(op, Op):
            continue
        for item in map(family, reads(op)):
            uses[item] = uses.get(item, 0) + 1
            if _works_parked(op, item, state):
                works_parked.add(item)
            else:
                gap = min(index - last.get(item, -_FORGOTTEN_AFTER), _FORGOTTEN_AFTER)
                moved = any(family(result) is item for result in op.results)
                fetches[item] = fetches.get(item, 0) + gap / _FORGOTTEN_AFTER + moved
                last[item] = index
    passing = passing_data(loop)
    ranked = [
        Tenant(
            item,
            outer,
            fetches.get(family(item), 0),
            uses.get(family(item), 0),
            item in passing,
            item in works_parked or not is_made_in_a_cycle(item, state.machine),
        )
        for item, outer in tenants
    ]
    return sorted(ranked, key=lambda tenant: (tenant.passing, -tenant.fetches, -tenant.uses))


def passing_data(loop: Loop) -> dict[Item, Item]:
    """What the loop carries, but for its pointers and its counter, with each one's successor."""
    counted = loop.test.results if loop.test else ()
    return {c.current: c.next for c in loop.carried if not c.current.base and c.next not in counted}


def _works_parked(op: Op, item: Item, state: RegisterFile) -> bool:
    return any(
        wanted is Reg.ANY and not isinstance(given, int) and family(given) == item
        for form in state.machine.forms.get(op.name, ())
        for wanted, given in zip(form.operands, op.operands, strict=True)
    )


def candidate_tiers(tenants: Sequence[Tenant], state: RegisterFile) -> Iterator[list[Tiers]]:
    """Rows of choices, from most tenants in work registers to fewest."""
    tenants = [tenant for tenant in tenants if not tenant.passing]
    banks = {tenant.item.bank for tenant in tenants}
    most = sum(
        min(len(state.pools[bank].work) - 2, sum(t.item.bank == bank for t in tenants))
        for bank in banks
    )
    parking = sum(len(state.pools[bank].park) for bank in banks)
    for work in range(max(most, 0), -1, -1):
        fewest = max(parking - (len(tenants) - work), 0)
        yield [Tiers(work, spare) for spare in range(fewest, max(min(parking, 2), fewest) + 1)]


def assign_homes(tenants: Sequence[Tenant], tiers: Tiers, state: RegisterFile) -> Homes:
    """Give each tenant a place, where possible the one it has. Constants may go without."""
    homes: dict[Item, Place] = {}
    wanted: dict[Item, Sequence[str]] = {}
    room = {name: len(pool.work) - 2 for name, pool in state.pools.items()}
    parking = {name: len(pool.park) for name, pool in state.pools.items()}
    working = 0
    for tenant in tenants:
        item, pool = tenant.item, state.pools[tenant.item.bank]
        pin = state.pins.get(item.role)
        if pin and pin not in homes.values():
            homes[item] = pin
        elif (tenant.passing or working < tiers.work) and room[item.bank] > 0:
            wanted[item] = pool.work
            working += 1
            room[item.bank] -= 1
    for tenant in sorted(tenants, key=lambda t: (t.passing, -t.uses)):
        item = tenant.item
        left = parking[item.bank] if tenant.passing else parking[item.bank] - tiers.spare_parking
        if item not in homes and item not in wanted and tenant.parks_well and left > 0:
            wanted[item] = state.pools[item.bank].park
            parking[item.bank] -= 1
    for item, outer, *_ in tenants:
        for place in state.places.get(outer, ()):
            fits = place in wanted[item] if item in wanted else isinstance(place, int)
            if fits and item not in homes and place not in homes.values():
                homes[item] = place
    for item, *_ in tenants:
        if item in homes:
            continue
        if item in wanted:
            free = [register for register in wanted[item] if register not in homes.values()]
            homes[item] = min(free, key=state.holder.__contains__)
        elif not isinstance(item, Const):
            homes[item] = state.free_slot(item.bank, list(homes.values()))
    return [(tenant.item, homes[tenant.item]) for tenant in tenants if tenant.item in homes]


def homes_as_left(loop: Loop, homes: Homes, end: RegisterFile) -> Homes:
    """`homes`, with passing data where a turn left it. One work register is kept for the test."""
    passing = passing_data(loop)
    chosen = {item: place for item, place in homes if item not in passing}
    spare = {
        name: len(set(pool.work) - set(chosen.values())) - 1 for name, pool in end.pools.items()
    }
    for item, successor in passing.items():
        for place in sorted(end.places.get(successor, ()), key=lambda p: p not in end.working):
            is_work = place in end.working
            if item not in chosen and place not in chosen.values() and spare[item.bank] >= is_work:
                chosen[item] = place
                spare[item.bank] -= is_work
    for item in passing:
        if item not in chosen:
            chosen[item] = end.free_slot(item.bank, list(chosen.values()))
    return [(item, chosen[item]) for item, _ in homes]

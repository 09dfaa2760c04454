"""What the allocator and the instruction scheduler tell each other."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from nttforge.backend.allocate.homes import Quota
from nttforge.backend.allocate.state import RegisterFile
from nttforge.ir.nodes import Item, Node, base_pointer

# Hints. Each reads one value: to have it in a work register from here on, or to have it elsewhere.
FETCH, RELEASE = "fetch", "release"


class Room(NamedTuple):
    """The registers that a block has for its own values, in the bank of the coefficients."""

    bank: str
    registers: int
    parking: int = 0
    live_out: tuple[Item, ...] = ()
    resident: frozenset[Item] = frozenset()  # have work registers of their own
    away: frozenset[Item] = frozenset()  # start or end the block outside the work registers
    parked: frozenset[Item] = frozenset()  # those of them that are in parking registers
    tested: tuple[Item, ...] = ()  # what its loop's test reads, after it
    pinned: frozenset[str] = frozenset()  # roles that have a register

    def counts(self, item: Item) -> bool:
        """Whether it competes for the registers."""
        return (
            item.bank == self.bank
            and base_pointer(item) not in self.resident
            and item.role not in self.pinned
        )


Ordering = Callable[[Room], Sequence[Node]]  # of one block


class Allocation(NamedTuple):
    """How a block was allocated."""

    room: Room
    quota: Quota | None = None  # of an innermost loop


def room_at(start: RegisterFile, live_out: Collection[Item], tested: Sequence[Item] = ()) -> Room:
    """`start` is the state before the block."""
    pools, prefers = start.pools, start.prefers
    bank = pools.machine.data_bank
    taken = {*start.locked, *prefers.reserved}
    held = (start.holder[place] for place in taken if place in pools.all_work)
    away = {item: place for item, place in prefers.hints.items() if place not in pools.all_work}
    away |= {base_pointer(item): place for item, place in away.items()}
    return Room(
        bank,
        registers=sum(register not in taken for register in pools.work[bank]),
        parking=sum(register not in prefers.homes for register in pools.park[bank]),
        live_out=(*live_out, *tested),
        tested=tuple(tested),
        resident=frozenset(map(base_pointer, held)),
        away=frozenset(away),
        parked=frozenset(item for item, place in away.items() if isinstance(place, str)),
        pinned=frozenset(pools.pins),
    )

"""Which value is where: the state that the allocator works on, and the moves that change it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from nttforge.ir.machine import Instruction, Line, Machine
from nttforge.ir.nodes import COEFFICIENT, Const, Item, Value

Place = str | int  # a register, or an offset in the stack frame
NEVER = 1 << 30


class OutOfRegisters(Exception):
    """The code cannot be allocated within the policy. The message says what ran out."""


@dataclass(frozen=True)
class Policy:
    """Which registers the allocator may use, and for what."""

    banned: frozenset[str] = frozenset()
    pins: tuple[tuple[str, str], ...] = ()  # (role, register)
    budget: int | None = None  # registers that may hold coefficients at one time


@dataclass
class Pool:
    """A bank's registers after the policy's bans and pins."""

    work: tuple[str, ...]
    park: tuple[str, ...]


@dataclass
class RegisterFile:
    machine: Machine
    policy: Policy
    pools: Mapping[str, Pool]
    pins: Mapping[str, str]
    working: frozenset[str]  # every work register of every bank
    first_slot: int
    next_use: Callable[[Item], int] = lambda _: 0
    hints: dict[Item, Place] = field(default_factory=dict)
    holder: dict[Place, Item] = field(default_factory=dict)
    places: dict[Item, list[Place]] = field(default_factory=dict)
    locked: set[Place] = field(default_factory=set)  # keep their holder for the whole loop
    kept_for: dict[Place, Item] = field(default_factory=dict)  # free only to one moving pointer
    avoided: set[Place] = field(default_factory=set)  # wanted by others at the end of the turn
    lines: list[Line] = field(default_factory=list)
    written: set[str] = field(default_factory=set)
    frame_bytes: int = 0

    @staticmethod
    def empty(machine: Machine, policy: Policy, scratch_bytes: int) -> "RegisterFile":
        taken = policy.banned | {register for _, register in policy.pins}
        pools = {
            name: Pool(*(tuple(r for r in group if r not in taken) for group in (b.work, b.park)))
            for name, b in machine.banks.items()
        }
        working = frozenset(r for bank in machine.banks.values() for r in bank.work)
        state = RegisterFile(machine, policy, pools, dict(policy.pins), working, scratch_bytes)
        state.frame_bytes = scratch_bytes
        return state

    def fork(
        self, homes: Sequence[tuple[Item, Place]], written: Iterable[str] = ()
    ) -> "RegisterFile":
        """A state with nothing in it but `homes`, and no code yet."""
        state = RegisterFile(
            self.machine, self.policy, self.pools, self.pins, self.working, self.first_slot
        )
        state.frame_bytes = self.frame_bytes
        state.written.update(written)
        for item, place in homes:
            state.put(item, place)
        return state

    def put(self, item: Item, place: Place) -> None:
        self.clear(place)
        self.holder[place] = item
        self.places.setdefault(item, []).append(place)
        if isinstance(place, str):
            self.written.add(place)
        else:
            self.frame_bytes = max(self.frame_bytes, place + self.slot_bytes(item.bank))

    def clear(self, place: Place) -> None:
        if (item := self.holder.pop(place, None)) is not None:
            self.places[item].remove(place)

    def forget(self, item: Item) -> None:
        for place in tuple(self.places.get(item, ())):
            if place not in self.locked:
                self.clear(place)

    def work_register(self, item: Item) -> str | None:
        for place in self.places.get(item, ()):
            if isinstance(place, str) and place in self.working:
                return place
        return None

    def any_register(self, item: Item) -> str | None:
        registers = (place for place in self.places.get(item, ()) if isinstance(place, str))
        return self.work_register(item) or next(registers, None)

    def is_expendable(self, place: Place) -> bool:
        """Whether overwriting the place loses nothing that cannot be fetched again."""
        item = self.holder.get(place)
        return place not in self.locked and (
            item is None
            or isinstance(item, Const)
            or len(self.places[item]) > 1
            or self.next_use(item) == NEVER
        )

    def is_open_to(self, item: Item, place: Place) -> bool:
        owner = self.kept_for.get(place)
        return place not in self.locked and (owner is None or owner is family(item))

    def take(self, item: Item, busy: Sequence[Place], reusable: Sequence[str] = ()) -> str:
        """Free a work register for `item`, sparing `busy`; those in `reusable` count as free."""
        for wanted in (self.pins.get(item.role), self.hints.get(item)):
            if not isinstance(wanted, str) or wanted not in self.working:
                continue
            if wanted in reusable and self.is_open_to(item, wanted):
                return wanted
            if wanted not in busy and wanted not in self.holder and self.is_open_to(item, wanted):
                return wanted
        pool = [r for r in self.pools[item.bank].work if r not in self.locked]
        if self.kept_for:
            owner = family(item)
            pool = [r for r in pool if self.kept_for.get(r, owner) is owner]
        free = [r for r in reusable if r in pool]
        if item.role == COEFFICIENT and self.policy.budget is not None:
            self.respect_budget(self.policy.budget, busy, reusable)
        free += [r for r in pool if r not in self.holder and r not in busy]
        if free:
            return min(free, key=self.avoided.__contains__)
        victims = [r for r in pool if r not in busy]
        if not victims:
            raise OutOfRegisters("one instruction needs more registers than are left")
        victim = max(victims, key=self.patience)
        self.vacate(victim, busy)
        return victim

    def respect_budget(self, budget: int, busy: Sequence[Place], reusable: Sequence[str]) -> None:
        held = [
            place
            for place, item in self.holder.items()
            if item.role == COEFFICIENT and place in self.working and place not in reusable
        ]
        if len(held) >= budget:
            victims = [place for place in held if place not in busy and place not in self.locked]
            if not victims:
                raise OutOfRegisters("one butterfly needs more data registers than the budget")
            self.vacate(max(victims, key=self.patience), busy)

    def patience(self, place: Place) -> int:
        """Furthest next use wins, with a head start for a value that is cheap to do without."""
        item = self.holder[place]
        if is_made_in_a_cycle(item, self.machine):
            return 4 * self.next_use(item)
        return self.next_use(item) * (2 if self.is_expendable(place) else 1)

    def vacate(self, place: Place, busy: Sequence[Place] = (), *, to_work: bool = False) -> None:
        """Empty a place, saving its holder elsewhere if that is the only copy."""
        if not self.is_expendable(place):
            item = self.holder[place]
            pool = self.pools[item.bank]
            choices: list[Place] = [*(pool.work if to_work else ()), *pool.park]
            wanted = self.hints.get(item)
            if wanted is not None and (to_work or wanted not in self.working):
                choices.insert(0, wanted)
            free = (
                p
                for p in choices
                if p not in self.holder and p not in busy and self.is_open_to(item, p)
                if p == wanted or p not in self.avoided
            )
            refuge = next(free, None)
            refuge = self.free_slot(item.bank, busy) if refuge is None else refuge
            self.copy(item, refuge, [*busy, place], spill=refuge not in self.working)
        self.clear(place)

    def slot_bytes(self, bank: str) -> int:
        return self.machine.banks[bank].slot_bytes

    def free_slot(self, bank: str, busy: Sequence[Place] = ()) -> int:
        size = self.slot_bytes(bank)
        widest = max(map(self.slot_bytes, self.pools))
        first = -(-self.first_slot // size) * size
        for slot in range(first, self.machine.banks[bank].stack_reach + 1, widest):
            if slot not in self.holder and slot not in self.avoided and slot not in busy:
                return slot
        raise OutOfRegisters("more values are spilled than the stack pointer can reach")

    def fetch(self, item: Item, busy: Sequence[Place]) -> str:
        """Have `item` in a work register."""
        if (register := self.work_register(item)) is None:
            register = self.take(item, busy)
            self.copy(item, register, busy)
        return register

    def copy(self, item: Item, to: Place, busy: Sequence[Place], spill: bool = False) -> None:
        """Give `item` one more place, which must be free."""
        bank = self.machine.banks[item.bank]
        source: Place | None
        if to not in self.working:
            source = self.fetch(item, [*busy, to])
            form = bank.spill if isinstance(to, int) else bank.to_park or bank.move
        elif (source := self.any_register(item)) is not None:
            form = bank.move if source in self.working else bank.from_park or bank.move
        elif self.places.get(item):
            source, form = self.places[item][0], bank.reload
        else:
            assert isinstance(item, Const), f"{item} is read before it is written"
            assert isinstance(to, str)
            *steps, last = self.machine.materialise(to, item)
            if item.meaning:
                last = last._replace(note=f"{item.name} = {item.meaning.expression}")
            self.lines += [*steps, last]
            self.put(item, to)
            return
        self.lines.append(Instruction(form, (to, source), "spill" if spill else item.name, spill))
        self.put(item, to)

    def settle(self, homes: Sequence[tuple[Item, Place]]) -> None:
        """Move every item to its home, as if all at once, and lock it there."""
        self.hints = {**self.hints, **dict(homes)}
        self.avoided = self.avoided | {place for _, place in homes}
        self.kept_for = {}
        pending = list(homes)
        while pending:
            # Work registers come last, since filling any other place passes through one.
            item, place = min(
                pending,
                key=lambda home: (
                    home[1] in self.working,
                    self.holder.get(home[1]) != home[0],
                    home[1] in self.holder,
                ),
            )
            pending.remove((item, place))
            if self.holder.get(place) != item:
                self.vacate(place, to_work=True)
                self.copy(item, place, [])
            self.locked.add(place)


def is_made_in_a_cycle(item: Item, machine: Machine) -> bool:
    return isinstance(item, Const) and _cycles_to_make(item, machine) == 1


@cache
def _cycles_to_make(constant: Const, machine: Machine) -> int:
    steps = machine.materialise(machine.banks[constant.bank].work[0], constant)
    return sum(step.form.cycles for step in steps)


def family(item: Item) -> Item:
    """All the values of one moving pointer are of one family."""
    return item.base if isinstance(item, Value) and item.base else item

"""Which values an order can keep in registers, and what it pays to save and fetch the others.

Time goes in slots: a task reads in an even one, and writes in the next. A *gap* lies between two
touches of a value. Taking gaps as they end, and keeping each one that still fits, fetches just
what evicting by furthest next use does, and needs no look ahead. The search does this for each of
its steps, so the registers in use in every slot are fields of one integer, the latest lowest.
"""

from collections.abc import Sequence
from typing import NamedTuple

from nttforge.backend.allocate.room import Room
from nttforge.backend.order.tasks import Ends, Tasks
from nttforge.ir.machine import Form, Instruction
from nttforge.ir.nodes import Const, Item, Region

# A value that a stretch starts with was last touched in one of the two slots before it: HELD if it
# is in a register. Slot HELD counts as full, so no gap from IN_MEMORY fits.
IN_MEMORY, HELD, FIRST_SLOT = 0, 1, 2
_BITS = 7  # of a slot's field
_FULL = 1 << _BITS - 1  # a field reaches this with one value too many
_FURTHEST_HOIST = 88  # slots; beyond it, a register that must be pushed costs more than a run
_STALL_WEIGHT = 0.25  # stalls are less certain than cycles


Gap = tuple[int, int, int]  # a value, the slot of its last touch, and that of the next


class Run(NamedTuple):
    """Loads in a row, just before the task that reads in `slot`."""

    slot: int
    gaps: list[Gap]


class Traffic(NamedTuple):
    cycles: float
    missed: list[Gap]  # the value spends these outside the registers
    last: list[int]  # by value, the slot of its last touch
    runs: list[Run]
    late_stores: list[int]  # slots of the runs that go before the stores of the task before


class RegisterModel:
    """`room` may have more residents than the tasks were made for."""

    def __init__(self, tasks: Tasks, room: Room) -> None:
        self.tasks, self.room, self.timing = tasks, room, tasks.machine.timing
        every = tasks.all
        self.bank = tasks.machine.banks[room.bank]
        self.ones = [0]  # by n, a 1 in each of the lowest n fields
        for _ in range(FIRST_SLOT + 2 * len(every) + 3):
            self.ones.append(self.ones[-1] << _BITS | 1)
        self.overflow = self.ones[-1] * _FULL
        # By its length, a gap that ends in the latest reading slot.
        self.gaps = [max(ones - self.ones[2], 0) for ones in self.ones[1:]]
        self.empty_parking = (_FULL - 1 - room.parking) * self.ones[-1]

        # By how many registers a task itself takes.
        fields = [_FULL - 1 - max(room.registers - taken, 0) for taken in range(_FULL)]
        self.idle = fields[0] << _BITS | fields[0]
        # A load that must wait for a task looks at the slot of a stand-in that the task writes.
        awaited = sorted({task for load in tasks.loads.values() for task in load.needs})
        stand_in = {task: len(tasks.numbers) + at for at, task in enumerate(awaited)}
        self.size = len(tasks.numbers) + len(awaited)
        self.awaits = {v: [stand_in[t] for t in load.needs] for v, load in tasks.loads.items()}
        resident = {value for item, value in tasks.numbers.items() if not room.counts(item)}
        self.steps: list[tuple[int, list[int], list[int]]] = []
        for number, task in enumerate(every):
            reads = [value for value in task.reads if value not in resident]
            writes = [value for value in task.writes if value not in resident]
            demand = fields[len(reads)] << _BITS | fields[len(writes)]
            if number in stand_in:
                writes.append(stand_in[number])
            self.steps.append((demand, reads, writes))
        self.remake = [self._remake(item) for item in tasks.numbers]
        self.at_home = {tasks.numbers[x] for x in room.away & tasks.numbers.keys()}
        self.spill, self.reload = self._price(self.bank.spill), self._price(self.bank.reload)
        self.reload += self.timing.load_after_load
        self.move = self._price(self.bank.move)
        self.in_flash = {
            value for value in tasks.loads if tasks.loads[value].region is Region.TABLE
        }
        self.stores_last = [bool(task.ops) and not task.ops[-1].results for task in every]

    def _price(self, form: Form) -> float:
        return form.cycles + self.timing.wait_states * form.size / 4

    def _remake(self, item: Item) -> float:
        """What it takes to have it again, if that needs no slot; or else 0."""
        if item in self.room.parked:
            return self._price(self.bank.from_park or self.bank.move)
        if not isinstance(item, Const):
            return 0
        made: list[Instruction] = self.tasks.machine.materialise(self.bank.work[0], item)
        return sum(self._price(instruction.form) for instruction in made)

    def traffic(self, order: Sequence[int], ends: Ends) -> Traffic:
        steps, gaps, overflow = self.steps, self.gaps, self.overflow
        last = [IN_MEMORY] * self.size
        for value in ends.before:
            last[value] = HELD
        used, now, missed = _FULL - 1, FIRST_SLOT, []
        for task in order:
            demand, reads, writes = steps[task]
            used = used << 2 * _BITS | demand
            for value in reads:
                with_it = used + gaps[now - last[value]]
                if with_it & overflow:
                    missed.append((value, last[value], now))
                else:
                    used = with_it
                last[value] = now
            for value in writes:
                last[value] = now + 1
            now += 2
        used = used << 2 * _BITS | self.idle
        for value in ends.after:
            with_it = used + gaps[now - last[value]]
            if with_it & overflow:
                missed.append((value, last[value], now))
            else:
                used = with_it

        cycles, loads, spilled_at = self._transfers(missed, ends)
        if not self.timing.overlaps_loads:
            return Traffic(cycles, missed, last, [], [])
        runs, used = self._runs(loads, last, used, now)
        spilled_at.update(last[value] for value in ends.leaving)
        stalls, late_stores = self._stalls(order, runs, spilled_at, last, used)
        cycles += _STALL_WEIGHT * stalls - self.timing.load_after_load * len(runs)
        return Traffic(cycles, missed, last, runs, late_stores)

    def ends_of(self, part: range, order: Sequence[int], whole: Ends) -> Ends:
        """Of a part of an order, with the registers as they are there now."""
        if len(part) == len(order):
            return whole
        _, missed, last, *_ = self.traffic(order, whole)
        first = dict.fromkeys(whole.before, HELD)
        for place, task in enumerate(map(self.tasks.all.__getitem__, order)):
            for value in (*task.reads, *task.writes):
                first.setdefault(value, FIRST_SLOT + 2 * place)
        for value in whole.after:
            last[value] = FIRST_SLOT + 2 * len(order)
        start, stop = FIRST_SLOT + 2 * part.start, FIRST_SLOT + 2 * part.stop

        def held_at(slot: int) -> list[int]:
            out = {value for value, since, until in missed if since < slot <= until}
            return [v for v, born in first.items() if born < slot <= last[v] and v not in out]

        spills = (gap for gap in missed if gap[1] != IN_MEMORY)
        outside = [
            (value, since) for value, since, until in spills if since < start or until >= stop
        ]
        leaving = [*whole.leaving, *(value for value, since in outside if start <= since < stop)]
        return Ends(held_at(start), held_at(stop), leaving, frozenset(dict(outside)))

    def _transfers(self, missed: Sequence[Gap], ends: Ends) -> tuple[float, list[Gap], set[int]]:
        """Their cycles, the gaps that end in a load, and the slots that are followed by a spill."""
        remake, ones, can_park = self.remake, self.ones, self.room.parking > 0
        cycles, parked = 0.0, self.empty_parking
        saved, loads, spilled_at = {*ends.saved, *self.at_home}, [], set()
        for gap in missed:
            value, since, until = gap
            if since == IN_MEMORY and value in self.awaits:  # the stretch's own load
                loads.append(gap)
                continue
            if remake[value]:
                cycles += remake[value]
                continue
            if since != IN_MEMORY and value not in saved:
                if can_park:
                    with_it = parked + ones[until] - ones[since]
                    if not with_it & self.overflow:
                        parked = with_it
                        cycles += 2 * self.move
                        continue
                saved.add(value)
                spilled_at.add(since)
                cycles += self.spill
            cycles += self.reload
            loads.append(gap)
        return cycles, loads, spilled_at

    def _runs(
        self, loads: Sequence[Gap], last: Sequence[int], used: int, end: int
    ) -> tuple[list[Run], int]:
        """Each load joins the latest run if a register is free from there on, or starts one."""
        ones, overflow, awaits = self.ones, self.overflow, self.awaits
        runs: list[Run] = []
        slot, members = IN_MEMORY, []
        for gap in loads:
            value, since, until = gap
            with_it = used + ones[end + 2 - slot] - ones[end + 2 - until]
            fits = until - slot <= _FURTHEST_HOIST and not with_it & overflow
            if fits and since == IN_MEMORY and awaits.get(value):
                fits = all(last[stand_in] < slot for stand_in in awaits[value])
            if fits:
                used = with_it
                members.append(gap)
            else:
                slot, members = until, [gap]
                runs.append(Run(slot, members))
        return runs, used

    def _stalls(
        self,
        order: Sequence[int],
        runs: Sequence[Run],
        spilled_at: set[int],
        last: Sequence[int],
        used: int,
    ) -> tuple[int, list[int]]:
        """A load waits for a store just before it, unless a register lets the store go second."""
        timing, stalls, late_stores = self.timing, 0, []
        for slot, members in runs:
            if self.in_flash:
                from_flash = sum(s == IN_MEMORY and v in self.in_flash for v, s, _ in members)
                stalls += timing.load_from_other_memory * (0 < from_flash < len(members))
            if slot == FIRST_SLOT:
                continue
            before = order[(slot - FIRST_SLOT) // 2 - 1]
            if self.stores_last[before] or slot - 1 in spilled_at:
                writes = self.tasks.all[before].writes
                field = used >> _BITS * (FIRST_SLOT + 2 * len(order) + 1 - slot) & 2 * _FULL - 1
                dying = any(last[value] < slot for value in writes) or slot - 1 in spilled_at
                awaited = (x for value, _, _ in members for x in self.awaits.get(value, ()))
                if writes and field + dying < _FULL and all(last[x] != slot - 1 for x in awaited):
                    late_stores.append(slot)
                else:
                    stalls += timing.load_after_store
        return stalls, late_stores

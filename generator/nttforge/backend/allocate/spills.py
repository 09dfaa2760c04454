"""After allocation, shares out the parking registers and stack slots among the spilled values."""

from collections import defaultdict
from collections.abc import Sequence

from nttforge.backend.allocate.live_ranges import BasicBlock, LiveRange, rewrite_blocks
from nttforge.backend.allocate.state import Allocated, Place, Pools
from nttforge.ir.machine import Instruction, Line, Machine, Repeat
from nttforge.ir.nodes import CORE


def reassign_spills(code: Allocated, pools: Pools) -> Allocated:
    """The part of `recolour` that changes the cost most, for comparing trials."""
    spill = pools.machine.banks[CORE].spill
    if not any(isinstance(line, Instruction) and line.form is spill for line in code.lines):
        return code
    spills = SpillPlaces(code, pools)
    lines = rewrite_blocks(code.lines, code.live_out, spills.improve, ignored=pools.all_work)
    return code._replace(lines=lines, frame_bytes=spills.frame_bytes)


def mark_spills(lines: Sequence[Line], machine: Machine) -> list[Line]:
    """A loop's value whose home is in the frame or the FPU is there for want of a register too."""
    saves = [form for bank in machine.banks.values() for form in (bank.spill, bank.to_park)]

    def marked(line: Line) -> Line:
        if isinstance(line, Repeat):
            return line._replace(body=list(map(marked, line.body)))
        if isinstance(line, Instruction) and not line.spill and any(line.form is f for f in saves):
            return line._replace(spill=True, note=f"spill {line.note}".rstrip())
        return line

    return list(map(marked, lines))


class SpillPlaces:
    """Gives parking registers to the spilled values that are fetched most in the least time."""

    def __init__(self, code: Allocated, pools: Pools) -> None:
        self.pools, self.frame_bytes = pools, code.frame_bytes
        self.bank = bank = pools.machine.banks[CORE]
        self.registers = [register for register in pools.park[CORE] if register in code.written]
        # By the argument that is the spill place: the form that saves, and the one that fetches.
        self.parked = bank.to_park or bank.move, bank.from_park or bank.move
        self.stacked = bank.spill, bank.reload

    def improve(self, block: BasicBlock) -> None:
        instructions, occupancy = block.instructions, _Occupancy()
        spilled = []
        for live_range in block.ranges:
            if self.is_movable(live_range, instructions):
                spilled.append(live_range)
            elif live_range.place not in self.pools.all_work:
                occupancy.add(live_range, live_range.place)
        if not self.registers or not any(isinstance(each.place, int) for each in spilled):
            return
        movable = set(spilled)
        losers = [loser for each in spilled if (loser := self.park(each, occupancy, movable))]
        for loser in sorted(losers, key=lambda live_range: live_range.start):
            slot = self.pools.free_slot(CORE, occupancy.places_during(loser))
            occupancy.add(loser, slot)
            self.frame_bytes = max(self.frame_bytes, slot + self.bank.slot_bytes)
        for live_range in spilled:
            forms = self.stacked if isinstance(live_range.place, int) else self.parked
            for number, argument in live_range.mentions:
                if instructions[number].form is not forms[argument]:
                    instructions[number] = instructions[number]._replace(form=forms[argument])

    def is_movable(self, live_range: LiveRange, instructions: Sequence[Instruction]) -> bool:
        """Whether it is only saved and fetched, so that any spill place will do."""
        place = live_range.place
        if live_range.fixed or not (isinstance(place, int) or place in self.pools.park[CORE]):
            return False
        copies = (*self.parked, *self.stacked)
        return all(instructions[number].form in copies for number, _ in live_range.mentions)

    def park(
        self, wanting: LiveRange, occupancy: "_Occupancy", movable: set[LiveRange]
    ) -> LiveRange | None:
        """Find it a register. Gives the value that must go to the stack instead, if any."""
        busy = occupancy.places_during(wanting)
        for register in self.registers:
            if register not in busy:
                occupancy.add(wanting, register)
                return None
        candidates = [wanting]
        for register in self.registers:
            rivals = occupancy.overlapping(wanting, register)
            if len(rivals) == 1 and rivals[0] in movable:
                candidates.append(rivals[0])
        # The fewest fetches for the time that it would hold the register from here on.
        loser = min(candidates, key=lambda r: len(r.mentions) / (r.end - wanting.start + 1))
        if loser is not wanting:
            occupancy.remove(loser)
            occupancy.add(wanting, loser.place)
        return loser


class _Occupancy:
    """The live ranges in each spill place, which never overlap."""

    def __init__(self) -> None:
        self.ranges: defaultdict[Place, list[LiveRange]] = defaultdict(list)
        self.times: defaultdict[Place, int] = defaultdict(int)  # a bit for each, if it is in use

    def add(self, live_range: LiveRange, place: Place) -> None:
        live_range.place = place
        self.ranges[place].append(live_range)
        self.times[place] |= _times(live_range)

    def remove(self, live_range: LiveRange) -> None:
        self.ranges[live_range.place].remove(live_range)
        self.times[live_range.place] &= ~_times(live_range)

    def places_during(self, live_range: LiveRange) -> list[Place]:
        during = _times(live_range)
        return [place for place, times in self.times.items() if times & during]

    def overlapping(self, live_range: LiveRange, place: Place) -> list[LiveRange]:
        start, end = live_range.start, live_range.end
        return [other for other in self.ranges[place] if other.start <= end and start <= other.end]


def _times(live_range: LiveRange) -> int:
    """Bit t + 1 is set if it is live at time t."""
    return (1 << (live_range.end + 2)) - (1 << (live_range.start + 1))

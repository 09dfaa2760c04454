"""After allocation, moves values to better places, now that whole lifetimes are known."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations, groupby
from typing import NamedTuple

from nttforge.backend.allocate.live_ranges import BasicBlock, LiveRange, rewrite_blocks
from nttforge.backend.allocate.spills import SpillPlaces
from nttforge.backend.allocate.state import Allocated, Place, Pools
from nttforge.ir.machine import Form, Instruction, Line, Machine, Repeat
from nttforge.ir.nodes import CORE


def recolour(code: Allocated, pools: Pools) -> Allocated:
    """Preserves what is computed, and every place at the edges of loops.

    Needs no register that the code has not written, and grows its frame if it must.
    """
    machine, spills = pools.machine, SpillPlaces(code, pools)
    usable = [register for register in pools.work[CORE] if register in code.written]

    def improve(block: BasicBlock) -> None:
        if machine.reassigns_spills:
            spills.improve(block)
        _Colours(block, machine, usable).improve()

    lines = rewrite_blocks(code.lines, code.live_out, improve)
    lines = _without_idle_moves(lines, machine.banks[CORE].move)
    return code._replace(lines=lines, frame_bytes=spills.frame_bytes)


def _without_idle_moves(lines: Sequence[Line], move: Form) -> list[Line]:
    kept: list[Line] = []
    for line in lines:
        if isinstance(line, Repeat):
            kept.append(line._replace(body=_without_idle_moves(line.body, move)))
        elif not (
            isinstance(line, Instruction) and line.form is move and line.reads == line.writes
        ):
            kept.append(line)
    return kept


class _Affinity(NamedTuple):
    """Live ranges whose registers should agree in some way."""

    ranges: Sequence[LiveRange]
    cost: Callable[[Sequence[LiveRange]], int]  # 0 if they do; it also judges any two of them


class _Colours:
    """Swaps pairs of work registers, so that ldm and stm lists ascend and moves vanish."""

    def __init__(self, block: BasicBlock, machine: Machine, usable: Sequence[str]) -> None:
        self.block, self.machine, self.usable = block, machine, usable
        self.rank: dict[Place, int] = {r: n for n, r in enumerate(machine.banks[CORE].work)}
        self.at = {mention: each for each in block.ranges for mention in each.mentions}
        self.affinities = [*self.of_transfers(), *self.of_moves()]

    def of_transfers(self) -> Iterator[_Affinity]:
        """Neighbouring loads or stores through one stepping pointer want ascending registers."""
        if not self.machine.merges_transfers:
            return
        names = [mode.stepping for mode in self.machine.memory.values() if mode.stepping]
        stepping = {form for name in names for form in self.machine.forms[name]}

        def stream(number: int) -> tuple[Form, LiveRange] | None:
            form = self.block.instructions[number].form
            return (form, self.at[number, 0]) if form in stepping else None

        for key, numbers in groupby(range(len(self.block.instructions)), stream):
            if key is not None:
                # A load's word is its second result, and a store's is its second operand.
                word = 1 if key[0].unit == "load" else 2
                data = [self.at[number, word] for number in numbers]
                if len(data) > 1:
                    yield _Affinity(data, self.inversions)

    def of_moves(self) -> Iterator[_Affinity]:
        """A move between work registers wants them to be the same."""
        move = self.machine.banks[CORE].move
        for number, instruction in enumerate(self.block.instructions):
            if instruction.form is move:
                to, source = self.at[number, 0], self.at[number, 1]
                if to.place in self.rank and source.place in self.rank and not to.overlaps(source):
                    yield _Affinity((to, source), _moves_between)

    def inversions(self, ranges: Sequence[LiveRange]) -> int:
        ranks = [self.rank[live_range.place] for live_range in ranges]
        return sum(earlier > later for earlier, later in combinations(ranks, 2))

    def improve(self) -> None:
        improved = True
        while improved:
            improved = False
            for affinity in self.affinities:
                if affinity.cost(affinity.ranges):
                    improved |= self.satisfy(affinity)

    def satisfy(self, affinity: _Affinity) -> bool:
        """Swap its own registers where two disagree, then try others. Says if that helped."""
        ranges, cost = affinity
        improved = False
        for one, other in combinations(ranges, 2):
            if cost((one, other)):
                improved |= self.swap(one, other.place) or self.swap(other, one.place)
        if len(ranges) > 2 and cost(ranges):
            improved |= any(self.swap(each, to) for each in ranges for to in self.usable)
        return improved

    def swap(self, live_range: LiveRange, to: Place) -> bool:
        """Move it, and all that must then trade places, if that lessens the total cost."""
        origin = live_range.place
        if origin == to or origin not in self.usable or to not in self.usable:
            return False
        pair = origin, to
        chain = _kempe_chain(live_range, [r for r in self.block.ranges if r.place in pair])
        if any(link.fixed for link in chain):
            return False
        affected = [each for each in self.affinities if not chain.isdisjoint(each.ranges)]
        before = sum(cost(ranges) for ranges, cost in affected)
        _trade(chain, *pair)
        if sum(cost(ranges) for ranges, cost in affected) < before:
            return True
        _trade(chain, *pair)
        return False


def _moves_between(pair: Sequence[LiveRange]) -> int:
    return 0 if pair[0].place == pair[1].place else 1


def _kempe_chain(member: LiveRange, ranges: Iterable[LiveRange]) -> set[LiveRange]:
    """Those of `ranges` that are linked to `member` by overlaps."""
    chain: set[LiveRange] = set()
    end = -2
    for other in sorted(ranges, key=lambda other: other.start):
        if other.start > end:
            if member in chain:
                break
            chain = set()
        chain.add(other)
        end = max(end, other.end)
    return chain


def _trade(ranges: Iterable[LiveRange], one: Place, other: Place) -> None:
    for live_range in ranges:
        live_range.place = other if live_range.place == one else one

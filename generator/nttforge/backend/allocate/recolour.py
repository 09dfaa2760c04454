"""After allocation, moves values to better places, now that whole lifetimes are known."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence, Set
from itertools import combinations, groupby

from nttforge.backend.allocate.live_ranges import Run, Web, rewrite_runs
from nttforge.backend.allocate.state import Place, RegisterFile
from nttforge.ir.machine import Instruction, Line, Machine
from nttforge.ir.nodes import CORE


def is_cramped(machine: Machine) -> bool:
    """Whether there is anything to gain here: just core registers, of which some only park."""
    return list(machine.banks) == [CORE] and bool(machine.banks[CORE].park)


def rename(lines: Sequence[Line], state: RegisterFile, live_out: Set[Place]) -> list[Line]:
    """Preserves what is computed, and every place at the edges of loops.

    Needs no register that `state` has not written, and grows its frame if it must.
    """

    if not is_cramped(state.machine):
        return list(lines)

    def improve(run: Run) -> None:
        _Refuges(run, state).improve()
        _Colours(run, state).improve()

    return rewrite_runs(lines, state.machine, live_out, improve)


def share_out_parking(lines: list[Line], state: RegisterFile, live_out: Set[Place]) -> list[Line]:
    """The part of `rename` that changes the cost most, for comparing trials."""
    spill = state.machine.banks[CORE].spill
    on_stack = any(isinstance(line, Instruction) and line.form is spill for line in lines)
    if not on_stack or not is_cramped(state.machine):
        return lines
    return rewrite_runs(lines, state.machine, live_out, lambda run: _Refuges(run, state).improve())


class _Refuges:
    """Gives parking registers to the spilled values that are fetched most in the least time."""

    def __init__(self, run: Run, state: RegisterFile) -> None:
        self.run, self.state = run, state
        bank, parking = state.machine.banks[CORE], state.pools[CORE].park
        self.registers = [register for register in parking if register in state.written]
        self.parked = bank.to_park or bank.move, bank.from_park or bank.move
        self.stacked = bank.spill, bank.reload
        copies = {id(form) for form in (*self.parked, *self.stacked)}
        self.spilled: list[Web] = []
        self.taken: defaultdict[Place, list[Web]] = defaultdict(list)
        for web in run.webs:
            is_refuge = web.place in parking or isinstance(web.place, int)
            forms = (id(run.instructions[number].form) for number, _ in web.mentions)
            is_movable = is_refuge and not web.fixed and copies.issuperset(forms)
            (self.spilled if is_movable else self.taken[web.place]).append(web)

    def improve(self) -> None:
        if not self.registers or not any(isinstance(web.place, int) for web in self.spilled):
            return
        losers = [loser for web in self.spilled if (loser := self.park(web))]
        for web in sorted(losers, key=lambda web: web.start):
            busy = [place for place in self.taken if self.rivals(place, web)]
            web.place = slot = self.state.fork([]).free_slot(CORE, busy)
            self.taken[slot].append(web)
            self.state.frame_bytes = max(self.state.frame_bytes, slot + self.state.slot_bytes(CORE))
        instructions = self.run.instructions
        for web in self.spilled:
            forms = self.stacked if isinstance(web.place, int) else self.parked
            for number, argument in web.mentions:
                instructions[number] = instructions[number]._replace(form=forms[argument])

    def rivals(self, place: Place, web: Web) -> list[Web]:
        return [other for other in self.taken[place] if other.overlaps(web)]

    def park(self, web: Web) -> Web | None:
        """Find `web` a register. Gives the value that must go to the stack instead, if any."""
        rivals = [(register, self.rivals(register, web)) for register in self.registers]
        for register, others in rivals:
            if not others:
                web.place = register
                self.taken[register].append(web)
                return None
        movable = [
            others[0] for _, others in rivals if others[0] in self.spilled and not others[1:]
        ]
        loser = min([web, *movable], key=lambda w: len(w.mentions) / (w.end - web.start + 1))
        if loser is not web:
            web.place = loser.place
            self.taken[web.place].remove(loser)
            self.taken[web.place].append(web)
        return loser


class _Colours:
    """Swaps pairs of work registers, so that ldm and stm lists ascend and moves vanish."""

    def __init__(self, run: Run, state: RegisterFile) -> None:
        self.run = run
        self.usable = [r for r in state.pools[CORE].work if r in state.written]
        self.rank: dict[Place, int] = {r: n for n, r in enumerate(state.machine.banks[CORE].work)}
        self.wishes: list[tuple[Sequence[Web], Callable[[Sequence[Web]], int]]] = []
        stepping = {
            id(form)
            for memory in state.machine.memory.values()
            for form in state.machine.forms.get(memory.stepping or "", ())
        }

        def stream(number: int) -> tuple[int, Web] | None:
            form = run.instructions[number].form
            return (id(form), run.at[number, 0]) if id(form) in stepping else None

        for key, numbers in groupby(range(len(run.instructions)), stream):
            if key is None:
                continue
            # A load's word is its second result, and a store's is its second operand.
            data = [run.at[n, 1 if run.instructions[n].form.kind == "load" else 2] for n in numbers]
            if len(data) > 1:
                self.wishes.append((data, self.disorder))
        for number, instruction in enumerate(run.instructions):
            if instruction.form is state.machine.banks[CORE].move:
                to, source = pair = run.at[number, 0], run.at[number, 1]
                if {to.place, source.place} <= self.rank.keys() and not to.overlaps(source):
                    self.wishes.append((pair, _apart))

    def disorder(self, webs: Sequence[Web]) -> int:
        ranks = [self.rank[web.place] for web in webs]
        return sum(earlier > later for earlier, later in combinations(ranks, 2))

    def improve(self) -> None:
        improved = True
        while improved:
            improved = False
            for webs, regret in self.wishes:
                for one, other in combinations(webs, 2) if regret(webs) else ():
                    if regret((one, other)):
                        improved |= self.swap(one, other.place) or self.swap(other, one.place)
                if regret(webs) and len(webs) > 2:
                    improved |= any(self.swap(web, to) for web in webs for to in self.usable)

    def swap(self, web: Web, to: Place) -> bool:
        """Move `web`, and all that must then trade places, if that lessens the total regret."""
        pair = web.place, to
        if web.place == to or not all(place in self.usable for place in pair):
            return False
        chain = _chain(web, [other for other in self.run.webs if other.place in pair])
        if any(link.fixed for link in chain):
            return False
        affected = [wish for wish in self.wishes if not chain.isdisjoint(wish[0])]
        before = sum(regret(webs) for webs, regret in affected)
        _trade(chain, pair)
        if sum(regret(webs) for webs, regret in affected) < before:
            return True
        _trade(chain, pair)
        return False


def _apart(webs: Sequence[Web]) -> int:
    return webs[0].place != webs[1].place


def _chain(web: Web, webs: Iterable[Web]) -> set[Web]:
    """Those of `webs` that are linked to `web` by overlaps."""
    chain: set[Web] = set()
    end = -2
    for other in sorted(webs, key=lambda other: other.start):
        if other.start > end:
            if web in chain:
                break
            chain = set()
        chain.add(other)
        end = max(end, other.end)
    return chain


def _trade(webs: Iterable[Web], pair: tuple[Place, Place]) -> None:
    for web in webs:
        web.place = pair[web.place == pair[0]]

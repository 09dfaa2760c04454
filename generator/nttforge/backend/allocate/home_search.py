"""Searches the homes of an innermost loop, by allocating its body with each choice."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from nttforge.backend.allocate.homes import Homes, Tenant, Tiers, assign_homes, candidate_tiers
from nttforge.backend.allocate.state import OutOfRegisters, Place, RegisterFile
from nttforge.ir.cost import count_spills
from nttforge.ir.nodes import Item

_REFINEMENTS = 4
_CROWDED = 64  # spills in a turn, from which few tenants can be worth a register


class Trial(NamedTuple):
    """One turn of a loop, allocated."""

    homes: Homes
    state: RegisterFile
    cycles: float
    left: Homes  # homes that would have needed fewer moves at the end of the turn

    @property
    def spills(self) -> int:
        return count_spills(self.state.lines)


class Search:
    def __init__(
        self, allocate: Callable[[Homes], Trial], tenants: Sequence[Tenant], state: RegisterFile
    ) -> None:
        self.allocate = allocate
        self.tenants = tenants
        self.state = state
        self.trials: dict[tuple[tuple[Item, Place], ...], Trial | None] = {}
        self.failure = OutOfRegisters("no register is left for a loop")
        self.best: Trial | None = None
        self.tiers = Tiers(0, 0)

    def attempt(self, homes: Homes) -> Trial | None:
        if (key := tuple(homes)) not in self.trials:
            try:
                self.trials[key] = self.allocate(homes)
            except OutOfRegisters as error:
                self.trials[key], self.failure = None, error
        return self.trials[key]

    def improves(self, tiers: Tiers) -> bool:
        trial = self.attempt(assign_homes(self.tenants, tiers, self.state))
        if trial is None or (self.best and trial.cycles >= self.best.cycles):
            return False
        self.best, self.tiers = trial, tiers
        return True

    def spills_much(self, tiers: Tiers) -> bool:
        trial = self.attempt(assign_homes(self.tenants, tiers, self.state))
        return trial is not None and trial.spills > _CROWDED

    def over_tiers(self) -> Tiers:
        """Try fewer and fewer tenants in work registers, until that has stopped paying."""
        rows = list(candidate_tiers(self.tenants, self.state))
        parking = sum(len(pool.park) for pool in self.state.pools.values())
        if self.spills_much(rows[0][0]) and self.spills_much(Tiers(0, parking)):
            rows = [[Tiers(0, parking)]]
        for row in rows:
            if not sum(map(self.improves, row)) and self.best:
                break
        # Where values spill, tenants and spills compete for both kinds of register.
        while self.best and self.best.spills:
            work, spare = self.tiers
            steps = (
                (-1, 0),
                (0, 1),
                (-1, 1),
                (1, 0),
                (0, -1),
                (-2, 0),
                (0, 2),
                (0, parking - spare),
            )
            near = (Tiers(work + more, spare + freed) for more, freed in steps)
            if not any(self.improves(t) for t in near if t.work >= 0 <= t.spare_parking <= parking):
                break
        return self.tiers

    def refined(self) -> Trial:
        """The best trial, after letting data that passes between turns stay where it ends up."""
        if self.best is None:
            raise self.failure
        trials = [self.best]
        while len(trials) <= _REFINEMENTS and (trial := self.attempt(trials[-1].left)):
            trials.append(trial)
        return min(trials, key=lambda trial: trial.cycles)

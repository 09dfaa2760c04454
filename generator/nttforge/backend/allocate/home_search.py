"""Searches the homes of an innermost loop, by allocating its body with each choice."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from nttforge.backend.allocate.homes import LoopValue, Quota, assign_homes, candidate_quotas
from nttforge.backend.allocate.state import Allocated, Homes, OutOfRegisters, RegisterFile
from nttforge.ir.machine import Instruction

_REFINEMENTS = 4
_MANY_SPILLS = 64  # in a turn; from there on, few values can be worth a register of their own
# Changes of (work, spare_parking), in the order in which they are tried.
_NEIGHBOURS = ((-1, 0), (0, 1), (-1, 1), (1, 0), (0, -1), (-2, 0), (0, 2))


class AllocatedTurn(NamedTuple):
    homes: Homes
    code: Allocated
    branch: Instruction


class HomeTrial(NamedTuple):
    """What one choice of homes gives."""

    turn: AllocatedTurn
    cycles: float
    spills: int
    as_left: Homes  # homes that would have needed fewer moves at the end of the turn


class HomeSearch:
    """`state` is the one before the loop, and `allocate` may raise OutOfRegisters."""

    def __init__(
        self,
        allocate: Callable[[Homes], HomeTrial],
        values: Sequence[LoopValue],
        state: RegisterFile,
    ) -> None:
        self.allocate = allocate
        self.values = values
        self.state = state
        self.parking = sum(map(len, state.pools.park.values()))
        self.failure = OutOfRegisters("no register is left for a loop")
        self.failed: set[Homes] = set()
        self.best: HomeTrial | None = None
        self.quota = Quota(0, 0)  # of the best

    def attempt(self, homes: Homes) -> HomeTrial | None:
        homes = tuple(homes)
        if homes not in self.failed:
            try:
                return self.allocate(homes)
            except OutOfRegisters as error:
                self.failed.add(homes)
                self.failure = error
        return None

    def improves(self, quota: Quota) -> bool:
        trial = self.attempt(assign_homes(self.values, quota, self.state))
        if trial is None or (self.best and trial.cycles >= self.best.cycles):
            return False
        self.best, self.quota = trial, quota
        return True

    def spills_much(self, quota: Quota) -> bool:
        trial = self.attempt(assign_homes(self.values, quota, self.state))
        return trial is not None and trial.spills > _MANY_SPILLS

    def best_quota(self) -> Quota:
        """Try fewer and fewer values in work registers, until that has stopped paying."""
        rows = list(candidate_quotas(self.values, self.state.pools))
        no_registers = Quota(0, self.parking)
        if self.spills_much(rows[0][0]) and self.spills_much(no_registers):
            rows = [[no_registers]]
        for row in rows:
            improved = [quota for quota in row if self.improves(quota)]
            if self.best and not improved:
                break
        # Where values spill, homes and spills compete for both kinds of register.
        while self.best and self.best.spills:
            if not any(map(self.improves, self.neighbours())):
                break
        return self.quota

    def neighbours(self) -> list[Quota]:
        work, spare = self.quota
        near = [Quota(work + more, spare + freed) for more, freed in _NEIGHBOURS]
        near.append(Quota(work, self.parking))
        return [q for q in near if q.work >= 0 and 0 <= q.spare_parking <= self.parking]

    def refined(self) -> HomeTrial:
        """The best trial, after letting data that passes between turns stay where it ends up."""
        if self.best is None:
            raise self.failure
        trials = [self.best]
        while len(trials) <= _REFINEMENTS and (trial := self.attempt(trials[-1].as_left)):
            trials.append(trial)
        return min(trials, key=lambda trial: trial.cycles)

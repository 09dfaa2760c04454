"""The search: a fixed number of rounds, each decided by the figures of those before it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from typing import Any, NamedTuple

from nttcheck.errors import CheckFailed
from nttforge import dsl
from nttforge.driver.pipeline import generate_routine
from nttforge.dsl.source import one_line, schedule_source
from nttforge.explorer import moves
from nttforge.explorer.frontier import Limits, Point, Setting, Trial, frontier, thinned, undominated
from nttforge.explorer.trials import prove_kernel, try_kernel
from nttforge.explorer.workers import Job, Workers
from nttforge.ir.nodes import CORE
from nttforge.resolve.platform import resolve_platform
from nttforge.resolve.schedule import Resolved

_GOALS = (0.01, 0.5, 1.5, 4, 15)  # values of Schedule.optimize, beside its two words
_ENDS = (Setting("speed"), Setting("size"))
_MIDDLE = Setting(4)
_FRUGAL = (Setting(1.5, fewer_registers=True), Setting("size", fewer_registers=True))
_SMALL_BUDGET = 4
_UNROLLINGS_KEPT = 2
_ROUNDS = 3
_TRIALS_PER_ROUND = 24  # of all transforms together
MOST_POINTS = 16


class Candidate(NamedTuple):
    setting: Setting
    position: int
    kernel: dsl.Kernel


@dataclass(frozen=True)
class Exploration:
    points: list[Point]  # proved; from smallest to fastest
    best: Point | None  # for the limits, if there are any; it may only be the nearest
    written: Point  # the schedule as it stands
    measured: int
    refused: int
    faults: list[str]  # variants that the generator or the proof failed on


class Search:
    def __init__(self, schedule: dsl.Schedule, resolved: Resolved) -> None:
        self.resolved = resolved
        self.schedule = replace(schedule, prefix=resolved.prefix)  # every point has these symbols
        self.tried: set[str] = set()
        self.trials: list[Trial] = []
        self.refused = 0
        self.faults: list[str] = []

    def run(self, pool: Workers, limits: Limits) -> Exploration:
        """Raises what `build` would, if the schedule cannot be generated as it stands."""
        written = self._as_written(pool)
        self._try(pool, (c for end in _ENDS for c in self._plain(end)), "finding both ends")
        between = [*map(Setting, _GOALS), *(_FRUGAL if self._fewer_registers() else ())]
        settings = [*_ENDS, *between]
        self._try(pool, self._between(between, list(self.trials)), "weighing bytes")
        self._try(pool, self._alternatives(list(self.trials)), "trying alternatives")
        self._try(pool, list(self._best_unrollings(settings)), "unrolling")
        for number in range(1, _ROUNDS + 1):
            steps = islice(self._untried(self._refinements()), _TRIALS_PER_ROUND)
            self._try(pool, list(steps), f"refining, round {number} of {_ROUNDS}")
        measured = len(self.trials)
        points, best = self._proved(pool, limits)
        return Exploration(points, best, written, measured, self.refused, self.faults)

    def schedule_of(self, setting: Setting, kernels: Sequence[dsl.Kernel]) -> dsl.Schedule:
        shared: dict[str, Any] = {"optimize": setting.optimize}
        if setting.fewer_registers:
            shared["registers"] = self._fewer_registers()
        return replace(self.schedule, kernels=kernels, **shared)

    def _fewer_registers(self) -> dsl.Registers | None:
        """What is not used is not saved, and that spares stack. None if the schedule has said."""
        given = self.schedule.registers or dsl.Registers()
        platform = self.resolved.platform
        if platform.target.core.architecture != "armv6-m":
            return replace(given, budget=_SMALL_BUDGET) if given.budget is None else None
        pinned = set(given.pin.values()) & set(platform.machine.banks[CORE].park)
        return replace(given, high=len(pinned)) if given.high is None else None

    def _as_written(self, pool: Workers) -> Point:
        self._try(pool, self._plain(Setting(self.schedule.optimize)), "measuring the schedule")
        point, done = Point(), {trial.position: trial for trial in self.trials}
        for position, request in enumerate(self.resolved.requests):
            if position not in done:
                generate_routine(self.resolved, request)  # here, the error has the user's line
                raise self._failure(f"{request.contract.symbol} could not be measured")
            point = point.plus(done[position])
        return point

    def _plain(self, setting: Setting) -> Iterator[Candidate]:
        return (Candidate(setting, *entry) for entry in enumerate(self.schedule.kernels))

    def _between(self, settings: list[Setting], seeds: list[Trial]) -> Iterator[Candidate]:
        """Searching for merges is the dear part, so a transform borrows those of the nearer end."""
        outlines = {(seed.setting, seed.position): seed.outline for seed in seeds}
        for setting in settings:
            nearer = _ENDS[self._rate(setting) >= self._rate(_MIDDLE)]
            for _, position, kernel in self._plain(setting):
                if isinstance(kernel, dsl.Transform) and (
                    found := outlines.get((nearer, position))
                ):
                    kernel = moves.filled(kernel, moves.merges_only(found))
                yield Candidate(setting, position, kernel)

    def _rate(self, setting: Setting) -> float:
        return resolve_platform(self.schedule_of(Setting(setting.optimize), ())).cycles_per_byte

    def _alternatives(self, seeds: list[Trial]) -> Iterator[Candidate]:
        for seed in seeds:
            written, variants = self.schedule.kernels[seed.position], list[dsl.Kernel]()
            if isinstance(written, dsl.Transform) and seed.outline:
                if seed.setting in _ENDS:
                    variants += moves.other_arithmetic(written, seed.outline)
                if seed.setting in (_MIDDLE, _ENDS[1]):
                    variants += moves.other_tables(written, seed.outline)
                if seed.setting == _MIDDLE:
                    variants += moves.merged_by(written, seed.outline, 2)
                    variants += moves.merged_by(written, seed.outline, 3)
                if seed.setting.fewer_registers:
                    variants += moves.merged_by(written, seed.outline, 1)
            elif seed.setting == _ENDS[0]:
                variants += moves.unrollings(written, self.resolved.ring.n)
            yield from (Candidate(seed.setting, seed.position, kernel) for kernel in variants)

    def _best_unrollings(self, settings: list[Setting]) -> Iterator[Candidate]:
        """Each setting gets those that suit its goal, of the many that were tried with one."""
        for position, written in enumerate(self.schedule.kernels):
            if isinstance(written, dsl.Transform):
                continue
            curve = undominated(Point().plus(t) for t in self.trials if t.position == position)
            for setting in settings:
                rate = self._rate(setting)
                ranked = sorted(curve, key=lambda point: point.cycles + rate * point.flash)
                for point in ranked[:_UNROLLINGS_KEPT]:
                    yield Candidate(setting, position, point.trials[0].kernel)

    def _refinements(self) -> Iterator[Candidate]:
        """Each transform on the frontier takes a step in turn."""
        points = thinned(frontier(self.trials, len(self.schedule.kernels)), MOST_POINTS)
        queues = []
        for trial in dict.fromkeys(t for p in (*points[-1:], *points) for t in p.trials):
            written = self.schedule.kernels[trial.position]
            if isinstance(written, dsl.Transform) and trial.outline:
                steps = moves.refinements(written, trial.outline)
                queues.append(
                    list(self._untried(Candidate(trial.setting, trial.position, k) for k in steps))
                )
        return (step for turn in zip_longest(*queues) for step in turn if step)

    def _job(self, candidate: Candidate) -> Job:
        kernels = list(self.schedule.kernels)
        kernels[candidate.position] = candidate.kernel
        source = schedule_source(self.schedule_of(candidate.setting, kernels), "A trial.")
        return Job(try_kernel, (source, candidate.position))

    def _untried(self, candidates: Iterable[Candidate]) -> Iterator[Candidate]:
        seen = set(self.tried)
        for candidate in candidates:
            if (key := self._job(candidate).key) not in seen:
                seen.add(key)
                yield candidate

    def _try(self, pool: Workers, candidates: Iterable[Candidate], doing: str) -> None:
        fresh = list(self._untried(candidates))
        jobs = [self._job(candidate) for candidate in fresh]
        self.tried.update(job.key for job in jobs)
        for candidate, record in zip(fresh, pool.run(jobs, doing), strict=True):
            if "refused" in record:
                self.refused += 1
            elif "failed" in record:
                self._note_fault(candidate, record["failed"])
            else:
                outline = record["outline"] and moves.Outline(*record["outline"])
                code = record["code"]["assembly"], record["code"]["contract"]
                figures = record["figures"], record["tables"], record["method"]
                self.trials.append(Trial(*candidate, *figures, outline, code))

    def _proved(self, pool: Workers, limits: Limits) -> tuple[list[Point], Point | None]:
        """A kernel that is not proved leaves the field, and the frontier is drawn again."""
        while every := frontier(self.trials, len(self.schedule.kernels), limits.stack):
            best = limits.best(every) if limits != Limits() else None
            kept = thinned(every, MOST_POINTS)
            points = [point for point in every if point is best or point in kept]
            trials = {trial.code: trial for point in points for trial in point.trials}
            proofs = pool.run([Job(prove_kernel, code) for code in trials], "proving")
            failed = {c: p for c, p in zip(trials, proofs, strict=True) if not p["proved"]}
            if not failed:
                return points, best
            for code, proof in failed.items():
                self._note_fault(trials[code], f"not proved: {proof['reason']}")
            self.trials = [trial for trial in self.trials if trial.code not in failed]
        raise self._failure("no variant of the schedule could be proved")

    def _note_fault(self, variant: Candidate | Trial, reason: str) -> None:
        symbol = self.resolved.requests[variant.position].contract.symbol
        schedule = one_line(self.schedule_of(variant.setting, [variant.kernel]))
        self.faults.append(f"{symbol}: {reason}, in {schedule}")

    def _failure(self, message: str) -> CheckFailed:
        fix = "`nttforge build` shows more. Please report the schedule."
        return CheckFailed(message, why=self.faults[:5], fix=fix)

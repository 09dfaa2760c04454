"""Chooses what passes between the kernels of a private domain, by generating and measuring them.

The candidates are found link by link at the default rate, so they do not depend on `optimize`. The
schedule's own rate then picks one of them, or none if that would be slower or is not proved.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from nttcheck.errors import CheckFailed
from nttcheck.spec.chains import check_chain
from nttcheck.spec.contract import Condition
from nttforge import dsl
from nttforge.backend.platform import SPEED
from nttforge.driver.artifact import Artifact
from nttforge.driver.check import require_proof
from nttforge.driver.flash import fits_flash
from nttforge.driver.keys import digest
from nttforge.driver.link import assembled
from nttforge.driver.offers import Offers
from nttforge.driver.rates import Versions, flash_of, monotone_versions
from nttforge.driver.trials import Record, trial_tasks
from nttforge.driver.unit import UnitRequest
from nttforge.driver.workers import Workers
from nttforge.kernels.kind import Request
from nttforge.numbers.interval import Interval
from nttforge.resolve.chain import Link
from nttforge.resolve.domain import Domain, Passed
from nttforge.resolve.schedule import Resolved, resolve

_FOLLOWED = 3  # of the partial chains, from one link to the next
_SLACK = 32  # a range that is not proved gets this fraction of its width more at each end


class _Partial(NamedTuple):
    passed: Passed = ()
    cost: float = 0
    # It asks no more of the first kernel than a public domain does, so no rate's code loses by it.
    lenient: bool = False


def settled(schedule: dsl.Schedule, name: str, workers: Workers) -> dsl.Schedule:
    """With the choices of its private domain, if it has one, written into its kernels."""
    public = resolve(schedule, name)
    if not (public.private and Domain(schedule, public).is_open):
        return schedule
    return _Search(schedule, public, workers).best()


def resolve_settled(schedule: dsl.Schedule, name: str, workers: Workers) -> Resolved:
    return resolve(settled(schedule, name, workers), name)


class _Search:
    def __init__(self, schedule: dsl.Schedule, public: Resolved, workers: Workers) -> None:
        self.public, self.workers = public, workers
        self.domain = Domain(schedule, public)
        for_speed = replace(schedule, optimize="speed")
        self.for_speed = Domain(for_speed, resolve(for_speed, public.name))
        self.records: dict[str, Record] = {}
        # How often each kernel runs for one result of the chain: once for each operand.
        self.calls = dict.fromkeys(
            (x for link in public.links for x in (link.giver, link.taker)), 1
        )
        for link in reversed(public.links):
            taker = public.requests[link.taker].contract
            operands = sum(taker.polynomials(buffer) for buffer in taker.buffers[1:]) or 1
            self.calls[link.giver] = operands * self.calls[link.taker]

    def best(self) -> dsl.Schedule:
        """Where nothing works, the public contracts stand, and building them says why."""
        candidates = self._candidates()
        # The checker derives its own ranges, which can be a little wider than the generator's.
        for attempt in (candidates, [self._loosened(passed) for passed in candidates]):
            if (chosen := self._fastest(attempt)) is None:
                break
            if self._is_proved(*chosen):
                return chosen[0]
        return self.domain.filled(())

    def _fastest(self, candidates: Sequence[Passed]) -> tuple[dsl.Schedule, Versions] | None:
        """None unless it beats the public contracts, which come first here."""
        schedules = [self.domain.filled(passed) for passed in ((), *candidates)]
        resolved = [resolve(schedule, self.public.name) for schedule in schedules]
        found = monotone_versions([each.requests for each in resolved], self._tried)
        fit = {
            number: versions
            for number, (each, versions) in enumerate(zip(resolved, found, strict=True))
            if versions and check_chain(each.contract, each.chain).proved
        }
        allowed = [x for x in fit if 0 not in fit or self._is_no_slower(fit[x], fit[0])]
        best = min(allowed, key=lambda number: self._cost(fit[number]), default=0)
        return (schedules[best], fit[best]) if best else None

    def _loosened(self, passed: Passed) -> Passed:
        def loosened(link: Link, given: Condition) -> Condition:
            bound = Interval(*given.range)
            if self.domain.wanted(link).range or bound.width <= 2 * self.public.ring.q:
                return given
            bound = bound.inset(-bound.width // _SLACK) & Interval(*given.dtype.range)
            return replace(given, range=(bound.low, bound.high))

        return tuple(map(loosened, self.public.links, passed))

    def _is_proved(self, schedule: dsl.Schedule, versions: Versions) -> bool:
        """A build then finds these proofs in the cache."""
        kernels = (Artifact.from_json(record["artifact"], x.contract) for x, record in versions)
        unit = UnitRequest.of(resolve(schedule, self.public.name)).filled(kernels)
        if not fits_flash(unit.kernels, unit.platform.target):
            return False
        try:
            with assembled(unit) as built:
                require_proof(built, self.workers)
        except CheckFailed:
            return False
        return True

    def _cost(self, versions: Versions) -> float:
        return self._cycles(versions)[-1] + self.public.platform.cycles_per_byte * flash_of(
            versions
        )

    def _cycles(self, versions: Versions) -> tuple[int, int, int]:
        """Of each of the chain's kernels once; of every kernel once; and with the chain's calls."""
        cycles = [version.record["figures"]["cycles"] for version in versions]
        repeats = sum((calls - 1) * cycles[position] for position, calls in self.calls.items())
        return sum(cycles[position] for position in self.calls), sum(cycles), sum(cycles) + repeats

    def _is_no_slower(self, versions: Versions, public: Versions) -> bool:
        return all(
            x <= y for x, y in zip(self._cycles(versions), self._cycles(public), strict=True)
        )

    def _candidates(self) -> list[Passed]:
        partials = [_Partial()]
        for number, link in enumerate(self.public.links):
            partials = self._cheapest([*self._extended(partials)])
            if link.taker not in (later.giver for later in self.public.links[number:]):
                partials = self._cheapest([*self._with_taker(partials)])
        best = [*partials[:1], *[partial for partial in partials if partial.lenient][:1]]
        return list(dict.fromkeys(partial.passed for partial in best))

    def _cheapest(self, partials: Sequence[_Partial]) -> list[_Partial]:
        """The best few of each sort. An order may cost here, and pay in the next kernel."""
        # The default rate has its own plan's ranges, which are never worse than lenient ones.
        needs_lenient = self.public.platform.cycles_per_byte != SPEED
        kept, counts = [], Counter[object]()
        for partial in sorted(dict.fromkeys(partials), key=lambda partial: partial.cost):
            sort = partial.lenient, partial.passed[-1].order
            counts[sort] += 1
            if counts[sort] <= _FOLLOWED and (needs_lenient or not partial.lenient):
                kept.append(partial)
        return kept

    def _extended(self, partials: Sequence[_Partial]) -> Iterator[_Partial]:
        """Each with every output that the next kernel might give."""
        steps = [
            (partial, offers, output)
            for partial in partials
            for offers in [Offers(self.for_speed, partial.passed)]
            for output in offers.outputs()
        ]
        chains = [(*partial.passed, output) for partial, _, output in steps]
        costs = self._costs(chains, [offers.link.giver for _, offers, _ in steps])
        for (partial, offers, output), (cost, record) in zip(steps, costs, strict=True):
            if cost is None:
                continue
            reach = Interval(*record.get("reach", output.range))
            narrow = offers.narrowed(output, reach)
            yield partial._replace(passed=(*partial.passed, narrow), cost=partial.cost + cost)
            if not partial.passed and output.dtype == offers.arrays.result.after.dtype:
                yield _Partial((output,), cost, lenient=True)

    def _with_taker(self, partials: Sequence[_Partial]) -> Iterator[_Partial]:
        """With the cost of the kernel that ends the chain."""
        takers = [self.public.links[len(partial.passed) - 1].taker for partial in partials]
        costs = self._costs([partial.passed for partial in partials], takers)
        for partial, (cost, _) in zip(partials, costs, strict=True):
            if cost is not None:
                yield partial._replace(cost=partial.cost + cost)

    def _costs(
        self, chains: Sequence[Passed], positions: Sequence[int]
    ) -> Iterator[tuple[float | None, Record]]:
        """Of one kernel of each chain; None if it is refused."""
        requests = map(self.for_speed.request, chains, positions)
        records = self._tried([replace(request, peers=()) for request in requests])
        for position, record in zip(positions, records, strict=True):
            if "artifact" not in record:
                yield None, record
                continue
            figures = record["figures"]
            size = figures["code_bytes"] + figures["table_bytes"]
            yield self.calls[position] * figures["cycles"] + SPEED * size, record

    def _tried(self, requests: Sequence[Request]) -> list[Record]:
        """Each only once, even without a cache."""
        keys = list(map(digest, requests))
        new = {key: x for key, x in zip(keys, requests, strict=True) if key not in self.records}
        tasks = trial_tasks(list(new.values()), "choosing the private domain")
        self.records |= zip(new, self.workers.run(tasks), strict=True)
        return [self.records[key] for key in keys]

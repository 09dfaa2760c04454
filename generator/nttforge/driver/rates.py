"""Keeps `optimize` monotone: a higher rate never gives larger code, nor a lower one slower code.

The passes choose by estimates, so they cannot promise that. Instead the rates form a search tree,
with the default at its root. A schedule is generated and measured at each rate on the path to its
own, and at each one it keeps only code that lies between what its ancestors kept. Any two rates
have a common ancestor, which orders them. A tree needs a finite set of rates, hence `RATES`.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from nttforge.backend.platform import RATES, SIZE, SPEED
from nttforge.driver.artifact import Artifact
from nttforge.driver.keys import digest
from nttforge.driver.trials import Record
from nttforge.kernels.kind import Request


class Version(NamedTuple):
    """A kernel as it came out at one rate, which its request has."""

    request: Request
    record: Record

    @property
    def artifact(self) -> Artifact:
        return Artifact.from_json(self.record["artifact"], self.request.contract)

    @property
    def pieces(self) -> dict[str, int]:
        """The bytes of its functions and tables, by name."""
        return {**self.record["functions"], **self.record["tables"]}


Versions = Sequence[Version]  # one of each of a schedule's kernels
TryKernels = Callable[[Sequence[Request]], Sequence[Record]]


def path_to(rate: float) -> list[float]:
    """From the root. The rates that have names come first, so that they take the least work."""
    left, path = list(RATES), []
    while rate in left:
        rung = next((named for named in (SPEED, SIZE) if named in left), left[len(left) // 2])
        path.append(rung)
        left = [other for other in left if other != rung and (other < rung) == (rate < rung)]
    return path


def monotone_versions(
    schedules: Sequence[Sequence[Request]], try_kernels: TryKernels
) -> list[Versions | None]:
    """For the kernels of each schedule; None if one of them cannot be generated."""
    wanted = {
        digest(variant): variant
        for requests in schedules
        for request in requests
        for variant in (request.at_rate(rung) for rung in path_to(request.platform.cycles_per_byte))
    }
    records = dict(zip(wanted, try_kernels(list(wanted.values())), strict=True))

    def version_of(request: Request) -> Version | None:
        record = records[digest(request)]
        return Version(request, record) if "artifact" in record else None

    return [_walk(requests, version_of) for requests in schedules]


def _walk(
    requests: Sequence[Request], version_of: Callable[[Request], Version | None]
) -> Versions | None:
    rate = requests[0].platform.cycles_per_byte
    faster: Versions = ()
    smaller: Versions = ()
    kept = None
    for rung in path_to(rate):
        kept = _cheapest(
            rung, [version_of(each.at_rate(rung)) for each in requests], faster, smaller
        )
        if kept and rung < rate:
            faster = kept
        elif kept:
            smaller = kept
    return kept


def _cheapest(
    rate: float, fresh: Sequence[Version | None], faster: Versions, smaller: Versions
) -> Versions | None:
    """Of the fresh versions and the ancestors', with each kernel and their sum between those."""

    def cost(versions: Versions) -> float:
        return _cycles(versions, "cycles_with_stalls") + rate * _flash(versions)

    options = []
    for number, version in enumerate(fresh):
        before, after = faster[number : number + 1], smaller[number : number + 1]
        fits = [version] if version and _lies_between(before, [version], after) else []
        options.append([*fits, *before, *after])
    if not all(options):
        return None
    # What kernels share can pay for all of them together, though it pays for none alone.
    together = [some[0] for some in options]
    alone = [min(some, key=lambda version: cost([version])) for some in options]
    mixes = (mix for mix in (together, alone, faster, smaller) if mix)
    return min((mix for mix in mixes if _lies_between(faster, mix, smaller)), key=cost)


def _lies_between(faster: Versions, versions: Versions, smaller: Versions) -> bool:
    return all(
        _flash(high) <= _flash(low)
        and all(_cycles(low, key) <= _cycles(high, key) for key in ("cycles", "cycles_with_stalls"))
        for low, high in ((faster, versions), (versions, smaller))
        if low and high
    )


def _cycles(versions: Versions, key: str) -> int:
    return sum(version.record["figures"][key] for version in versions)


def _flash(versions: Versions) -> int:
    """Counting once what they share."""
    sizes: dict[str, int] = {}
    for version in versions:
        sizes |= version.pieces
    return sum(sizes.values())

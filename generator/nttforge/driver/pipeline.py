"""From requests to units, with every obstacle told in the schedule's own terms."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from nttforge import dsl
from nttforge.backend.platform import SPEED
from nttforge.driver.artifact import Artifact, compile_kernel
from nttforge.driver.domain import resolve_settled
from nttforge.driver.flash import fits_flash, too_big
from nttforge.driver.keys import generator_version
from nttforge.driver.rates import Versions, monotone_versions
from nttforge.driver.trials import trial_tasks
from nttforge.driver.unit import Unit, UnitRequest
from nttforge.driver.workers import INLINE, Task, Workers
from nttforge.dsl import arguments
from nttforge.kernels.kind import OBSTACLES, Request, RingRequest
from nttforge.resolve.refusals import refusal


def generate(schedule: dsl.Schedule, name: str) -> Unit:
    """`name` is the stem of the schedule's file."""
    return compile_schedules([UnitRequest.of(resolve_settled(schedule, name, INLINE))])[0]


def compile_schedules(wanted: Sequence[UnitRequest], workers: Workers = INLINE) -> list[Unit]:
    """As `compile_units`, but monotone in `optimize`."""
    chosen = chosen_versions(wanted, workers)
    others = [unit for unit, versions in zip(wanted, chosen, strict=True) if not versions]
    compiled = iter(compile_units(others, workers))
    return [
        _unit_of(unit, versions) if versions else next(compiled)
        for unit, versions in zip(wanted, chosen, strict=True)
    ]


def chosen_versions(wanted: Sequence[UnitRequest], workers: Workers) -> list[Versions | None]:
    """None where the requests stand as they are: at the default rate, or to be refused."""
    weighed = {
        number: unit.requests
        for number, unit in enumerate(wanted)
        if unit.requests[0].platform.cycles_per_byte != SPEED
    }
    found = monotone_versions(
        list(weighed.values()), lambda requests: workers.run(trial_tasks(requests, "generating"))
    )
    by_number = dict(zip(weighed, found, strict=True))
    return [by_number.get(number) for number in range(len(wanted))]


def _unit_of(unit: UnitRequest, versions: Versions) -> Unit:
    kernels: list[Artifact] = []
    for version in versions:
        kernels.append(version.artifact)
        check_fit(unit, version.request, kernels)
    return unit.filled(kernels)


def compile_units(wanted: Sequence[UnitRequest], workers: Workers = INLINE) -> list[Unit]:
    """Raises CheckFailed if a kernel would overflow, or BadInput if it is impossible."""
    tasks = [_task(request) for unit in wanted for request in unit.requests]
    units = []
    with workers.started(tasks) as pending:
        results = iter(pending)
        for unit in wanted:
            kernels: list[Artifact] = []
            for request in unit.requests:
                with explained(unit, request):
                    kernels.append(Artifact.from_json(next(results)(), request.contract))
                check_fit(unit, request, kernels)
            units.append(unit.filled(kernels))
    return units


@contextmanager
def explained(unit: UnitRequest, request: Request) -> Iterator[None]:
    """Around the generation of a kernel."""
    try:
        yield
    except OBSTACLES as obstacle:
        if not isinstance(request, RingRequest):
            raise
        raise refusal(obstacle, unit.written[request.contract.symbol], request) from None


def check_fit(unit: UnitRequest, request: Request, kernels: Sequence[Artifact]) -> None:
    """Raises BadInput unless the last of `kernels`, which is the request's, fits in its unit."""
    symbol = request.contract.symbol
    pieces = {table.name: "table" for table in kernels[-1].tables}
    pieces |= {each.name: "subroutine" for each in kernels[-1].subroutines}
    for name, piece in pieces.items():
        if namesake := unit.written.get(name):
            message = f"a kernel cannot be called {name}"
            why = f"A {piece} of {symbol} has that name."
            raise arguments.error(namesake, "name", message, "give it another name.", why)
    if symbol in unit.written and not fits_flash(kernels, request.platform.target):
        raise too_big(unit.written[symbol], request, kernels)


def _task(request: Request) -> Task:
    label = f"generating {request.contract.symbol}"
    return Task(label, _compile, (request,), key=(generator_version(), request))


def _compile(request: Request) -> dict[str, Any]:
    return compile_kernel(request).to_json()

"""From requests to units, with every obstacle told in the schedule's own terms."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from nttforge import dsl
from nttforge.driver.artifact import Artifact, compile_kernel
from nttforge.driver.flash import fits_flash, too_big
from nttforge.driver.keys import generator_version
from nttforge.driver.unit import Unit, UnitRequest
from nttforge.driver.workers import INLINE, Task, Workers
from nttforge.dsl import arguments
from nttforge.kernels.kind import OBSTACLES, Request, RingRequest
from nttforge.resolve.refusals import refusal
from nttforge.resolve.schedule import resolve


def generate(schedule: dsl.Schedule, name: str) -> Unit:
    """`name` is the stem of the schedule's file."""
    return compile_units([UnitRequest.of(resolve(schedule, name))])[0]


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
    for table in kernels[-1].tables:
        if namesake := unit.written.get(table.name):
            message = f"a kernel cannot be called {table.name}"
            why = f"A table of {symbol} has that name."
            raise arguments.error(namesake, "name", message, "give it another name.", why)
    if symbol in unit.written and not fits_flash(kernels, request.platform.target):
        raise too_big(unit.written[symbol], request, kernels)


def _task(request: Request) -> Task:
    label = f"generating {request.contract.symbol}"
    return Task(label, _compile, (request,), key=(generator_version(), request))


def _compile(request: Request) -> dict[str, Any]:
    return compile_kernel(request).to_json()

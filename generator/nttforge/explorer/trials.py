"""One trial: a kernel generated and measured on its own, and proved if it reaches the frontier."""

from collections.abc import Sequence
from contextlib import ExitStack
from importlib import import_module
from typing import Any

from nttcheck.errors import CheckFailed, MissingTool, UserError
from nttforge.driver.artifact import Artifact, artifact_of, routine_for
from nttforge.driver.check_tasks import measurement, proof_task
from nttforge.driver.flash import fits_flash
from nttforge.driver.keys import generator_version, tools_version
from nttforge.driver.link import assembled
from nttforge.driver.unit import Unit, UnitRequest
from nttforge.driver.workers import Task, Workers
from nttforge.kernels.kind import OBSTACLES, Request
from nttforge.kernels.ring.transform import PlannedRoutine

Record = dict[str, Any]


def try_kernels(
    requests: Sequence[Request], symbols: Sequence[str], workers: Workers, doing: str
) -> list[Record]:
    """`symbols` are those of the whole schedule, which no table may have."""
    versions = generator_version(), tools_version()
    tasks = []
    for number, request in enumerate(requests, start=1):
        label, arguments = f"{doing}: {number} of {len(requests)}", (request, symbols)
        tasks.append(Task(label, _try_kernel, arguments, (*versions, *arguments)))
    if requests:  # once, for the workers of every round to inherit
        import_module("nttcheck.cycles.measure")
        requests[0].platform.target.core.load_family()
    with workers.started(tasks) as pending:
        records = []
        for result in pending:
            try:
                records.append(result())
            except _OddVariant as fault:
                records.append({"failed": str(fault)})
        return records


def trial_unit(request: Request, artifact: Artifact) -> Unit:
    return UnitRequest("trial", (request,)).filled([artifact])


def proof_failures(units: Sequence[Unit], workers: Workers) -> list[str | None]:
    """For each unit of one kernel, why it is not proved."""
    failures: list[str | None] = []
    with ExitStack() as stack:
        linked = [stack.enter_context(assembled(unit)) for unit in units]
        tasks = [
            proof_task(b, symbol, search=False) for b in linked for symbol in b.contract.kernels
        ]
        for result in stack.enter_context(workers.started(tasks)):
            try:
                result()
                failures.append(None)
            except CheckFailed as failure:
                failures.append(failure.message)
    return failures


class _OddVariant(Exception):
    """It is reported, and must not cost the whole search. Being an exception, it is not stored."""


def _try_kernel(request: Request, symbols: Sequence[str]) -> Record:
    try:
        return _generate_and_measure(request, symbols)
    except (MissingTool, OSError):
        raise
    except Exception as fault:
        raise _OddVariant(fault.message if isinstance(fault, UserError) else repr(fault)) from None


def _generate_and_measure(request: Request, symbols: Sequence[str]) -> Record:
    try:
        routine = routine_for(request)
    except (UserError, *OBSTACLES):
        return {"refused": True}
    artifact = artifact_of(routine, request.platform)
    clashes = any(table.name in symbols for table in artifact.tables)
    if clashes or not fits_flash([artifact], request.platform.target):
        return {"refused": True}
    with assembled(trial_unit(request, artifact)) as built:
        record: Record = measurement(built.image, built.contract, request.contract.symbol)
    record["artifact"] = artifact.to_json()
    if isinstance(routine, PlannedRoutine):
        chosen = routine.chosen
        record["outline"] = [chosen.butterfly, [each._asdict() for each in chosen.passes]]
    return record

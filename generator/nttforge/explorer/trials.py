"""Runs the search's trials, and proves those that reach the frontier."""

from collections.abc import Sequence
from contextlib import ExitStack

from nttcheck.errors import CheckFailed, MissingTool, UserError
from nttforge.driver.check_tasks import proof_task
from nttforge.driver.keys import digest
from nttforge.driver.link import assembled
from nttforge.driver.trials import Record, trial_tasks, try_kernel
from nttforge.driver.unit import Unit
from nttforge.driver.workers import Workers
from nttforge.kernels.kind import Request


class Trials:
    """Tries each request once. `symbols` are the whole schedule's, which no table may have."""

    def __init__(self, symbols: Sequence[str]) -> None:
        self.symbols = set(symbols)
        self.records: dict[str, Record] = {}

    def run(self, requests: Sequence[Request], workers: Workers, doing: str) -> list[Record]:
        keys = [digest(request) for request in requests]
        new = {k: r for k, r in zip(keys, requests, strict=True) if k not in self.records}
        with workers.started(trial_tasks(list(new.values()), doing, _attempt)) as pending:
            for key, result in zip(new, pending, strict=True):
                try:
                    record = result()
                except _OddVariant as fault:
                    record = {"failed": str(fault)}
                clashes = not self.symbols.isdisjoint(record.get("tables", ()))
                self.records[key] = {"refused": True} if clashes else record
        return [self.records[key] for key in keys]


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


def _attempt(request: Request) -> Record:
    try:
        return try_kernel(request)
    except (MissingTool, OSError):
        raise
    except Exception as fault:
        raise _OddVariant(fault.message if isinstance(fault, UserError) else repr(fault)) from None

"""Runs jobs on every core, except those whose results are already in the store."""

import gc
import multiprocessing
import os
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from nttcheck.errors import CheckFailed
from nttcheck.stopping import SIGNALS, received, stoppable, uninterrupted
from nttforge.explorer.trials import Record, Store, digest

Progress = Callable[[int], AbstractContextManager[Callable[[str], None]]]


class Job(NamedTuple):
    function: Callable[..., Record]
    arguments: tuple[object, ...]

    @property
    def key(self) -> str:
        return digest(self.function.__name__, *self.arguments)


@dataclass(frozen=True)
class Workers:
    pool: ProcessPoolExecutor
    store: Store
    progress: Progress

    def run(self, jobs: Sequence[Job], doing: str) -> list[Record]:
        """The results, in the order of the jobs."""
        by_key = {job.key: job for job in jobs}
        results = {key: record for key in by_key if (record := self.store.get(key))}
        waiting = {key: job for key, job in by_key.items() if key not in results}
        if waiting:
            with self.progress(len(waiting)) as step:
                try:
                    futures = self._submit(waiting)
                    finished = as_completed(futures)
                    for _ in futures:
                        step(f"{doing}: {len(results) + 1} of {len(by_key)}")
                        future = next(finished)
                        results[futures[future]] = future.result()
                except BrokenProcessPool:
                    why = "It may have run out of memory. Finished work is kept."
                    fix = "run the command again, with a smaller --jobs."
                    raise CheckFailed("a worker process was killed", why=why, fix=fix) from None
        return [results[job.key] for job in jobs]

    def _submit(self, jobs: dict[str, Job]) -> dict[Future[Record], str]:
        with _signals_kept_from_children():
            return {self.pool.submit(_work, job, self.store): key for key, job in jobs.items()}


@contextmanager
def _signals_kept_from_children() -> Iterator[None]:
    """Processes that start inside inherit the mask, so Ctrl-C or a hang-up reaches us alone."""
    with uninterrupted():
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, set(SIGNALS) - {signal.SIGTERM})
        try:
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def workers(store: Store, count: int, progress: Progress) -> Iterator[Workers]:
    """However the block ends, no process or temporary file is left."""
    others = set(multiprocessing.active_children())
    with tempfile.TemporaryDirectory(prefix="nttforge-", ignore_cleanup_errors=True) as scratch:
        context = multiprocessing.get_context("spawn")
        with _signals_kept_from_children():  # it starts multiprocessing's resource tracker
            pool = ProcessPoolExecutor(count, context, _prepare, (scratch,))
        with pool:
            try:
                yield Workers(pool, store, progress)
            except BaseException:
                for process in set(multiprocessing.active_children()) - others:
                    process.terminate()
                raise


def _prepare(scratch: str) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # how the parent ends it, so never ignored
    tempfile.tempdir = os.environ["TMPDIR"] = scratch
    gc.set_threshold(100_000)  # the planner makes many small objects, and few cycles
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _work(job: Job, store: Store) -> Record:
    try:
        with stoppable():  # so that the assembler ends with us
            record = job.function(*job.arguments)
            store.put(job.key, record)
    finally:
        if received():
            os._exit(1)  # the pool would catch an exception, and go on to the next job
    return record

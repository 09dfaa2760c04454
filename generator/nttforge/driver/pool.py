"""Worker processes that leave nothing behind, however the run ends."""

import multiprocessing
import os
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from nttcheck.errors import CheckFailed
from nttcheck.stopping import SIGNALS, forget_signals, received, stoppable, uninterrupted

T = TypeVar("T")
_calls: list[Callable[[], Any]] = []  # in a worker: inherited, so that none has to be pickled


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def may_have_children() -> bool:
    """A worker of the caller's own multiprocessing.Pool may not."""
    return not multiprocessing.current_process().daemon


@contextmanager
def in_processes(calls: Sequence[Callable[[], T]], jobs: int) -> Iterator[list[Callable[[], T]]]:
    """Starts the calls in order. Gives, for each, a function that waits for its result."""
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    # A forked worker starts at once. A spawned one would run the user's script again.
    context = multiprocessing.get_context("fork")
    others = set(multiprocessing.active_children())
    with (
        tempfile.TemporaryDirectory(prefix="nttforge-", ignore_cleanup_errors=True) as scratch,
        ProcessPoolExecutor(min(jobs, len(calls)), context, _prepare, (scratch, calls)) as pool,
    ):
        try:
            with _signals_kept_from_children():
                futures = [pool.submit(_work, number) for number in range(len(calls))]
            yield [future.result for future in futures]
        except BaseException as ending:
            for process in set(multiprocessing.active_children()) - others:
                process.terminate()
            if not isinstance(ending, BrokenProcessPool):
                raise
            raise CheckFailed(
                "a worker process was killed",
                why="It may have run out of memory.",
                fix="run the command again, with a smaller --jobs.",
            ) from None


@contextmanager
def _signals_kept_from_children() -> Iterator[None]:
    """Processes that start inside inherit the mask, so Ctrl-C or a hang-up reaches us alone."""
    with uninterrupted():
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
        try:
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _prepare(scratch: str, calls: Sequence[Callable[[], Any]]) -> None:
    _calls[:] = calls
    forget_signals()
    tempfile.tempdir = os.environ["TMPDIR"] = scratch
    threading.Thread(target=_end_with_parent, daemon=True).start()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # how the parent ends it, so never ignored
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM, signal.SIGALRM])


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _work(number: int) -> Any:
    try:
        with stoppable():  # so that the assembler and QEMU end with us
            return _calls[number]()
    finally:
        if received():
            os._exit(1)  # the pool would catch an exception, and go on to the next call

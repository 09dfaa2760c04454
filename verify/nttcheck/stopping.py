"""Turns the signals that end a process into an exception, so that clean-up code runs."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import FrameType

SIGNALS = (
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGTERM,
    signal.SIGUSR1,
    signal.SIGUSR2,
    signal.SIGXCPU,
    signal.SIGALRM,
)
_RETRY_SECONDS = 0.2


class Stopped(BaseException):
    """Not a SystemExit: Hypothesis takes that for a failed test, and a schedule may raise one."""


@dataclass
class _State:
    received: int | None = None
    holds: int = 0


_state = _State()


def received() -> int | None:
    """The first signal that arrived inside `stoppable`."""
    return _state.received


def forget_signals() -> None:
    """For a forked process, which is not inside its parent's `uninterrupted`."""
    _state.received, _state.holds = None, 0


def stop_if_asked() -> None:
    if _state.received and not _unwinding():
        raise Stopped


@contextmanager
def stoppable() -> Iterator[None]:
    """Inside, a signal raises Stopped. One that is ignored, as under nohup, stays ignored."""
    caught = [number for number in SIGNALS if signal.getsignal(number) is not signal.SIG_IGN]
    earlier = {number: signal.signal(number, _handle) for number in caught}
    usual_hook = sys.unraisablehook
    sys.unraisablehook = lambda lost: None if _state.received else usual_hook(lost)
    try:
        yield
    finally:
        if _state.received:
            _state.holds += 1  # the process is ending, and another signal must not cut that short
            signal.setitimer(signal.ITIMER_REAL, 0)
        else:
            sys.unraisablehook = usual_hook
            for number, handler in earlier.items():
                signal.signal(number, handler)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """A signal that arrives inside takes effect at the end, or at `stop_if_asked`."""
    _state.holds += 1
    try:
        yield
    finally:
        _state.holds -= 1
    stop_if_asked()


def _handle(number: int, _frame: FrameType | None) -> None:
    if _state.received is None:
        _state.received = number
        # Python drops an exception raised in a destructor or a C callback, so keep trying.
        signal.setitimer(signal.ITIMER_REAL, _RETRY_SECONDS, _RETRY_SECONDS)
    if not _state.holds:
        stop_if_asked()


def _unwinding() -> bool:
    error = sys.exception()
    while error and not isinstance(error, Stopped):
        error = error.__context__
    return error is not None

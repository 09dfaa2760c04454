"""How a run ends: its exit status, its message, and the JSON object of a failure."""

import errno
import signal
import sys
import traceback
from collections.abc import Callable
from itertools import takewhile

from nttcheck import stopping
from nttcheck.errors import BadInput, CheckFailed, UserError, display_path
from nttforge.cli.output import print_json
from nttforge.cli.streams import guard
from nttforge.output.system_errors import from_system


def run(command: Callable[[], object]) -> int:
    """Runs the command, says what went wrong if anything did, and gives the exit status."""
    output = guard("stdout")
    guard("stderr")
    status, error = 0, None
    try:
        with stopping.stoppable():
            command()
    except BaseException as ending:
        status, error = _outcome(ending)
    sys.stdout.flush()
    wants_json = "--json" in takewhile(lambda word: word != "--", sys.argv[1:])
    if error and wants_json and not output.used:
        print_json({"error": _as_json(status, error)})
    if status or not output.failure:
        return status
    if output.failure.errno == errno.EPIPE:
        return 128 + signal.SIGPIPE
    message = f"cannot write to standard output: {output.failure.strerror}"
    print(BadInput(message, fix="send it somewhere else."), file=sys.stderr)
    return BadInput.status


def _outcome(ending: BaseException) -> tuple[int, UserError | None]:
    if number := stopping.received():  # it reaches the tools too, so any other error is its echo
        return 128 + number, UserError(f"stopped by {signal.Signals(number).name}")
    if isinstance(ending, SystemExit):
        # Typer has shown any usage error by now. Its class differs between Typer's versions.
        usage = getattr(ending.__context__, "format_message", None)
        status = int(ending.code or 0)
        if usage is None:
            return status, None
        return status, BadInput(usage(), fix="--help lists the options.")
    if isinstance(ending, UserError | OSError):
        error = from_system(ending) if isinstance(ending, OSError) else ending
        print(error, file=sys.stderr)
        return error.status, error
    traceback.print_exception(ending)
    message = f"internal error: {traceback.format_exception_only(ending)[-1].strip()}"
    return CheckFailed.status, UserError(message, fix="please report it.")


def _as_json(status: int, error: UserError) -> dict[str, object]:
    return {
        "status": status,
        "message": error.message,
        "file": error.where and display_path(error.where.file),
        "line": error.where and error.where.line,
        "why": error.why,
        "fix": error.fix,
    }

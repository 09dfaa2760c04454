"""How a run ends: its exit status, its message, and the JSON object of a failure."""

import errno
import os
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable
from itertools import takewhile
from pathlib import Path

from nttcheck import stopping
from nttcheck.binary.tools import NO_ROOM
from nttcheck.errors import BadInput, CheckFailed, Location, UserError, display_path
from nttforge.cli.output import print_json
from nttforge.cli.streams import guard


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
        error = _from_system(ending) if isinstance(ending, OSError) else ending
        print(error, file=sys.stderr)
        return error.status, error
    traceback.print_exception(ending)
    message = f"internal error: {traceback.format_exception_only(ending)[-1].strip()}"
    return CheckFailed.status, UserError(message, fix="please report it.")


def _from_system(error: OSError) -> UserError:
    file = os.fsdecode(error.filename) if isinstance(error.filename, str | bytes | Path) else None
    scratch = tempfile.tempdir
    # Code that writes anywhere else names its file.
    if scratch and error.errno in NO_ROOM and Path(file or scratch).is_relative_to(scratch):
        return BadInput(
            "the temporary folder is full",
            where=Location(scratch),
            why=f"{error.strerror}.",
            fix="make room there, or set TMPDIR to another folder.",
        )
    fix = "check the path, its permissions and the free space."
    return BadInput(error.strerror or str(error), where=Location(file) if file else None, fix=fix)


def _as_json(status: int, error: UserError) -> dict[str, object]:
    return {
        "status": status,
        "message": error.message,
        "file": error.where and display_path(error.where.file),
        "line": error.where and error.where.line,
        "why": error.why,
        "fix": error.fix,
    }

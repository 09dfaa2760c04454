"""An error of the operating system, in the form that every other error has."""

import os
import tempfile
from pathlib import Path

from nttcheck.binary.tools import NO_ROOM
from nttcheck.errors import BadInput, Location, UserError


def from_system(error: OSError) -> UserError:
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

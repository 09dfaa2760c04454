"""What the functions of the Python API return."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nttcheck.errors import BadInput, CheckFailed
from nttforge.api.arguments import StrPath, path
from nttforge.output.folder import Output, write


@dataclass(frozen=True)
class Result:
    """The files that a command would write. Every kernel in them is proved."""

    files: Mapping[str, str] = field(repr=False)  # text, by name
    report: dict[str, Any]  # as report.json has it, or for `explore`, frontier.json
    _output: Callable[[Path], Output] = field(repr=False, compare=False)
    _proved: dict[str, str] = field(repr=False, compare=False)  # a copy of `files`

    def write(self, folder: StrPath) -> list[Path]:
        """Puts the files into `folder`, all or none, and never over somebody else's.

        Gives the files of an earlier run that it removed.
        """
        if self.files != self._proved:
            raise BadInput(
                "the result's files were changed",
                why="Their report would call code proved that the checker has not seen.",
                fix="write the result as it was returned; then edit the folder, and prove it.",
            )
        return write([(self._output(path("folder", folder)), self._proved)])


@dataclass(frozen=True)
class Measurement:
    """Modelled figures. Nothing was proved, so there are no verdicts, and no files to ship."""

    report: dict[str, Any]


@dataclass(frozen=True)
class Proof:
    """True only if every kernel and every chain is proved."""

    report: dict[str, Any]  # as `prove --json` prints it
    errors: tuple[CheckFailed, ...]  # one for each that is not, ready to print or raise

    @property
    def proved(self) -> bool:
        return not self.errors

    def __bool__(self) -> bool:
        return self.proved

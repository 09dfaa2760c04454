"""The one family of errors that users see: where, what, why and the fix, with an exit status."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar


@dataclass(frozen=True)
class Location:
    """A file, and where known a line in it (counted from 1)."""

    file: str
    line: int | None = None

    def __str__(self) -> str:
        shown = display_path(self.file)
        return shown if self.line is None else f"{shown}:{self.line}"

    def source_line(self) -> str | None:
        """The text of the line, if the file can still be read."""
        if self.line is None:
            return None
        try:
            lines = Path(self.file).read_text(encoding="utf-8-sig", errors="replace").split("\n")
        except OSError:
            return None
        return lines[self.line - 1].rstrip() if 0 < self.line <= len(lines) else None


class UserError(Exception):
    """The base of CheckFailed, BadInput and MissingTool. A command shows it with no traceback.

    The line at `where` is read at once and quoted, unless `quote` gives the text itself.
    """

    status: ClassVar[int]

    def __init__(
        self,
        message: str,
        *,
        where: Location | None = None,
        why: str | Iterable[str] = (),
        fix: str | None = None,
        quote: str | None = None,
    ) -> None:
        super().__init__(message)
        self.message = _abridged(message)
        self.where = where
        self.why = tuple(map(_abridged, why.splitlines() if isinstance(why, str) else why))
        self.fix = fix
        self.quote = where.source_line() if quote is None and where else quote

    def __str__(self) -> str:
        lines = [f"{self.where}: error: {self.message}" if self.where else f"error: {self.message}"]
        if self.quote and self.where and self.where.line:
            lines.append(f"{self.where.line:5} | {self.quote[:200]}")
        lines += [f"  {reason}" for reason in self.why]
        if self.fix:
            lines.append(f"  fix: {self.fix}")
        return "\n".join(printable(line) for line in lines)


def _abridged(text: str) -> str:
    """A huge number would bury the rest of the message. One that is cut already stays so."""
    whole_number = r"\b\d{41,}\b(?!\.\.\.)"
    return re.sub(whole_number, lambda x: f"{x[0][:12]}... ({len(x[0]):,} digits)", text)


class CheckFailed(UserError):
    """An overflow, a failed proof or a failed test."""

    status = 1


class BadInput(UserError):
    """Bad input or usage."""

    status = 2


class MissingTool(UserError):
    """A program that is not installed; `fix` holds its install line."""

    status = 3


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that `word` most likely misspells, if any is close."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    matches = difflib.get_close_matches(word.lower(), by_lower_case, n=1, cutoff=0.6)
    return by_lower_case[matches[0]] if matches else None


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A `fix` for an unknown word: the nearest choice, or else all of them."""
    listed = list(choices)
    if match := nearest(word, listed):
        return f'did you mean "{match}"?'
    return f"use one of: {', '.join(listed)}." if listed else "remove it."


def display_path(path: str | Path) -> str:
    """The path relative to the working folder if it lies inside it, otherwise unchanged."""
    try:
        return str(Path(path).relative_to(Path.cwd()))
    except (ValueError, OSError):
        return str(path)


def printable(text: str) -> str:
    """Escape control characters, so that text from a file cannot drive the terminal."""
    return "".join(c if c.isprintable() or c in "\t\n" else ascii(c)[1:-1] for c in text)

"""Changes files in several folders as one step: all of them, or none."""

import shutil
import tempfile
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

Files = Mapping[str, str | bytes]


class Staging:
    """New files wait in a hidden folder beside their place, so that a rename puts them there."""

    def __init__(self) -> None:
        self._made: list[Path] = []
        self._hidden: dict[Path, Path] = {}
        self._moved: list[tuple[Path, Path]] = []

    def prepare(self, folder: Path, files: Files) -> None:
        make_folders(folder, self._made)
        hidden = self._hidden[folder] = Path(tempfile.mkdtemp(prefix=".nttforge-", dir=folder))
        (hidden / "old").mkdir()
        (hidden / "new").mkdir()
        for name, content in files.items():
            data = content.encode() if isinstance(content, str) else content
            (hidden / "new" / name).write_bytes(data)

    def swap(self, folder: Path, old: Collection[str], new: Collection[str]) -> None:
        hidden = self._hidden[folder]
        moves = [(folder / name, hidden / "old" / name) for name in sorted(old)]
        moves += [(hidden / "new" / name, folder / name) for name in new]
        for source, destination in moves:
            self._moved.append((source, destination))
            source.replace(destination)

    def finish(self) -> None:
        for hidden in self._hidden.values():
            shutil.rmtree(hidden)

    def undo(self) -> None:
        for source, destination in reversed(self._moved):
            if not source.exists():
                destination.replace(source)
        self.finish()  # not reached if a move fails: the hidden folder then holds the earlier files
        remove_if_empty(self._made)


def make_folders(folder: Path, made: list[Path]) -> None:
    """Makes `folder` and its parents, and adds to `made` those that were not there."""
    for path in (*reversed(folder.parents), folder):
        if not path.is_dir():
            with suppress(FileExistsError):  # another run may be making it too
                path.mkdir()
                made.append(path)


def remove_if_empty(made: list[Path]) -> None:
    for path in reversed(made):
        with suppress(OSError):
            path.rmdir()

"""Finished work, a file apiece. Whatever goes wrong here only makes the work happen again."""

import gzip
import json
import os
import re
import tempfile
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import platformdirs

MOST_BYTES = 256 << 20
_SHARDS = 16  # by a key's first digit, so that making room reads only a small folder
_BLOCK_BYTES = 4096  # what the smallest file takes on most disks
_OURS = re.compile(r"[0-9a-f]{64}\.(gz|\w+\.partial)")


@dataclass(frozen=True)
class Cache:
    """Maps SHA-256 digests to JSON values. Any number of processes may share a folder."""

    folder: Path
    most_bytes: int = MOST_BYTES

    def get(self, key: str) -> Any:
        """None unless the entry is there and whole: gzip checks its CRC."""
        file = self._file(key)
        try:
            if not file.is_file():
                return None
            value = json.loads(gzip.decompress(file.read_bytes()))[key]
        except (OSError, EOFError, zlib.error, ValueError, KeyError, TypeError):
            return None
        with suppress(OSError):
            os.utime(file)  # the least recently used go first
        return value

    def put(self, key: str, value: object) -> None:
        # The key goes inside too, so that an entry under a wrong name is never believed.
        data = gzip.compress(json.dumps({key: value}).encode(), compresslevel=3)
        file = self._file(key)
        with suppress(OSError):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            file.parent.mkdir(exist_ok=True)
            _write_whole(file, data)
            self._make_room(file.parent)

    def _file(self, key: str) -> Path:
        return self.folder / key[0] / f"{key}.gz"

    def _make_room(self, shard: Path) -> None:
        entries = []
        for file in shard.iterdir():
            if _OURS.fullmatch(file.name):
                with suppress(OSError):  # another process has just removed it
                    status = file.lstat()
                    entries.append((status.st_mtime_ns, status.st_size, file))
        room = self.most_bytes // _SHARDS
        for _, size, file in sorted(entries, reverse=True):
            room -= size + -size % _BLOCK_BYTES
            if room < 0:
                with suppress(OSError):
                    file.unlink()


def user_cache() -> Cache | None:
    try:
        folder = os.environ.get("NTTFORGE_CACHE_DIR") or platformdirs.user_cache_dir("nttforge")
        return Cache(Path(folder).expanduser())
    except RuntimeError:  # this user has no home folder
        return None


def _write_whole(file: Path, data: bytes) -> None:
    """A reader sees the earlier file or the new one, and never a part."""
    handle, partial = tempfile.mkstemp(".partial", f"{file.stem}.", file.parent)
    try:
        with open(handle, "wb") as opened:
            opened.write(data)
        os.replace(partial, file)
    finally:
        Path(partial).unlink(missing_ok=True)

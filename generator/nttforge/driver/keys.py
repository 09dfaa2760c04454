"""What the cache's keys are made of: digests of plain data, of our source and of the tools."""

import hashlib
import json
import os
import shutil
import sys
from collections.abc import Mapping, Set
from dataclasses import fields, is_dataclass
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from nttcheck.binary.tools import PACKAGES
from nttcheck.errors import Location
from nttforge.dsl import Written, arguments_of

_SOURCES = (".py", ".j2", ".c", ".h", ".S", ".toml")
_CHECKER_LIBRARIES = (
    "capstone",
    "hypothesis",
    "numpy",
    "pycparser",
    "pyelftools",
    "unicorn",
    "z3-solver",
)


def digest(value: object) -> str:
    """The same in every process. Raises TypeError for anything but plain data."""
    return hashlib.sha256(json.dumps(value, default=_plain).encode()).hexdigest()


def spelled(value: object) -> object:
    """Any value from a schedule as plain data, with the exact type of each part.

    The schedule has not been checked yet, so a wrong one must not look like a right one.
    """
    kind = f"{type(value).__module__}.{type(value).__qualname__}"
    if isinstance(value, Written):
        return [kind, [spelled(getattr(value, f.name)) for f in arguments_of(type(value))]]
    if isinstance(value, dict):
        return [kind, [spelled(item) for item in value.items()]]
    if isinstance(value, list | tuple):
        return [kind, [spelled(item) for item in value]]
    return [kind, hex(value) if isinstance(value, int) else repr(value)]  # decimals have a limit


def _plain(value: object) -> object:
    if isinstance(value, Location):
        return None  # it decides only the wording of errors, and those are never stored
    if is_dataclass(value):
        kind = f"{type(value).__module__}.{type(value).__qualname__}"
        return [kind, *(getattr(value, field.name) for field in fields(value))]
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, Set):
        return sorted(map(digest, value))
    raise TypeError(f"a {type(value).__name__} cannot be part of a key")


@cache
def checker_version() -> str:
    sources = [_source(name) for name in ("nttcheck", "nttcheck.c", "nttcheck.templates")]
    return digest([sys.version, sources, [version(name) for name in _CHECKER_LIBRARIES]])


@cache
def generator_version() -> str:
    """It includes the checker's, since the generator reads its contracts and cores."""
    sources = [_source(name) for name in ("nttforge", "nttforge.c", "nttforge.templates")]
    return digest([checker_version(), sources, version("jinja2")])


def tools_version() -> str:
    """Changes when a compiler or an emulator is installed, replaced or removed."""
    found = {}
    for name in (*PACKAGES, "cc"):
        if path := shutil.which(name):
            status = os.stat(path)
            found[name] = os.path.realpath(path), status.st_size, status.st_mtime_ns
    return digest(found)


def _source(package: str) -> str:
    root = Path(str(files(package) / "__init__.py")).parent
    hashed = hashlib.sha256()
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = sorted(set(subfolders) - {"__pycache__"})
        for name in sorted(names):
            if name.endswith(_SOURCES) and not name.startswith("."):  # not an editor's lock
                data = Path(folder, name).read_bytes()
                hashed.update(f"{name}:{len(data)}:".encode() + data)
    return hashed.hexdigest()

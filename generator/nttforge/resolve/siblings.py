"""Lets a schedule import the files beside it, as `python schedule.py` would."""

import importlib
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

_OURS = ("nttforge", "nttcheck")  # a second copy would have a Schedule class of its own


@dataclass(frozen=True)
class Siblings:
    folder: str
    usual_path: list[str]

    def include(self, module: str, file: str | None) -> bool:
        """Whether it was found in the schedule's folder, or in one that the schedule added."""
        top = module.partition(".")[0]
        if file is None or top in _OURS:
            return False
        added = [self.folder, *(entry for entry in sys.path if entry not in self.usual_path)]
        path, roots = Path(file).absolute(), (Path(entry).absolute() for entry in added)
        return any(path.parent == root or path.is_relative_to(root / top) for root in roots)


@contextmanager
def importable(schedule: Path) -> Iterator[Siblings]:
    """They are forgotten afterwards, since the next schedule may have others of the same names."""
    folder = str(schedule.resolve().parent)
    siblings = Siblings(folder, sys.path[:])
    loaded, usual = dict(sys.modules), sys.dont_write_bytecode
    importlib.invalidate_caches()
    # What nttforge happens to have imported must not stand in for a file of the same name.
    names = {module.name for module in pkgutil.iter_modules([folder])} - {*_OURS, schedule.stem}
    hidden = {name: sys.modules.pop(name) for name in loaded if name.partition(".")[0] in names}
    sys.path.insert(0, folder)
    sys.dont_write_bytecode = True
    try:
        yield siblings
    finally:
        fresh = [(name, m) for name, m in sys.modules.items() if loaded.get(name) is not m]
        for name in [name for name, m in fresh if siblings.include(name, _place(m))]:
            del sys.modules[name]
        sys.modules.update(hidden)
        sys.path[:], sys.dont_write_bytecode = siblings.usual_path, usual


def _place(module: ModuleType) -> str | None:
    """Its file; or its folder, if it is a package without an __init__.py."""
    attributes = getattr(module, "__dict__", {})
    return attributes.get("__file__") or next(iter(attributes.get("__path__", ())), None)

"""What a worker does: generate and measure one kernel, or prove it. Results are kept on disk."""

import gzip
import hashlib
import json
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from nttcheck.binary.image import Image
from nttcheck.binary.toolchain import build_image, toolchain_for
from nttcheck.binary.tools import run_tool
from nttcheck.cycles.measure import measure
from nttcheck.errors import BadInput, Location, MissingTool, UserError
from nttcheck.proof import prove
from nttcheck.spec.contract import Contract
from nttcheck.spec.cores import Target
from nttcheck.spec.reader import load_contract
from nttforge.backend.routine import Routine
from nttforge.driver.emit import render
from nttforge.driver.pipeline import generate_routine
from nttforge.driver.unit import Unit
from nttforge.kernels.ring.transform import Transform
from nttforge.output.staging import make_folders, remove_if_empty
from nttforge.resolve.loader import load_schedule
from nttforge.resolve.schedule import resolve

Record = dict[str, Any]
_UNIT = "trial"
_ENTRY = re.compile(r"[0-9a-f]{16}-[0-9a-f]{32}\.(gz|\d+)")


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Store:
    """Finished work, a file apiece. Another version of nttforge or the assembler ignores it."""

    folder: Path
    version: str

    @staticmethod
    def open(folder: Path, target: Target) -> "Store":
        assembler = run_tool([toolchain_for(target).compiler, "--version"]).stdout
        version = hashlib.sha256(assembler.encode())
        for package in ("nttforge", "nttcheck", "nttforge.templates"):
            root = Path(str(files(package) / "__init__.py")).parent
            for file in sorted([*root.rglob("*.py"), *root.rglob("*.j2")]):
                version.update(file.read_bytes())
        store = Store(folder, version.hexdigest()[:16])
        for file in folder.iterdir():
            if _ENTRY.fullmatch(file.name) and not file.name.startswith(store.version):
                file.unlink(missing_ok=True)
        return store

    def _file(self, key: str) -> Path:
        return self.folder / f"{self.version}-{key}.gz"

    def get(self, key: str) -> Record | None:
        try:
            record: Record = json.loads(gzip.decompress(self._file(key).read_bytes()))
        except (OSError, EOFError, ValueError, zlib.error):
            return None
        return record

    def put(self, key: str, record: Record) -> None:
        partial = self._file(key).with_suffix(f".{os.getpid()}")
        try:
            partial.write_bytes(gzip.compress(json.dumps(record).encode(), compresslevel=3))
            partial.replace(self._file(key))
        except OSError as error:
            where, fix = Location(str(self.folder)), "check its permissions and the free space."
            raise BadInput(f"cannot save a trial: {error.strerror}", where=where, fix=fix) from None
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def kept_store(folder: Path, target: Target) -> Iterator[Store]:
    """A search that fails leaves a new store behind only if there is work to go on from."""
    made: list[Path] = []
    try:
        make_folders(folder, made)
        yield Store.open(folder, target)
    except UserError as error:
        if folder in made and error.where and error.where.line:  # the schedule itself must change
            shutil.rmtree(folder)
        raise
    finally:
        remove_if_empty(made)


def try_kernel(source: str, position: int) -> Record:
    """The figures and files of one of a schedule's kernels, or why there are none."""
    try:
        with tempfile.TemporaryDirectory() as scratch:
            file = Path(scratch, f"{_UNIT}.py")
            file.write_text(source, encoding="utf-8")
            schedule = load_schedule(str(file)).schedule
        try:
            resolved = resolve(schedule, _UNIT)
            routine = generate_routine(resolved, resolved.requests[position])
        except UserError as refusal:
            return {"refused": refusal.message}
        texts = render(Unit(_UNIT, resolved.platform, (routine,), "", resolved.ring))
        code = {"assembly": texts[f"{_UNIT}.S"], "contract": texts["contract.toml"]}
        with _linked(**code) as built:
            (measured,) = measure(*built).values()
    except (MissingTool, OSError):
        raise
    except Exception as fault:  # one odd variant must not cost the whole search; it is reported
        message = fault.message if isinstance(fault, UserError) else repr(fault)
        return {"failed": message}
    return {
        "figures": measured.figures(),
        "tables": dict(measured.tables),
        "method": routine.method,
        "outline": _outline(routine),
        "code": code,
    }


def prove_kernel(assembly: str, contract: str) -> Record:
    with _linked(assembly, contract) as built:
        (proof,) = prove(*built, search=False).kernels.values()
        return {"proved": proof.proved, "reason": "" if proof.proved else proof.error().message}


@contextmanager
def _linked(assembly: str, contract: str) -> Iterator[tuple[Image, Contract]]:
    with tempfile.TemporaryDirectory() as scratch:
        source, promises = Path(scratch, f"{_UNIT}.S"), Path(scratch, "contract.toml")
        source.write_text(assembly, encoding="utf-8")
        promises.write_text(contract, encoding="utf-8")
        loaded = load_contract(promises)
        yield build_image([source], loaded.target), loaded


def _outline(routine: Routine) -> list[object] | None:
    """What the generator chose, as the fields of a moves.Outline."""
    if not isinstance(routine, Transform):
        return None
    return [routine.chosen.butterfly, [chosen._asdict() for chosen in routine.chosen.passes]]

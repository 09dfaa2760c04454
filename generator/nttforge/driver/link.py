"""Writes a unit's files to a scratch folder, and reads them back as the checker does."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from nttcheck.binary.image import Image
from nttcheck.binary.toolchain import build_image
from nttcheck.spec.contract import Contract
from nttcheck.spec.reader import load_contract
from nttforge.driver.emit import render
from nttforge.driver.unit import Unit


@dataclass(frozen=True)
class Assembled:
    unit: Unit
    files: dict[str, str]
    folder: Path
    contract: Contract  # read from its file, so this is what ships
    image: Image

    @cached_property
    def image_digest(self) -> str:
        return self.image.digest()


@contextmanager
def assembled(unit: Unit) -> Iterator[Assembled]:
    files = render(unit)
    with tempfile.TemporaryDirectory(prefix="nttforge-") as scratch:
        folder = Path(scratch)
        for name, text in files.items():
            (folder / name).write_text(text, encoding="utf-8")
        contract = load_contract(folder / "contract.toml")
        image = build_image([folder / f"{unit.name}.S"], contract.target)
        yield Assembled(unit, files, folder, contract, image)

"""Writes a unit's files to a scratch folder, and reads them back as the checker does."""

import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from nttcheck.binary.image import Image
from nttcheck.binary.toolchain import build_image
from nttcheck.spec.contract import Contract
from nttcheck.spec.reader import load_contract
from nttforge.driver.draft import Draft

if TYPE_CHECKING:
    from nttforge.driver.unit import Unit


@dataclass(frozen=True)
class Assembled:
    draft: Draft
    folder: Path
    contract: Contract  # read from its file, so this is what ships
    image: Image

    @property
    def files(self) -> dict[str, str]:
        return self.draft.files

    @cached_property
    def image_digest(self) -> str:
        return self.image.digest()


def assembled(unit: "Unit") -> AbstractContextManager[Assembled]:
    from nttforge.driver.emit import draft_of  # a stored draft needs none of the generator

    return linked(draft_of(unit))


@contextmanager
def linked(draft: Draft) -> Iterator[Assembled]:
    with tempfile.TemporaryDirectory(prefix="nttforge-") as scratch:
        folder = Path(scratch)
        for name, text in draft.files.items():
            (folder / name).write_text(text, encoding="utf-8")
        contract = load_contract(folder / "contract.toml")
        image = build_image([folder / f"{draft.name}.S"], contract.target)
        yield Assembled(draft, folder, contract, image)

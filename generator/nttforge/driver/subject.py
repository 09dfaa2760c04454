"""What prove, test and bench work on: a folder that build wrote, or anyone's files."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from nttcheck.binary.image import Image
from nttcheck.binary.placement import place
from nttcheck.binary.toolchain import SOURCES, build_image
from nttcheck.errors import BadInput, Location, did_you_mean
from nttcheck.spec.contract import Contract, SymbolArgument
from nttcheck.spec.reader import load_contract


@dataclass(frozen=True)
class Subject:
    contract: Contract
    image: Image
    header: Path | None


def load_subject(
    paths: Sequence[Path],
    contract_file: Path | None,
    kernels: Sequence[str] | None,
    includes: Sequence[Path] | None,
    defines: Sequence[str] | None,
) -> Subject:
    """Read the contract, and build the files as they are now."""

    for path in paths:
        if not path.exists():
            fix = "check the path; a schedule's folder is written by nttforge build."
            raise BadInput("no such file or folder", where=Location(str(path)), fix=fix)
    if len(paths) == 1 and paths[0].is_dir():
        folder = paths[0]
        contract_file = contract_file or folder / "contract.toml"
        sources = sorted(path for path in folder.iterdir() if path.suffix in SOURCES)
        beside = [path.with_suffix(".h") for path in sources if path.with_suffix(".h").exists()]
        paths = sources + beside[:1]
        if not paths or not contract_file.exists():
            raise BadInput(
                f"this folder holds no {'contract.toml' if paths else 'assembly or C'}",
                where=Location(str(folder)),
                fix="name one schedule's folder, or give files and --contract.",
            )
    if contract_file is None:
        raise BadInput("no contract given", fix="add --contract FILE, or name a single folder.")
    contract = _selected(load_contract(contract_file), kernels)
    headers = [path for path in paths if path.suffix == ".h"]
    code = [path for path in paths if path.suffix != ".h"]
    if len(headers) > 1 or not code:
        raise BadInput("give some code, and at most one header", fix="use -I for other headers.")
    flags = [f"-I{folder.absolute()}" for folder in includes or ()]
    flags += [f"-D{macro}" for macro in defines or () if macro]
    arguments = (a for kernel in contract.kernels.values() for a in kernel.arguments)
    tables = [argument.symbol for argument in arguments if isinstance(argument, SymbolArgument)]
    image = build_image(code, contract.target, flags=flags, wanted=[*contract.kernels, *tables])
    for kernel in contract.kernels.values():
        place(image, contract.target.core.memory, kernel)  # finds a missing symbol at once
    return Subject(contract, image, headers[0] if headers else None)


def _selected(contract: Contract, symbols: Sequence[str] | None) -> Contract:
    if not symbols:
        return contract
    for symbol in symbols:
        if symbol not in contract.kernels:
            fix = did_you_mean(symbol, contract.kernels)
            raise BadInput(f'the contract has no kernel "{symbol}"', fix=fix)
    return replace(
        contract,
        kernels={name: kernel for name, kernel in contract.kernels.items() if name in symbols},
        chains=tuple(chain for chain in contract.chains if set(chain) <= set(symbols)),
    )

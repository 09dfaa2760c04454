"""The arguments that prove, test and bench share: a folder that build wrote, or anyone's files."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nttcheck.errors import BadInput, Location, did_you_mean

if TYPE_CHECKING:
    from nttcheck.binary.image import Image
    from nttcheck.spec.contract import Contract

PathsArgument = Annotated[
    list[Path],
    typer.Argument(
        metavar="DIR | FILE...",
        help="A folder that build wrote, or .S, .s, .c, .o, .a or .elf files, and perhaps a .h.",
    ),
]
ContractOption = Annotated[
    Path | None,
    typer.Option("--contract", metavar="FILE", help="The contract; for DIR, its contract.toml."),
]
KernelOption = Annotated[
    list[str] | None,
    typer.Option("--kernel", metavar="SYMBOL", help="Only this kernel. May be repeated."),
]
IncludeOption = Annotated[
    list[Path] | None,
    typer.Option("-I", metavar="DIR", help="Look for #include files here too. May be repeated."),
]
DefineOption = Annotated[
    list[str] | None,
    typer.Option("-D", metavar="NAME[=VALUE]", help="Define a macro. May be repeated."),
]


@dataclass(frozen=True)
class Subject:
    contract: "Contract"
    image: "Image"
    header: Path | None


def load_subject(
    paths: list[Path],
    contract_file: Path | None,
    kernels: list[str] | None,
    includes: list[Path] | None,
    defines: list[str] | None,
) -> Subject:
    """Read the contract, and build the files as they are now."""
    from nttcheck.binary.placement import place
    from nttcheck.binary.toolchain import SOURCES, build_image
    from nttcheck.spec.contract import SymbolArgument
    from nttcheck.spec.reader import load_contract

    for path in paths:
        if not path.exists():
            fix = "check the path; a schedule's folder is written by nttforge build."
            raise BadInput("no such file or folder", where=Location(str(path)), fix=fix)
    if len(paths) == 1 and paths[0].is_dir():
        folder = paths[0]
        contract_file = contract_file or folder / "contract.toml"
        paths = sorted(path for path in folder.iterdir() if path.suffix in SOURCES)
        paths += [path.with_suffix(".h") for path in paths if path.with_suffix(".h").exists()][:1]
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


def _selected(contract: "Contract", symbols: list[str] | None) -> "Contract":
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

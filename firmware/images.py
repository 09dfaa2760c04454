"""Build firmware from an exported folder."""

from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

from nttcheck.binary.toolchain import compile_file, link
from nttcheck.spec.cores import Board, Target, find_core
from nttforge.exports.assemble import export_folder
from nttforge.exports.bundle import Options

HERE = Path(__file__).parent
STRICT = ("-Wall", "-Wextra", "-Werror")
RAM_START = 0x2000_0000
UARTS = {"cortex-m0": "board_microbit.c", "cortex-m4": "board_mps2.c"}


def export(names: Sequence[str], options: Options, folder: Path) -> Path:
    export_folder(names, options, folder)
    return folder


def export_each(jobs: Sequence[tuple[Sequence[str], Options]], folder: Path) -> list[Path]:
    """Several exports at once, each into a folder of its own."""
    folders = [folder / f"export{number}" for number in range(len(jobs))]
    with ProcessPoolExecutor() as pool:
        return list(pool.map(export, *zip(*jobs, strict=True), folders))


def sources_of(folder: Path) -> list[Path]:
    return sorted([*folder.glob("*.c"), *folder.glob("*.S")])


def board_with(core: str, ram_bytes: int) -> Board:
    """The core's QEMU board. A micro:bit then has exactly this much RAM, and faults beyond it."""
    board = find_core(core).board
    options = ("-global", f"nrf51-soc.sram-size={ram_bytes}") if board.machine == "microbit" else ()
    return replace(board, ram=RAM_START, ram_bytes=ram_bytes, options=options)


def build_firmware(
    elf: Path, sources: Sequence[Path], exported: Path, core: str, board: Board
) -> Path:
    """Link `sources` with the start-up code, the table of schemes and the export."""
    target = Target(find_core(core))
    common = [HERE / name for name in ("start.c", "semihosting.c", "schemes.c")]
    elf.parent.mkdir(parents=True, exist_ok=True)
    objects = []
    for source in (*sources, *common, *sources_of(exported)):
        objects.append(elf.with_name(f"{source.name}.o"))
        flags = [*STRICT, "-fbuiltin", f"-I{exported}", f"-I{HERE}"]
        compile_file(source, objects[-1], target, flags)
    layout = {"flash_start": board.vectors, "ram_start": board.ram, "ram_bytes": board.ram_bytes}
    flags = ["-Wl,--gc-sections", *(f"-Wl,--defsym={name}={at}" for name, at in layout.items())]
    link(objects, (HERE / "firmware.ld").read_text(), elf, target, flags)
    return elf

"""`nttforge export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from nttcheck.errors import display_path, printable
from nttforge.cli.options import JobsOption, JsonOption, NoCacheOption
from nttforge.cli.output import print_removed, progress


class Goal(StrEnum):
    SPEED = "speed"
    SIZE = "size"


def _address(text: str) -> int:
    try:
        return int(text, 0)
    except ValueError:
        raise typer.BadParameter("give 0x130 or 0x4C0.") from None


def export(
    names: Annotated[
        list[str], typer.Argument(metavar="NAME...", help="What to export; see `nttforge list`.")
    ],
    target: Annotated[str, typer.Option(help='A core, or "host" for portable C.')],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")],
    optimize: Annotated[Goal, typer.Option(help="Fewest cycles, or least flash.")] = Goal.SPEED,
    harden: Annotated[
        bool, typer.Option("--harden", help="Add countermeasures against faults and leakage.")
    ] = False,
    multiplier_base: Annotated[
        int | None,
        typer.Option(
            parser=_address,
            metavar="ADDRESS",
            help="Of an MSP430's multiplier: 0x130, the default, or 0x4C0.",
        ),
    ] = None,
    jobs: JobsOption = None,
    no_cache: NoCacheOption = False,
    json: JsonOption = False,
) -> None:
    """Write protocols or a library back end as a flat folder of C and proved assembly.

    Names exported together share their common code.
    """
    from nttforge.driver.workers import Workers
    from nttforge.exports.assemble import export_folder
    from nttforge.exports.bundle import Optimize, Options
    from nttforge.output.folder import REPORT

    goal: Optimize = "size" if optimize is Goal.SIZE else "speed"
    options = Options(target, goal, harden=harden, multiplier_base=multiplier_base)
    bundle, removed = export_folder(
        names, options, output, Workers.of(jobs, not no_cache, progress)
    )
    print_removed(removed, json)
    if json:
        print(bundle.files[REPORT], end="")
        return
    folder = printable(display_path(output))
    print(f"Wrote {len(bundle.files)} files to {folder}. Its README.md says how to use them.")
    print(bundle.summary)

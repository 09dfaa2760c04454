"""nttforge explore"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from nttcheck.errors import CheckFailed, display_path, printable
from nttcheck.stopping import Stopped
from nttforge.cli.output import JsonOption, print_json, print_removed, print_table, progress

_STORE = ".trials"
_COLUMNS = ("file", "flash_bytes", "cycles", "stack_bytes")


def explore(
    schedule: Annotated[
        str, typer.Argument(metavar="SCHEDULE", help="A schedule file, or a name from `list`.")
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Where to write. [default: explored/SCHEDULE]"),
    ] = None,
    max_flash: Annotated[
        int | None, typer.Option(min=0, metavar="BYTES", help="Pick the fastest within this flash.")
    ] = None,
    max_stack: Annotated[
        int | None, typer.Option(min=0, metavar="BYTES", help="Keep to points within this stack.")
    ] = None,
    max_cycles: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Pick the smallest within this time.")
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, max=1024, metavar="N", help="Processes. [default: one for each core]"),
    ] = None,
    json: JsonOption = False,
) -> None:
    """Search what a schedule leaves open, for the frontier of cycles against flash."""
    from nttforge.driver.check import check_chains
    from nttforge.explorer import report as reports
    from nttforge.explorer.frontier import Limits
    from nttforge.explorer.search import Search
    from nttforge.explorer.trials import kept_store
    from nttforge.explorer.workers import usable_cores, workers
    from nttforge.output.folder import check, check_folder, write
    from nttforge.resolve.loader import load_schedule
    from nttforge.resolve.schedule import resolve

    source = load_schedule(schedule)
    resolved = resolve(source.schedule, source.name)
    check_chains(resolved.contract)
    folder = output or Path("explored", source.name)
    check(destination := reports.output(folder, source))
    check_folder(folder / _STORE)
    search, limits = Search(source.schedule, resolved), Limits(max_flash, max_cycles, max_stack)
    with kept_store(folder / _STORE, resolved.platform.target) as store:
        try:
            with workers(store, jobs or usable_cores(), progress) as pool:
                found = search.run(pool, limits)
        except Stopped:
            print("Stopped. The same command goes on from here.", file=sys.stderr)
            raise
    report, files = reports.report_and_files(search, found, limits)
    print_removed(write([(destination, files)]), json)
    for fault in found.faults:
        print(printable(f"warning: left out a variant of {fault}"), file=sys.stderr)
    if json:
        print_json(report)
    else:
        rows = [
            (
                *(point.get(key, "(as written)") for key in _COLUMNS),
                *(kernel["cycles"] for kernel in point["kernels"].values()),
                point.get("verdict", ""),
            )
            for point in (*report["points"], report["as_written"])
        ]
        names = reports.kernel_names(report, resolved.prefix)
        print_table(("schedule", "flash", "cycles", "stack", *names, "verdict"), rows)
        print("Cycles are modelled, for one call of each kernel; sizes are in bytes.")
        page = printable(display_path(folder / reports.PAGE))
        print(f"Measured {found.measured} variants. Wrote {page}, with the schedules beside it.")
        if report["best"]:
            print(reports.verdict(report))
    if report["nearest"]:
        fix = "raise a limit, or leave more of the schedule open."
        raise CheckFailed("no point is within the limits", why=reports.verdict(report), fix=fix)

"""nttforge build"""

import json as json_module
from pathlib import Path
from typing import Annotated, Any

import typer

from nttcheck.errors import BadInput, Location, display_path, printable
from nttforge.cli.output import JsonOption, print_json, print_table, progress
from nttforge.driver.verdicts import describe_verdicts

_COLUMNS = ("cycles", "cycles_with_stalls", "code_bytes", "table_bytes", "stack_bytes", "spills")


def build(
    schedules: Annotated[
        list[str],
        typer.Argument(metavar="SCHEDULE...", help="A schedule file, or a name from `list`."),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="Each schedule gets a folder in this one.")
    ] = Path("generated"),
    json: JsonOption = False,
) -> None:
    """Generate, assemble, prove, test and measure. Writes only if all of that passed."""
    from nttforge.driver.check import REPORT, build_unit, check_chains
    from nttforge.driver.pipeline import generate
    from nttforge.output.folder import build_output, check, check_apart, write
    from nttforge.resolve.loader import load_schedule
    from nttforge.resolve.schedule import resolve

    sources, outputs = {}, {}
    steps = 0
    for source in map(load_schedule, dict.fromkeys(schedules)):
        if source.name in sources:
            message = f"two schedules would write {display_path(output / source.name)}"
            raise BadInput(message, where=Location(str(source.path)), fix="rename one of them.")
        sources[source.name] = source
        resolved = resolve(source.schedule, source.name)
        check_chains(resolved.contract)
        outputs[source.name] = build_output(output, source.name)
        check(outputs[source.name])
        steps += 2 * len(resolved.requests) + 2
    check_apart(outputs.values())
    built = {}
    with progress(steps) as step:
        for name, source in sources.items():
            unit = generate(source.schedule, name, lambda symbol: step(f"generating {symbol}"))
            built[name] = build_unit(unit, step)
    write([(outputs[name], files) for name, files in built.items()])
    reports = {name: json_module.loads(files[REPORT]) for name, files in built.items()}
    if json:
        print_json({"schedules": reports})
    else:
        _print_reports(reports, output)


def _print_reports(reports: dict[str, Any], output: Path) -> None:
    kernels = [entry for report in reports.values() for entry in report["kernels"].items()]
    rows = [
        (symbol, *(figures[column] for column in _COLUMNS), figures["verdict"])
        for symbol, figures in kernels
    ]
    header = ("kernel", "cycles", "with stalls", "code", "tables", "stack", "spills", "verdict")
    print_table(header, rows)
    print("Cycles are modelled; sizes are in bytes. Every kernel passed its tests in an emulator.")
    print(*describe_verdicts(kernel for _, kernel in kernels), sep="\n")
    if opaque := [symbol for symbol, kernel in kernels if "function" not in kernel["covers"]]:
        print(f"opaque, so what they compute is no part of the proof: {', '.join(opaque)}")
    for name in reports:
        print(f"Wrote {printable(display_path(output / name))}")

"""nttforge faults, nttforge leakage"""

from pathlib import Path
from typing import Annotated, Any

import typer

from nttcheck.errors import BadInput, Location, display_path, printable
from nttforge import dsl
from nttforge.cli.output import JsonOption, print_json, print_table, progress

_LINES_SHOWN = 5
_COLUMNS = ("faults", "harmless", "detected", "crashed", "silent")

ScheduleArgument = Annotated[
    str, typer.Argument(metavar="SCHEDULE", help="A schedule file, or a name from `list`.")
]
SeedOption = Annotated[int, typer.Option(min=0, metavar="N", help="The same seed, the same runs.")]


def faults(
    schedule: ScheduleArgument,
    kernel: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="May be repeated. [default: the transforms]"),
    ] = None,
    count: Annotated[
        int, typer.Option(min=1, max=10**7, metavar="N", help="Faults for each kernel.")
    ] = 10_000,
    seed: SeedOption = 0,
    json: JsonOption = False,
) -> None:
    """Inject single faults in the emulator, and count those that go unnoticed."""
    from nttforge.resolve.loader import load_schedule
    from nttforge.simulate.report import fault_report, fault_steps
    from nttforge.simulate.variants import chosen_requests, resolve_for_simulation

    resolved = resolve_for_simulation(load_schedule(schedule))
    requests = chosen_requests(resolved, kernel or ())
    if not kernel:
        requests = [
            r for r in requests if isinstance(resolved.written[r.contract.symbol], dsl.Transform)
        ] or requests
    with progress(fault_steps(resolved, requests)) as step:
        report = fault_report(resolved, requests, count, seed, step)
    if json:
        print_json({"schedule": resolved.name, "seed": seed, "kernels": report})
        return
    for symbol, variants in report.items():
        _print_campaigns(symbol, variants, f"{resolved.name}.S")
    print(
        "Simulated. The window runs from a coefficient's first read to its final check.\n"
        "Unnoticed: the silent share of the runs that returned after computing a wrong result."
    )


def _print_campaigns(symbol: str, variants: dict[str, Any], file: str) -> None:
    def row(label: str, counts: dict[str, Any]) -> tuple[object, ...]:
        share = "-" if counts["unnoticed"] is None else f"{counts['unnoticed']:.3%}"
        return (label, *(counts[column] for column in _COLUMNS), f"{share:>9}")

    cycles = ", ".join(f"{found['cycles']:,} {label}" for label, found in variants.items())
    print(f"{symbol}: modelled cycles {cycles}")
    rows = []
    for label, found in variants.items():
        rows.append(row(f"{label}, in the window", found["inside"]))
        if "silent_lines" in found:
            rows += [row(f"  {kind}", counts) for kind, counts in found["by_kind"].items()]
        rows.append(row(f"{label}, outside it", found["outside"]))
    print_table(("", *_COLUMNS, "unnoticed"), rows)
    written = next(iter(variants.values()))
    if uncleared := written["inside"]["uncleared"] + written["outside"]["uncleared"]:
        print(f"{uncleared:,} runs returned an error, but left a wrong result in the buffer.")
    for inside, place in ((True, "in"), (False, "outside")):
        lines = [line for line in written["silent_lines"] if line["inside"] == inside]
        if lines:
            more = f" (--json lists all {len(lines):,})" * (len(lines) > _LINES_SHOWN)
            print(f"Lines behind the silent runs {place} the window{more}:")
        for line in lines[:_LINES_SHOWN]:
            print(f"{line['runs']:7,}  {file}:{line['line']}: {line['text']}")
    print()


def leakage(
    schedule: ScheduleArgument,
    kernel: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which one. [default: the first]")
    ] = None,
    traces: Annotated[
        int, typer.Option(min=20, max=10**7, metavar="N", help="For each of the two variants.")
    ] = 500,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="An .svg or .png file. [default: KERNEL_leakage.svg]"),
    ] = None,
    seed: SeedOption = 0,
    json: JsonOption = False,
) -> None:
    """Plot a fixed-against-random t-test on simulated power traces, plain beside shuffled."""
    from nttforge.output.folder import check, write
    from nttforge.output.pictures import leakage_output, signature
    from nttforge.resolve.loader import load_schedule
    from nttforge.simulate import report
    from nttforge.simulate.leakage import STEPS, THRESHOLD
    from nttforge.simulate.variants import chosen_requests, resolve_for_simulation

    resolved = resolve_for_simulation(load_schedule(schedule))
    request = chosen_requests(resolved, [] if kernel is None else [kernel])[0]
    symbol, traces = request.contract.symbol, traces + traces % 2
    file = output or Path(f"{symbol}_leakage.svg")
    _check_plot_file(file)
    check(picture := leakage_output(file, symbol))
    with progress(2 * (STEPS + 1)) as step:
        results = report.t_tests(resolved, request, traces, seed, step)
    kind = file.suffix[1:].lower()
    drawn = report.plot(symbol, traces, results, kind, signature("leakage", symbol))
    write([(picture, {file.name: drawn})])
    figures = {label: report.leakage_figures(found) for label, found in results.items()}
    if json:
        print_json({"kernel": symbol, "traces": traces, "seed": seed, "plot": str(file), **figures})
        return
    rows = [
        (label, found["samples"], found["over_threshold"], f"{found['largest_t']:11}")
        for label, found in figures.items()
    ]
    print_table((symbol, "samples", f"|t| > {THRESHOLD}", "largest |t|"), rows)
    print("Simulated. Shuffling is not masking: it makes an attack need more traces, no more.")
    print(f"Wrote {printable(display_path(file))}")


def _check_plot_file(file: Path) -> None:
    where = Location(str(file))
    if file.suffix.lower() not in (".svg", ".png") or file.is_dir():
        raise BadInput("cannot write a plot here", where=where, fix="name an .svg or .png file.")
    if not file.parent.is_dir():
        raise BadInput("its folder does not exist", where=where, fix="make the folder first.")

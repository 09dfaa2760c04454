"""nttforge explain"""

from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nttcheck.errors import BadInput, Location, did_you_mean, display_path, printable
from nttforge import dsl
from nttforge.cli.output import JsonOption, print_json, print_table, progress

if TYPE_CHECKING:
    from nttforge.kernels.kind import Request
    from nttforge.resolve.schedule import Resolved

_PICTURES = ("png", "svg", "pdf")


class Form(StrEnum):
    graph = "graph"
    plan = "plan"
    lowered = "lowered"
    allocated = "allocated"


def explain(
    schedule: Annotated[
        str, typer.Argument(metavar="SCHEDULE", help="A schedule file, or a name from `list`.")
    ],
    kernel: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Only this kernel, by name or symbol; may be repeated."),
    ] = None,
    show: Annotated[
        list[Form] | None, typer.Option(help="Also print an intermediate form; may be repeated.")
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw ranges and reductions: a .png, .svg or .pdf."),
    ] = None,
    json: JsonOption = False,
) -> None:
    """Show each pass's layers, idiom, registers, ranges, reductions and cycles."""
    from nttcheck.cycles.measure import measure
    from nttforge.backend.routine import Routine
    from nttforge.driver.check import assembled
    from nttforge.driver.pipeline import generate_routine
    from nttforge.driver.unit import Unit
    from nttforge.explain.facts import kernel_facts
    from nttforge.explain.forms import form_lines
    from nttforge.kernels.ring.transform import Transform
    from nttforge.output.folder import check, write
    from nttforge.output.pictures import explain_output, signature
    from nttforge.resolve.loader import load_schedule
    from nttforge.resolve.schedule import resolve

    source = load_schedule(schedule)
    resolved = resolve(source.schedule, source.name)
    resolved = replace(resolved, requests=_selected(resolved, kernel or []))
    file_format = _picture_format(plot, resolved) if plot else ""
    if plot:
        check(picture := explain_output(plot, source.name, resolved.prefix))
    routines: list[Routine] = []
    with progress(len(resolved.requests)) as step:
        for request in resolved.requests:
            step(f"generating {request.contract.symbol}")
            routines.append(generate_routine(resolved, request, routines))
    with assembled(Unit(source.name, resolved.platform, (*routines,), "", resolved.ring)) as built:
        measured = measure(built.image, built.contract)
    kernels = {}
    for routine in routines:
        symbol, assembly = routine.contract.symbol, built.files[f"{source.name}.S"]
        kernels[symbol] = kernel_facts(routine, measured[symbol], resolved.platform.machine)
        kernels[symbol]["forms"] = {f.value: form_lines(f, routine, assembly) for f in show or []}
    if plot:
        from nttforge.explain.picture import draw

        transforms = [routine for routine in routines if isinstance(routine, Transform)]
        drawn = draw(transforms, file_format, signature("explain", source.name))
        write([(picture, {plot.name: drawn})])
    if json:
        target = resolved.platform.target.name
        print_json({"schedule": source.name, "target": target, "kernels": kernels})
        return
    for symbol, facts in kernels.items():
        _print_kernel(symbol, facts)
    print("Cycles are modelled. Ranges are the generator's plan; `nttforge build` has it proved.")
    if plot:
        print(f"Wrote {printable(display_path(plot))}")


def _selected(resolved: "Resolved", names: list[str]) -> "tuple[Request, ...]":
    by_symbol = {request.contract.symbol: request for request in resolved.requests}
    by_name = {s.removeprefix(f"{resolved.prefix}_"): request for s, request in by_symbol.items()}
    known = by_name | by_symbol
    for name in names:
        if name not in known:
            raise BadInput(f'the schedule has no kernel "{name}"', fix=did_you_mean(name, by_name))
    wanted = {known[name].contract.symbol for name in names} or by_symbol.keys()
    return tuple(request for symbol, request in by_symbol.items() if symbol in wanted)


def _picture_format(file: Path, resolved: "Resolved") -> str:
    where, suffix = Location(str(file)), file.suffix.lower().removeprefix(".")
    if suffix not in _PICTURES:
        raise BadInput("unknown kind of picture", where=where, fix="use .png, .svg or .pdf.")
    if not file.parent.is_dir():
        raise BadInput("its folder does not exist", where=where, fix="make the folder first.")
    if not any(
        isinstance(resolved.written[r.contract.symbol], dsl.Transform) for r in resolved.requests
    ):
        fix = "include an Ntt or an InverseNtt, or leave --plot out."
        raise BadInput("only a transform has layers to draw", fix=fix)
    return suffix


def _print_kernel(symbol: str, facts: dict[str, Any]) -> None:
    print(f"{symbol}: {facts['summary']}")
    ranges = [
        f"{verb} {name} in {list(ends)}"
        for verb in ("requires", "ensures")
        for name, ends in facts[verb].items()
    ]
    figures = (
        "{cycles:,} cycles ({cycles_with_stalls:,} with stalls); bytes: {code_bytes:,} code, "
        "{table_bytes:,} tables, {stack_bytes:,} stack"
    )
    kinds = [f"{kind.replace('_', ' ')} {n:,}" for kind, n in facts["by_kind"].items() if n]
    spent = f"cycles on {'; '.join(kinds)}"
    lines = facts["method"], "; ".join(ranges), figures.format_map(facts), spent
    for line in filter(None, lines):
        print(f"  {line}")
    print()
    _print_passes(facts)
    if "layers" in facts:
        rows = [
            (
                str(layer["layer"]),
                str(layer["computed"] or ("fused" if layer["pass"] else "")),
                str(layer["stored"] or ""),
                layer["reductions"],
            )
            for layer in facts["layers"]
        ]
        print_table(("layer", "in registers", "in memory", "reductions after it"), rows)
        print()
    for form, text in facts["forms"].items():
        print(f"{symbol}, {form}:", *text, "", sep="\n")


def _print_passes(facts: dict[str, Any]) -> None:
    passes = facts["passes"]
    idioms = list(dict.fromkeys(entry["idiom"] for entry in passes if "idiom" in entry))
    rows = []
    for entry in passes:
        row = {"pass": str(entry["pass"])}
        if layers := entry.get("layers"):
            row |= {
                "layers": "-".join(map(str, sorted({layers[0], layers[-1]}))),
                "idiom": f"({idioms.index(entry['idiom']) + 1}) {entry['multiply']}",
                "unroll": entry["unroll"],
                "twiddles": entry["twiddles"],
                "headroom": f"{entry['headroom_bits']:.2f} bits",
                "reductions": entry["reductions"],
            }
        else:
            row["idiom" if idioms else "does"] = entry["does"]
        cost = {"spills": entry["spills"], "cycles": entry["cycles"]}
        rows.append(row | {"registers": len(entry["registers"])} | cost)
    rows.append({"pass": "set-up", "cycles": facts["cycles"] - sum(p["cycles"] for p in passes)})
    print_table(list(rows[0]), [[row.get(column, "") for column in rows[0]] for row in rows])
    for number, idiom in enumerate(idioms, start=1):
        print(f"({number}) {idiom}")
    print()

"""nttforge bench"""

from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

from nttforge.cli import subject as shared
from nttforge.cli.output import JsonOption, print_json, print_table, progress

if TYPE_CHECKING:
    from nttcheck.cycles.baseline import Build
    from nttcheck.cycles.measure import Measurement
    from nttcheck.spec.contract import Contract


def bench(
    paths: shared.PathsArgument,
    contract: shared.ContractOption = None,
    kernel: shared.KernelOption = None,
    include: shared.IncludeOption = None,
    define: shared.DefineOption = None,
    compilers: Annotated[
        bool, typer.Option(help="Also build the C core's transforms with gcc and clang.")
    ] = True,
    lines: Annotated[
        int, typer.Option(min=0, metavar="N", help="List each kernel's N dearest source lines.")
    ] = 0,
    json: JsonOption = False,
) -> None:
    """Show modelled cycles, flash and stack, and where the cycles go."""
    from nttcheck.cycles import baseline
    from nttcheck.cycles.measure import flash_bytes, measure_kernel

    subject = shared.load_subject(paths, contract, kernel, include, define)
    target, ring, kernels = subject.contract.target, subject.contract.ring, subject.contract.kernels
    transforms = {kernel.computes for kernel in kernels.values()} & {"ntt", "invntt"}
    names = baseline.compilers(target) if compilers and transforms else []
    measurements = {}
    builds: list[Build] = []
    with progress(len(kernels) + len(names)) as step:
        for symbol in kernels:
            step(f"measuring {symbol}")
            measurements[symbol] = measure_kernel(subject.image, target, kernels[symbol])
        for name in names:
            assert ring
            step(f"building the C core with {name}")
            builds += [
                b for b in baseline.best_builds(ring, target, name) if b.computes in transforms
            ]
    flash = flash_bytes(measurements.values())
    if json:
        print_json(
            {
                "target": target.name,
                "flash_bytes": flash,
                "kernels": {symbol: _as_json(m, lines) for symbol, m in measurements.items()},
                "compilers": [
                    {"compiler": b.compiler, "level": b.level, "computes": b.computes}
                    | b.measurement.figures()
                    for b in builds
                ],
            }
        )
        return
    _print_figures(subject.contract, measurements, builds)
    print(f"All kernels together take {flash:,} bytes of flash.")
    if names and "clang" not in names:
        print("clang is not installed, so its build is left out.")
    _print_profile(measurements, lines)


def _dearest_lines(measurement: "Measurement", count: int) -> dict[str, int]:
    return {str(where): cycles for where, cycles in Counter(measurement.by_line).most_common(count)}


def _as_json(measurement: "Measurement", lines: int) -> dict[str, object]:
    return {
        **measurement.figures(),
        "instructions": measurement.instructions,
        "by_kind": measurement.by_kind,
        "by_pass": measurement.by_pass,
        "by_line": _dearest_lines(measurement, lines),
    }


def _print_figures(
    contract: "Contract", measurements: dict[str, "Measurement"], builds: list["Build"]
) -> None:
    target = contract.target
    multiplier = f", {target.multiplier_cycles}-cycle multiplier" * (target.multiplier_cycles > 1)
    print(f"Modelled cycles on {target.name}, {target.wait_states} wait states{multiplier}\n")
    named = measurements | {
        f"C {b.computes}, {b.compiler} {b.level}": b.measurement for b in builds
    }
    print_table(
        ("kernel", "cycles", "with stalls", "code bytes", "table bytes", "stack bytes"),
        [(name, *measurement.figures().values()) for name, measurement in named.items()],
    )
    print()


def _print_profile(measurements: dict[str, "Measurement"], lines: int) -> None:
    from nttcheck.cycles.kinds import KINDS

    print()
    print_table(
        ("where cycles go", *(kind.replace("_", " ") for kind in KINDS)),
        [(symbol, *(m.by_kind[kind] for kind in KINDS)) for symbol, m in measurements.items()],
    )
    for symbol, measurement in measurements.items():
        if dearest := _dearest_lines(measurement, lines):
            print()
            print_table((symbol, "cycles"), list(dearest.items()))

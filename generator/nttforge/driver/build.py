"""A schedule's whole way: resolve, generate, assemble, prove, test and measure."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from nttcheck.errors import BadInput, Location, display_path
from nttforge.driver.check import Checked, Measured, check_chains, check_units, measure_unit
from nttforge.driver.pipeline import compile_units
from nttforge.driver.unit import Unit, UnitRequest
from nttforge.driver.workers import INLINE, Workers
from nttforge.output.folder import REPORT, build_output, check, check_apart, write
from nttforge.resolve.loader import Source, load_schedule
from nttforge.resolve.schedule import resolve


def build_folders(schedules: Sequence[str], parent: Path, workers: Workers) -> dict[str, Any]:
    """Writes a folder for each file or shipped name, or none at all. Gives their reports."""
    wanted, outputs = [], {}
    for source in map(load_schedule, dict.fromkeys(schedules)):
        if source.name in outputs:
            message = f"two schedules would write {display_path(parent / source.name)}"
            raise BadInput(message, where=Location(str(source.path)), fix="rename one of them.")
        wanted.append(request_for(source))
        outputs[source.name] = build_output(parent / source.name, source.name)
        check(outputs[source.name])  # before the long part
    check_apart(outputs.values())
    units = compile_units(wanted, workers)
    built = list(map(_files, units, check_units(units, workers)))
    write(list(zip(outputs.values(), built, strict=True)))
    return {name: json.loads(files[REPORT]) for name, files in zip(outputs, built, strict=True)}


def request_for(source: Source) -> UnitRequest:
    """Raises at once for whatever can be told without generating."""
    resolved = resolve(source.schedule, source.name)
    check_chains(resolved.contract)
    return UnitRequest.of(resolved)


def build_unit(unit: Unit, workers: Workers = INLINE) -> dict[str, str]:
    """The files of the output folder. Raises CheckFailed if a proof or a test fails."""
    return _files(unit, check_units([unit], workers)[0])


def measured_report(wanted: UnitRequest, workers: Workers) -> dict[str, Any]:
    """report.json without its verdicts."""
    (unit,) = compile_units([wanted], workers)
    return _report(unit, measure_unit(unit, workers), {})


def _files(unit: Unit, checked: Checked) -> dict[str, str]:
    report = _report(unit, checked.measured, checked.verdicts)
    return {**checked.files, REPORT: json.dumps(report, indent=2) + "\n"}


def _report(
    unit: Unit, measured: Measured, verdicts: Mapping[str, Mapping[str, Any]]
) -> dict[str, Any]:
    spills = {kernel.contract.symbol: kernel.spills for kernel in unit.kernels}
    return {
        "format": 1,
        "schedule": unit.name,
        "target": unit.platform.target.name,
        "flash_bytes": measured.flash_bytes,
        "kernels": {
            symbol: {**figures, "spills": spills[symbol], **verdicts.get(symbol, {})}
            for symbol, figures in measured.figures.items()
        },
    }

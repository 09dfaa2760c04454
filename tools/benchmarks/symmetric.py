"""The table of the protocols' kernels other than transforms, measured from fresh output."""

import tempfile
from pathlib import Path

from nttcheck.binary.toolchain import build_image
from nttcheck.cycles.measure import Measurement, measure
from nttcheck.spec.cores import CORES, Target
from nttforge.backend.allocate.state import Policy
from nttforge.backend.platform import SIZE, SPEED, Platform
from nttforge.driver.emit import render
from nttforge.driver.pipeline import symmetric_routines
from nttforge.driver.unit import Unit
from nttforge.kernels.catalogue import GROUPS
from tools.benchmarks import table

BUILDS = {
    f"{core.upper()} {goal}": Platform(Target(CORES[f"cortex-{core}"]), Policy(), (), weight)
    for core in ("m4", "m0")
    for goal, weight in (("speed", SPEED), ("size", SIZE))
}


def _measure(platform: Platform) -> dict[str, Measurement]:
    routines = tuple(r for group in GROUPS for r in symmetric_routines(group, platform))
    unit = Unit("symmetric", platform, routines, "make bench")
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "symmetric.S")
        source.write_text(render(unit)[source.name], encoding="utf-8")
        return measure(build_image([source], platform.target), unit.contract)


def kernels() -> str:
    builds = [_measure(platform) for platform in BUILDS.values()]
    rows = []
    for symbol in builds[0]:
        row: list[object] = [f"`{symbol.removeprefix('nttforge_')}`"]
        for measured in (build[symbol] for build in builds):
            row += [measured.cycles, measured.code_bytes + measured.table_bytes]
        rows.append(row)
    return table(["Kernel", *(cell for name in BUILDS for cell in (name, "bytes"))], rows)


SECTIONS = {"symmetric": kernels}

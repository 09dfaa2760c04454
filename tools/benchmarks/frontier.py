"""The plots of docs/explore.md.

Exploring takes minutes, so its results are kept in frontier.json. The sections only rebuild a few
of the saved points, and fail if those have moved. `python -m tools.benchmarks.frontier` explores
again wherever they have, or everywhere with --all, and draws the plots.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path
from typing import Any

from nttcheck.cycles.measure import flash_bytes
from nttcheck.errors import CheckFailed, UserError
from nttforge.driver.pipeline import generate
from nttforge.explorer.plot import Series, render
from nttforge.explorer.report import marks
from nttforge.resolve.loader import load_schedule
from tools.benchmarks import ROOT
from tools.benchmarks.kernels import measured

SAVED = Path(__file__).with_suffix(".json")
CORES = {"m0": "Cortex-M0", "m4": "Cortex-M4"}
# Each plot's examples are called STEM_CORE.py.
PLOTS = {
    "frontier": ("newhope1024", "Forward plus inverse NTT, q = 12289, n = 1024"),
    "bit-reversal": ("bitrev1024", "Bit reversal of 1,024 halfwords"),
}
_FIGURES = ("flash_bytes", "cycles", "stack_bytes")
Points = list[dict[str, Any]]


def _saved() -> dict[str, Points]:
    return json.loads(SAVED.read_text(encoding="utf-8")) if SAVED.exists() else {}


def _explored(example: str) -> Points:
    folder = ROOT / "build" / "explored" / example
    command = [sys.executable, "-m", "nttforge.cli.main", "explore", "--json", "-o", str(folder)]
    schedule = ROOT / "examples" / "explore" / f"{example}.py"
    result = subprocess.run([*command, str(schedule)], stdout=subprocess.PIPE, check=False)
    if result.returncode:
        sys.exit(result.returncode)
    return [
        {key: point[key] for key in _FIGURES}
        | {"schedule": (folder / point["file"]).read_text(encoding="utf-8")}
        for point in json.loads(result.stdout)["points"]
    ]


@cache
def _rebuilt(text: str) -> tuple[int, int, int]:
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "point.py")
        file.write_text(text, encoding="utf-8")
        source = load_schedule(str(file))
        kernels = measured(generate(source.schedule, source.name)).values()
    cycles, stack = sum(k.cycles for k in kernels), max(k.stack_bytes for k in kernels)
    return flash_bytes(kernels), cycles, stack


def _is_current(points: Points) -> bool:
    """Judged by the smallest, the middle and the fastest."""
    if not points:
        return False
    sample = points[0], points[len(points) // 2], points[-1]
    try:
        return all(_rebuilt(p["schedule"]) == tuple(p[key] for key in _FIGURES) for p in sample)
    except UserError:
        return False


def _drawn(plot: str, saved: dict[str, Points]) -> str:
    stem, title = PLOTS[plot]
    series = [Series(label, marks(saved[f"{stem}_{core}"])) for core, label in CORES.items()]
    return render("plot.svg.j2", title, series)


def _section(plot: str) -> str:
    saved, picture = _saved(), ROOT / "docs" / f"{plot}.svg"
    curves = [saved.get(f"{PLOTS[plot][0]}_{core}", []) for core in CORES]
    if not all(map(_is_current, curves)) or picture.read_text("utf-8") != _drawn(plot, saved):
        raise CheckFailed(f"docs/{plot}.svg is out of date", fix="run make bench.")
    return f"![Cycles against flash. {PLOTS[plot][1]}]({picture.name})"


SECTIONS = {plot: partial(_section, plot) for plot in PLOTS}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.benchmarks.frontier")
    parser.add_argument("--all", action="store_true", help="explore even if nothing has moved")
    everywhere, saved = parser.parse_args().all, _saved()
    for plot, (stem, _) in PLOTS.items():
        for example in (f"{stem}_{core}" for core in CORES):
            if everywhere or not _is_current(saved.get(example, [])):
                saved[example] = _explored(example)
                SAVED.write_text(json.dumps(saved, indent=1, sort_keys=True) + "\n", "utf-8")
        (ROOT / "docs" / f"{plot}.svg").write_text(_drawn(plot, saved), encoding="utf-8")


if __name__ == "__main__":
    main()

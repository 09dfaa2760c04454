"""The plots of the README and docs/explore.md.

Exploring takes minutes, so its results are kept in frontier.json. The sections only rebuild a few
of the saved points, and fail if those have moved. `python -m tools.benchmarks.frontier` explores
again wherever they have, or everywhere with --all, and draws the plots.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from nttcheck.cycles.measure import flash_bytes
from nttcheck.errors import CheckFailed, UserError
from nttforge.driver.pipeline import generate
from nttforge.explorer.plot import Mark, Series, render
from nttforge.explorer.report import marks
from nttforge.resolve.loader import load_schedule
from tools.benchmarks import ROOT
from tools.benchmarks.kernels import TRANSFORMS, measured
from tools.benchmarks.peers import EXAMPLES, published

SAVED = Path(__file__).with_suffix(".json")


class Plot(NamedTuple):
    title: str
    examples: Mapping[str, str]  # the label of each, by its name in examples/explore
    peers: tuple[str, ...] = ()  # one for each example, by its key in goals.toml
    link_folder: str = ""  # from the page that shows it


PLOTS = {
    "mlkem": Plot(
        "ML-KEM's forward plus inverse NTT, at the other code's ranges and scales",
        {"mlkem_m3": "nttforge, Cortex-M3", "mlkem_m4": "nttforge, Cortex-M4"},
        peers=("plantard_m3", "pqm4_mlkem"),
        link_folder="docs/",
    ),
    "frontier": Plot(
        "Forward plus inverse NTT, q = 12289, n = 1024",
        {"newhope1024_m0": "Cortex-M0", "newhope1024_m4": "Cortex-M4"},
    ),
    "bit-reversal": Plot(
        "Bit reversal of 1,024 halfwords",
        {"bitrev1024_m0": "Cortex-M0", "bitrev1024_m4": "Cortex-M4"},
    ),
}
_FIGURES = ("flash_bytes", "cycles", "stack_bytes")
Points = list[dict[str, Any]]


def _saved() -> dict[str, Points]:
    return json.loads(SAVED.read_text(encoding="utf-8")) if SAVED.exists() else {}


def _explored(example: str) -> Points:
    folder = ROOT / "build" / "explored" / example
    command = [sys.executable, "-m", "nttforge.cli.main", "explore", "--json", "-o", str(folder)]
    schedule = EXAMPLES / f"{example}.py"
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


def _peer_mark(peer: str) -> Mark:
    figures = [published(peer, kernel) for kernel in TRANSFORMS]
    size, cycles = sum(each.bytes for each in figures), sum(each.cycles for each in figures)
    return Mark(size, cycles, label=figures[0].code)


def _drawn(plot: Plot, saved: dict[str, Points]) -> str:
    series = [Series(label, marks(saved[example])) for example, label in plot.examples.items()]
    for number, peer in enumerate(plot.peers):  # each in the colour of its core's frontier
        series[number] = series[number]._replace(others=[_peer_mark(peer)])
    return render("plot.svg.j2", plot.title, series)


def _section(name: str) -> str:
    plot, saved, picture = PLOTS[name], _saved(), ROOT / "docs" / f"{name}.svg"
    current = all(_is_current(saved.get(example, [])) for example in plot.examples)
    if not current or picture.read_text("utf-8") != _drawn(plot, saved):
        raise CheckFailed(f"docs/{name}.svg is out of date", fix="run make bench.")
    return f"![Cycles against flash. {plot.title}]({plot.link_folder}{picture.name})"


SECTIONS = {plot: partial(_section, plot) for plot in PLOTS}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.benchmarks.frontier")
    parser.add_argument("--all", action="store_true", help="explore even if nothing has moved")
    everywhere, saved = parser.parse_args().all, _saved()
    for name, plot in PLOTS.items():
        for example in plot.examples:
            if everywhere or not _is_current(saved.get(example, [])):
                saved[example] = _explored(example)
                SAVED.write_text(json.dumps(saved, indent=1, sort_keys=True) + "\n", "utf-8")
        (ROOT / "docs" / f"{name}.svg").write_text(_drawn(plot, saved), encoding="utf-8")


if __name__ == "__main__":
    main()

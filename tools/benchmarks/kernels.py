"""Tables of the shipped schedules, measured from generated/ as it is now."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from nttcheck.binary.toolchain import build_image
from nttcheck.cycles import baseline
from nttcheck.cycles.kinds import KINDS
from nttcheck.cycles.measure import Measurement, flash_bytes, measure
from nttcheck.spec.contract import Contract
from nttcheck.spec.reader import load_contract
from tools.benchmarks import ROOT, table

FIGURES = tomllib.loads(Path(__file__).with_name("goals.toml").read_text())
TRANSFORMS = ("ntt", "invntt")


@dataclass(frozen=True)
class Shipped:
    name: str
    contract: Contract
    kernels: dict[str, Measurement]  # by name, without the schedule's prefix

    def figure(self, key: str) -> int | None:
        """A kernel's cycles, or the flash_bytes or stack_bytes of both transforms."""
        transforms = [self.kernels[name] for name in TRANSFORMS if name in self.kernels]
        if key == "flash_bytes":
            return flash_bytes(transforms)
        if key == "stack_bytes":
            return max(measurement.stack_bytes for measurement in transforms)
        return self.kernels[key].cycles if key in self.kernels else None


@cache
def shipped(name: str) -> Shipped:
    folder = ROOT / "generated" / name
    contract = load_contract(folder / "contract.toml")
    measured = measure(build_image([folder / f"{name}.S"], contract.target), contract)
    kernels = {symbol.removeprefix(f"{name}_"): value for symbol, value in measured.items()}
    return Shipped(name, contract, kernels)


def _all(pattern: str = "*") -> Iterator[Shipped]:
    for contract in sorted(ROOT.glob(f"generated/{pattern}/contract.toml")):
        yield shipped(contract.parent.name)


def compared() -> list[Shipped]:
    """The schedules of the headline."""
    return [shipped(name) for name, entry in FIGURES["schedules"].items() if "peers" in entry]


@cache
def compiled(name: str) -> dict[str, list[baseline.Build]]:
    """Our C for a schedule's ring and core: for each transform, gcc's build and then clang's."""
    contract = shipped(name).contract
    assert contract.ring
    builds = [
        build
        for compiler in ("arm-none-eabi-gcc", "clang")
        for build in baseline.best_builds(contract.ring, contract.target, compiler)
    ]
    return {kernel: [b for b in builds if b.computes == kernel] for kernel in TRANSFORMS}


def _speed_up(theirs: int | None, ours: int | None) -> float | None:
    return theirs / ours if theirs and ours else None


def newhope() -> str:
    rows = []
    for core, port in FIGURES["port2016"].items():
        ours = [s for s in _all("newhope1024_*") if s.contract.target.name == core]
        names = FIGURES["port2016"]["cortex-m0"]
        rows.append(
            [f"2016 paper, {core} board", *map(FIGURES["board2016"][core].get, names), None]
        )
        rows.append([f"2016 port, {core} model", *map(port.get, names), None])
        for schedule in sorted(ours, key=lambda s: s.figure("ntt") or 0, reverse=True):
            gain = _speed_up(port["ntt"], schedule.figure("ntt"))
            rows.append([schedule.name, *map(schedule.figure, names), gain])
    header = (
        "Cycles",
        "Forward",
        "Inverse",
        "Bit reversal",
        "Pointwise",
        "Add",
        "Forward speed-up",
    )
    return table(header, rows)


def goals() -> str:
    labels = {"flash_bytes": "flash of both transforms", "stack_bytes": "stack of the transforms"}
    rows = []
    for name, entry in FIGURES["schedules"].items():
        schedule = next(_all(name), None)
        for key, goal in entry["goal"].items():
            ours = schedule.figure(key) if schedule else None
            verdict = "not shipped" if ours is None else "met"
            if ours is not None and ours > goal:
                verdict = f"missed by {ours / goal - 1:.1%}"
            rows.append((name, labels.get(key, f"{key} cycles"), ours, goal, verdict))
    return table(("Schedule", "Figure", "Ours", "Goal", ""), rows)


def kernels() -> str:
    header = ("Kernel", "Cycles", "With stalls", "Code bytes", "Table bytes", "Stack bytes")
    rows = (
        (f"{schedule.name}_{name}", *measurement.figures().values())
        for schedule in _all()
        for name, measurement in schedule.kernels.items()
    )
    return table(header, rows)


def profile() -> str:
    rows = (
        (f"{schedule.name}_{name}", *schedule.kernels[name].by_kind.values())
        for schedule in compared()
        for name in TRANSFORMS
    )
    return table(("Kernel", *(kind.replace("_", " ").capitalize() for kind in KINDS)), rows)


def compilers() -> str:
    rows = []
    for schedule in compared():
        for name, builds in compiled(schedule.name).items():
            cycles = [build.measurement.cycles for build in builds]
            ours = schedule.figure(name)
            rows.append((f"{schedule.name}_{name}", ours, *cycles, _speed_up(min(cycles), ours)))
    return table(("Kernel", "Ours", "gcc", "clang", "Speed-up"), rows)


SECTIONS = {make.__name__: make for make in (newhope, goals, kernels, profile, compilers)}

"""Our transforms beside the best other code that we know: as shipped, and at its own contracts."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

from nttcheck.cycles.measure import measure
from nttforge import InverseNtt, Ntt, Pointwise, Poly, Ring, Schedule
from nttforge.driver.check import require_proof
from nttforge.driver.link import assembled
from nttforge.driver.pipeline import generate
from nttforge.resolve.loader import load_schedule
from tools.benchmarks import ROOT, pair, table
from tools.benchmarks.kernels import FIGURES, TRANSFORMS, Shipped, compared, compiled, flash

EXAMPLES = ROOT / "examples" / "explore"


class Figure(NamedTuple):
    code: str  # whose it is
    cycles: int
    bytes: int


def published(peer: str, kernel: str) -> Figure:
    entry = FIGURES["peers"][peer]
    return Figure(entry["name"], *entry[kernel])


def _best_other(schedule: Shipped, kernel: str) -> Figure:
    """The fastest of the public code and of our own C."""
    peers = FIGURES["schedules"][schedule.name]["peers"]
    figures = [published(peer, kernel) for peer in peers]
    for build in compiled(schedule.name)[kernel]:
        cost = build.measurement
        name = f"our C, {build.compiler.removeprefix('arm-none-eabi-')}"
        figures.append(Figure(name, cost.cycles, flash(cost)))
    return min(figures, key=lambda figure: figure.cycles)


def headline() -> str:
    rows = []
    for schedule in compared():
        ours = [schedule.kernels[name] for name in TRANSFORMS]
        others = [_best_other(schedule, name) for name in TRANSFORMS]
        rows.append(
            (
                schedule.name,
                pair(kernel.cycles for kernel in ours),
                pair(map(flash, ours)),
                " / ".join(dict.fromkeys(other.code for other in others)),
                pair(other.cycles for other in others),
                pair(other.bytes for other in others),
                pair(them.cycles / us.cycles for them, us in zip(others, ours, strict=True)),
            )
        )
    header = ("Forward / inverse", "Cycles", "Bytes", "Best other code", "Cycles", "Bytes")
    return table((*header, "Speed-up"), rows)


def _poly(order: Literal["natural", "bitrev"], bound: int, scale: int = 1) -> Poly:
    return Poly(order=order, range=(-bound, bound), scale=scale)


def _at_their_contracts() -> Iterator[tuple[str, Schedule]]:
    """The ranges and scales at which each peer's code is proved. Every choice is left open."""
    m3, m4 = (load_schedule(str(EXAMPLES / f"mlkem_{core}.py")).schedule for core in ("m3", "m4"))
    mldsa = Ring(8380417, 256, psi=1753)
    product = Pointwise(
        input=(Poly(order="bitrev", range=(0, 4095)), _poly("bitrev", 14976)),
        output=_poly("bitrev", 1664, pow(-(2**32), -1, m3.ring.q)),
    )
    signing = [
        Ntt(input=_poly("natural", mldsa.q - 1), output=_poly("bitrev", 42035253)),
        InverseNtt(input=_poly("bitrev", mldsa.q - 1), output=_poly("natural", 4695418, 2**32)),
    ]
    yield "plantard_m3", replace(m3, kernels=[*m3.kernels, product], chain=[])
    yield "pqm4_mlkem", m4
    yield "pqm4_mldsa", Schedule(ring=mldsa, target="cortex-m4", kernels=signing)


def equal_contracts() -> str:
    rows = []
    for peer, schedule in _at_their_contracts():
        unit = generate(schedule, peer)
        with assembled(unit) as built:
            require_proof(built)
            measured = measure(built.image, built.contract)
        for symbol, ours in measured.items():
            kernel = symbol.removeprefix(f"{peer}_")
            theirs, size = published(peer, kernel), flash(ours)
            label = f"{theirs.code}, q = {schedule.ring.q}, {schedule.target}"
            gain = theirs.cycles / ours.cycles
            rows.append((label, kernel, theirs.cycles, theirs.bytes, ours.cycles, size, gain))
    header = ("At the contracts of", "Kernel", "Its cycles", "Its bytes", "Ours", "Our bytes")
    return table((*header, "Speed-up"), rows)


SECTIONS = {"headline": headline, "equal_contracts": equal_contracts}

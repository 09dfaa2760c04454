"""The Cortex-A9's kernels beside the paper's figure, and other rings on the same target."""

from nttcheck.cycles.measure import Measurement
from nttforge import InverseNtt, Ntt, Pointwise, Ring, Schedule
from nttforge.driver.pipeline import generate
from tools.benchmarks import table
from tools.benchmarks.kernels import measured, shipped

PAPER_CYCLES = 25_500
KERNELS = ("ntt", "invntt", "pointwise")
OTHER_RINGS = {"ML-KEM": (3329, 256), "NewHope-1024": (12289, 1024), "ML-DSA": (8380417, 256)}


def _row(name: str, kernels: dict[str, Measurement]) -> list[object]:
    forward = kernels["ntt"]
    cycles = [kernels[kernel].cycles for kernel in KERNELS]
    return [name, *cycles, forward.code_bytes, forward.table_bytes]


def _left_open(q: int, n: int) -> dict[str, Measurement]:
    kernels = [Ntt(), InverseNtt(), Pointwise()]
    unit = generate(Schedule(ring=Ring(q, n), target="cortex-a9", kernels=kernels), "open")
    found = measured(unit)
    return {kernel: found[f"open_{kernel}"] for kernel in KERNELS}


def neon() -> str:
    rows: list[list[object]] = [["The paper, on a board", PAPER_CYCLES, None, None, None, None]]
    rows += [_row(f"`{s}`", shipped(s).kernels) for s in ("rlwe256_neon_paper", "rlwe256_neon")]
    rows += [_row(name, _left_open(q, n)) for name, (q, n) in OTHER_RINGS.items()]
    return table(("Cortex-A9", "Forward", "Inverse", "Pointwise", "Code", "Tables"), rows)


SECTIONS = {"neon": neon}

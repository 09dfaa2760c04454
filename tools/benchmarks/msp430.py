"""The MSP430's kernels beside the paper's figure, and other rings on the same target."""

import re

from nttcheck.binary.image import Image
from nttcheck.binary.toolchain import build_image
from nttcheck.cycles.measure import measure
from nttcheck.proof import prove
from nttcheck.spec.contract import Contract
from nttforge import InverseNtt, Ntt, Pointwise, Ring, Schedule
from nttforge.driver.link import assembled
from nttforge.driver.pipeline import generate
from tools.benchmarks import ROOT, table
from tools.benchmarks.kernels import shipped

PAPER_CYCLES = 178_100
OTHER_RINGS = {"ML-KEM": Ring(3329, 256), "NewHope-1024": Ring(12289, 1024)}
HEADER = ("MSP430", "Forward", "Inverse", "Pointwise", "Code", "Tables", "Wait")


def _figures(prefix: str, image: Image, contract: Contract) -> list[int]:
    measured, symbol = measure(image, contract), f"{prefix}_ntt"
    proof = prove(image, contract, only=[symbol], search=False).kernels[symbol]
    (wait,) = re.findall(r"wait for (\d+)", " ".join(proof.assumptions))
    cycles = [measured[f"{prefix}_{name}"].cycles for name in ("ntt", "invntt", "pointwise")]
    return [*cycles, measured[symbol].code_bytes, measured[symbol].table_bytes, int(wait)]


def msp430() -> str:
    blank = [None] * (len(HEADER) - 2)
    rows: list[list[object]] = [["The paper, MSP430F1611", PAPER_CYCLES, *blank]]
    for name in ("rlwe256_msp430_paper", "rlwe256_msp430"):
        contract = shipped(name).contract
        image = build_image([ROOT / "generated" / name / f"{name}.S"], contract.target)
        rows.append([f"`{name}`", *_figures(name, image, contract)])
    for name, ring in OTHER_RINGS.items():
        schedule = Schedule(ring=ring, target="msp430", kernels=[Ntt(), InverseNtt(), Pointwise()])
        with assembled(generate(schedule, "open")) as built:
            figures = _figures("open", built.image, built.contract)
        rows.append([name, *figures])
    return table(HEADER, rows)


SECTIONS = {"msp430": msp430}

"""`prove`: always afresh, with a process for each kernel."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from nttcheck.binary.image import Image
from nttcheck.proof import KernelProof, ProofReport, prove, widest_input_range
from nttcheck.spec.chains import check_chain
from nttcheck.spec.contract import Contract
from nttforge.driver.progress import Step
from nttforge.driver.subject import Subject
from nttforge.driver.workers import Task, Workers

Range = tuple[int, int]


@dataclass(frozen=True)
class Findings:
    report: ProofReport
    widest: Mapping[str, Range | None]  # input ranges, if they were asked for

    def to_json(self) -> dict[str, Any]:
        document = self.report.to_json()
        for symbol, found in self.widest.items():
            document["kernels"][symbol]["widest_input_range"] = found and list(found)
        return document


def prove_subject(subject: Subject, widest: bool, workers: Workers) -> Findings:
    image, contract = subject.image, subject.contract
    tasks = [Task(f"proving {s}", _prove, (image, contract, s)) for s in contract.kernels]
    proofs = dict(zip(contract.kernels, workers.run(tasks), strict=True))
    report = ProofReport(proofs, tuple(check_chain(contract, chain) for chain in contract.chains))
    if not widest:
        return Findings(report, {})
    symbols = [symbol for symbol, kernel in contract.kernels.items() if kernel.inputs]
    with workers.progress(None) as step:
        return Findings(report, {symbol: _widest(subject, symbol, step) for symbol in symbols})


def _prove(image: Image, contract: Contract, symbol: str) -> KernelProof:
    return prove(image, contract, only=[symbol]).kernels[symbol]


def _widest(subject: Subject, symbol: str, step: Step) -> Range | None:
    def tried(bounds: Range, proved: bool) -> None:
        step(f"{symbol} on {list(bounds)}: {'proved' if proved else 'not proved'}")

    return widest_input_range(subject.image, subject.contract, symbol, tried).range

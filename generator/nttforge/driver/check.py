"""Assembles a unit, then has the checker prove, test and measure the very files that will ship."""

import json
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from nttcheck.binary.image import Image
from nttcheck.binary.toolchain import build_image
from nttcheck.cycles.measure import Measurement, flash_bytes, measure
from nttcheck.differential.compare import EXAMPLES, run_tests
from nttcheck.differential.harness import Start
from nttcheck.errors import CheckFailed
from nttcheck.proof import prove
from nttcheck.proof.chains import check_chain
from nttcheck.spec.contract import Contract, Kernel
from nttcheck.spec.reader import load_contract
from nttforge.driver.emit import render
from nttforge.driver.pipeline import symmetric_routines
from nttforge.driver.unit import Unit
from nttforge.known_answers.emulated import Kernels
from nttforge.known_answers.kernels import find_test, run_test

REPORT = "report.json"
Step = Callable[[str], None]


@dataclass(frozen=True)
class Assembled:
    """A unit's files in a scratch folder, and what the checker read from them."""

    files: dict[str, str]
    folder: Path
    contract: Contract
    image: Image


@contextmanager
def assembled(unit: Unit) -> Iterator[Assembled]:
    files = render(unit)
    with tempfile.TemporaryDirectory(prefix="nttforge-") as scratch:
        folder = Path(scratch)
        for name, text in files.items():
            (folder / name).write_text(text, encoding="utf-8")
        contract = load_contract(folder / "contract.toml")
        image = build_image([folder / f"{unit.name}.S"], contract.target)
        yield Assembled(files, folder, contract, image)


def check_chains(contract: Contract) -> None:
    for chain in contract.chains:
        if not (result := check_chain(contract, chain)).proved:
            raise result.error()


def require_proof(unit: Unit, built: Assembled, step: Step = lambda text: None) -> None:
    """Raises CheckFailed, at the kernel's line in the schedule, unless everything is proved."""
    check_chains(unit.contract)
    report = prove(
        built.image, built.contract, lambda name, done: None if done else step(f"proving {name}")
    )
    for routine in unit.routines:
        if not (proof := report.kernels[routine.contract.symbol]).proved:
            fault = proof.error()
            at = f"line {fault.where.line}: {(fault.quote or '').strip()}" if fault.where else "-"
            raise CheckFailed(
                fault.message,
                where=routine.contract.where,
                why=[*fault.why, f"In the generated assembly, {at}"],
                fix="the checker does not confirm the generator's plan. Try other choices for "
                "this kernel, and please report the schedule.",
            )
    for error in report.errors():
        raise error


def require_tests(
    unit: Unit, built: Assembled, start: Start | None = None, examples: int = EXAMPLES
) -> None:
    """Raises CheckFailed unless every kernel has a test of what it computes, and passes it."""
    header = built.folder / f"{unit.name}.h"
    outcomes = run_tests(built.image, built.contract, header, examples=examples, start=start)
    for outcome in outcomes.values():
        if outcome.failure:
            raise outcome.failure
    left = [built.contract.kernels[s] for s, o in outcomes.items() if o.status != "passed"]
    # A test with a name of its own runs once, for all its kernels.
    tests = {find_test(kernel).name or kernel.symbol: kernel for kernel in left}
    for kernel in tests.values():
        test, kernels = find_test(kernel), Kernels()
        for group in test.needs:
            routines = symmetric_routines(group, unit.platform)
            with assembled(replace(unit, routines=routines)) as needed:
                kernels.add(needed.image, needed.contract)
        kernels.add(built.image, built.contract)
        run_test(test, kernel, kernels)


def verdict(kernel: Kernel) -> dict[str, object]:
    """What report.json says of a kernel that has passed `require_proof` and `require_tests`."""
    against = ["C core"] if "function" in kernel.covers else find_test(kernel).against
    return {"verdict": "proved", "covers": list(kernel.covers), "tested_against": against}


def build_unit(unit: Unit, step: Step = lambda text: None) -> dict[str, str]:
    """The files of the output folder. Raises CheckFailed if a proof or a test fails."""
    with assembled(unit) as built:
        require_proof(unit, built, step)
        step(f"testing {unit.name}")
        require_tests(unit, built)
        step(f"measuring {unit.name}")
        report = _report(unit, measure(built.image, built.contract))
    return {**built.files, REPORT: json.dumps(report, indent=2) + "\n"}


def _report(unit: Unit, measurements: dict[str, Measurement]) -> dict[str, object]:
    kernels = {
        routine.contract.symbol: {
            **measurements[routine.contract.symbol].figures(),
            "spills": routine.compiled.spills,
            **verdict(routine.contract),
        }
        for routine in unit.routines
    }
    return {
        "format": 1,
        "schedule": unit.name,
        "target": unit.platform.target.name,
        "flash_bytes": flash_bytes(measurements.values()),
        "kernels": kernels,
    }

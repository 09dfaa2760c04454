"""The checker's work on a linked unit, as tasks.

A key names the image, the contract and the code that judges them, and never a schedule. A failure
is an exception, so only what passed is stored. The heavy imports wait until a task runs.
"""

from pathlib import Path
from typing import Any, Literal

from nttcheck.binary.image import Image
from nttcheck.spec.contract import Contract
from nttforge.driver.keys import checker_version, generator_version, tools_version
from nttforge.driver.link import Assembled
from nttforge.driver.workers import Task

# The target's own simulator with drawn inputs too, or the checker's emulator with the extreme ones.
Tester = Literal["simulator", "emulator"]
_PROOF_EFFORT, _TEST_EFFORT = 10, 2  # beside a measurement's, for the same cycles
_HARNESS_EFFORT = 400_000  # building and starting one takes as long as a large proof


def proof_task(built: Assembled, symbol: str, search: bool = True) -> Task:
    """Gives the proof as JSON. Without `search`, a failure comes with no failing input."""
    arguments = (built.image, built.contract, symbol, search)
    effort = _PROOF_EFFORT * built.draft.estimated_cycles[symbol]
    return Task(f"proving {symbol}", _prove, arguments, (*_judged(built), symbol), effort)


def measure_task(built: Assembled, symbol: str) -> Task:
    """Gives the kernel's `figures`, and the bytes of its `functions` and `tables` by name."""
    arguments, key = (built.image, built.contract, symbol), (*_judged(built), symbol)
    effort = built.draft.estimated_cycles[symbol]
    return Task(f"measuring {symbol}", measurement, arguments, key, effort)


def test_task(built: Assembled, tester: Tester) -> Task:
    """Gives, for each kernel, what it was tested against."""
    header = f"{built.draft.name}.h"
    arguments = (built.image, built.contract, built.folder / header, tester)
    # The known answers are in the generator's package, and some need kernels from it.
    testers = (generator_version(), tools_version(), tester)
    key = (*_judged(built), built.files[header], *testers)
    effort = _HARNESS_EFFORT + _TEST_EFFORT * sum(built.draft.estimated_cycles.values())
    return Task(f"testing {built.draft.name}", _test, arguments, key, effort)


def _judged(built: Assembled) -> tuple[object, ...]:
    return built.image_digest, built.contract, checker_version()


def _prove(image: Image, contract: Contract, symbol: str, search: bool) -> dict[str, Any]:
    from nttcheck.proof import prove

    proof = prove(image, contract, only=[symbol], search=search).kernels[symbol]
    if not proof.proved:
        raise proof.error()
    return proof.to_json()


def measurement(image: Image, contract: Contract, symbol: str) -> dict[str, dict[str, int]]:
    from nttcheck.cycles import measure

    found = measure.measure_figures(image, contract.target, contract.kernels[symbol])
    return {
        "figures": found.figures(),
        "functions": dict(found.functions),
        "tables": dict(found.tables),
    }


def _test(image: Image, contract: Contract, header: Path, tester: Tester) -> dict[str, list[str]]:
    from nttforge.driver.testing import test_kernels

    return test_kernels(image, contract, header, tester == "emulator")

"""The only way for assembly to get into an export."""

from nttcheck.cycles.measure import measure
from nttcheck.differential.emulator_harness import start_in_emulator
from nttforge.driver.check import assembled, require_proof, require_tests, verdict
from nttforge.driver.unit import Unit
from nttforge.exports.bundle import Bundle, Options


def proved_bundle(unit: Unit, options: Options) -> Bundle:
    """The unit's assembly and contract.

    Raises CheckFailed unless that very text is proved, and passes its tests in the emulator.
    """
    with assembled(unit) as built:
        require_proof(unit, built, options.step)
        options.step(f"testing {unit.name}")
        require_tests(unit, built, start_in_emulator, examples=0)
        measured = measure(built.image, built.contract)
    assembly = f"{unit.name}.S"
    return Bundle(
        {assembly: built.files[assembly], f"{unit.name}.toml": built.files["contract.toml"]},
        {
            symbol: {**measured[symbol].figures(), **verdict(kernel)}
            for symbol, kernel in built.contract.kernels.items()
        },
        checked=frozenset([built.files[assembly]]),
    )

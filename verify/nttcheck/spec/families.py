"""The code that differs between kinds of machine. A new family is its modules and a row here.

Each part is named as "module:attribute" and imported when first used, so nobody loads the
emulator or needs the tools of a machine that they do not build for.
"""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Literal

from nttcheck.spec.cores import Target


@dataclass(frozen=True)
class Family:
    emulator: str  # a subclass of emulator.Emulator
    harness: str  # a differential.harness.Start


FAMILIES = {
    "cortex-m": Family(
        emulator="nttcheck.isa.arm.emulator:ThumbEmulator",
        harness="nttcheck.isa.arm.harness:start_on_board",
    ),
    "cortex-a": Family(
        emulator="nttcheck.isa.arm.emulator:NeonEmulator",
        harness="nttcheck.isa.arm.harness:start_on_board",
    ),
    "msp430": Family(
        emulator="nttcheck.isa.msp430.emulator:Msp430Emulator",
        harness="nttcheck.isa.msp430.harness:start_in_mspdebug",
    ),
}


def part(target: Target, name: Literal["emulator", "harness"]) -> Any:
    return resolve_name(getattr(FAMILIES[target.core.family], name))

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
    toolchain: str  # a toolchain.Toolchain
    emulator: str  # a subclass of emulator.Emulator
    cycle_model: str  # makes a cycles.model.Model from a target
    harness: str  # a differential.harness.Start


FAMILIES = {
    "cortex-m": Family(
        toolchain="nttcheck.binary.toolchain:CORTEX_M",
        emulator="nttcheck.isa.arm.emulator:ThumbEmulator",
        cycle_model="nttcheck.isa.arm.pipelines.cortex_m:CortexM",
        harness="nttcheck.isa.arm.harness:start_on_board",
    ),
    "cortex-a": Family(
        toolchain="nttcheck.binary.toolchain:CORTEX_A",
        emulator="nttcheck.isa.arm.emulator:NeonEmulator",
        cycle_model="nttcheck.isa.arm.pipelines.cortex_a9:CortexA9",
        harness="nttcheck.isa.arm.harness:start_on_board",
    ),
    "msp430": Family(
        toolchain="nttcheck.isa.msp430.toolchain:CLANG",
        emulator="nttcheck.isa.msp430.emulator:Msp430Emulator",
        cycle_model="nttcheck.isa.msp430.cycles:Msp430Cycles",
        harness="nttcheck.isa.msp430.harness:start_in_mspdebug",
    ),
}


def part(target: Target, name: Literal["toolchain", "emulator", "cycle_model", "harness"]) -> Any:
    return resolve_name(getattr(FAMILIES[target.core.family], name))

"""Kernels that share one assembly file, header and contract."""

from dataclasses import dataclass

from nttcheck.spec.contract import Contract, Kernel, Ring
from nttcheck.spec.cores import Target
from nttforge.backend.allocate.state import Policy
from nttforge.backend.compile import Compiled
from nttforge.ir.machine import Machine, Options
from nttforge.ir.nodes import Table
from nttforge.targets import machine_for

SPEED, SIZE = 0.05, 200.0  # the cycles that a byte of flash is worth


@dataclass(frozen=True)
class Platform:
    """Everything that the passes need to know of the machine and of the user's priorities."""

    target: Target
    policy: Policy
    reserved: tuple[str, ...] = ()
    cycles_per_byte: float = SPEED
    align: int = 4

    @property
    def machine(self) -> Machine:
        chip = self.target
        options = Options(
            chip.multiplier_cycles,
            chip.wait_states,
            chip.execute_only,
            chip.position_independent,
            chip.fpu,
            chip.multiplier_base,
        )
        return machine_for(chip.name, options)

    @property
    def compact(self) -> bool:
        """Whether a 16-bit encoding is worth the stall that a misaligned neighbour may cause."""
        return self.cycles_per_byte >= 10


@dataclass(frozen=True)
class Routine:
    """One generated function, with what it promises."""

    contract: Kernel
    compiled: Compiled
    summary: str  # what it computes, in a few words
    method: str = ""  # how, for the header


@dataclass(frozen=True)
class Unit:
    name: str  # a C identifier: the stem of the files
    platform: Platform
    routines: tuple[Routine, ...]
    command: str  # what regenerates the files
    ring: Ring | None = None
    chains: tuple[tuple[str, ...], ...] = ()

    @property
    def contract(self) -> Contract:
        kernels = {routine.contract.symbol: routine.contract for routine in self.routines}
        platform = self.platform
        return Contract(platform.target, self.ring, kernels, platform.reserved, self.chains)

    @property
    def tables(self) -> list[Table]:
        named = {t.name: t for routine in self.routines for t in routine.compiled.tables}
        return list(named.values())

"""Kernels that share one assembly file, header and contract."""

from dataclasses import dataclass

from nttcheck.spec.contract import Contract, Ring
from nttforge.backend.platform import Platform
from nttforge.backend.routine import Routine
from nttforge.ir.nodes import Table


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

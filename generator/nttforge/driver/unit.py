"""Kernels that share one assembly file, header and contract: as asked for, and as compiled."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from nttcheck.spec.contract import Contract, Ring
from nttforge import dsl
from nttforge.backend.platform import Platform
from nttforge.driver.artifact import Artifact, SubroutineText, TableText
from nttforge.kernels.kind import Request
from nttforge.resolve.schedule import Resolved

Chains = tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class UnitRequest:
    name: str  # a C identifier: the stem of the files
    requests: tuple[Request, ...]  # all for one platform and ring
    command: str = ""  # what makes the files again
    chains: Chains = ()
    written: Mapping[str, dsl.Kernel] = field(default_factory=dict)  # by symbol, for errors
    private: bool = False  # the chain's domain

    @staticmethod
    def of(resolved: Resolved, command: str | None = None) -> "UnitRequest":
        return UnitRequest(
            resolved.name,
            (*resolved.requests, *resolved.added),
            f"nttforge build {resolved.name}.py" if command is None else command,
            resolved.contract.chains,
            resolved.written,
            resolved.private,
        )

    def filled(self, kernels: Iterable[Artifact]) -> "Unit":
        first = self.requests[0]
        return Unit(
            self.name,
            first.platform,
            (*kernels,),
            self.command,
            first.ring,
            self.chains,
            self.private,
        )


@dataclass(frozen=True)
class Unit:
    name: str
    platform: Platform
    kernels: tuple[Artifact, ...]
    command: str
    ring: Ring | None = None
    chains: Chains = ()
    private: bool = False

    @property
    def contract(self) -> Contract:
        """As it was asked for, with the schedule's lines. The checker reads the file instead."""
        kernels = {kernel.contract.symbol: kernel.contract for kernel in self.kernels}
        platform = self.platform
        return Contract(platform.target, self.ring, kernels, platform.reserved, self.chains)


def subroutines_of(kernels: Iterable[Artifact]) -> list[SubroutineText]:
    """Each once, however many kernels call it."""
    return list({each.name: each for kernel in kernels for each in kernel.subroutines}.values())


def tables_of(kernels: Iterable[Artifact]) -> list[TableText]:
    """Each once, however many kernels read it."""
    return list({table.name: table for kernel in kernels for table in kernel.tables}.values())

"""The machine, the registers and the goal that a kernel is compiled for."""

from dataclasses import dataclass

from nttcheck.spec.cores import Target
from nttforge.backend.allocate.state import Policy
from nttforge.ir.machine import Machine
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
        return machine_for(self.target)

    @property
    def compact(self) -> bool:
        """Whether a 16-bit encoding is worth the stall that a misaligned neighbour may cause."""
        return self.cycles_per_byte >= 10

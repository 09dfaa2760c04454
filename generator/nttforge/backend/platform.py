"""The machine, the registers and the goal that a kernel is compiled for."""

from collections.abc import Sequence
from dataclasses import dataclass

from nttcheck.spec.cores import Target
from nttforge.backend.allocate.state import Policy
from nttforge.ir.machine import Line, Machine
from nttforge.targets import machine_for

SPEED, SIZE = 0.05, 200.0  # the cycles that a byte of flash is worth
# A schedule's `optimize` is rounded down to one of these. `driver/rates.py` says why.
RATES = (
    *(0, 0.01, 0.02, 0.03, SPEED),
    *(0.07, 0.1, 0.15, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5, 10, 20, 50, SIZE),
    *(1000, 1e9),  # at the last a byte outweighs any kernel's cycles, and costs still fit a float
)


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

    def code_bytes(self, lines: Sequence[Line]) -> int:
        """Of a function as it is laid out, which `estimate` only approaches."""
        return sum(line.size for line in self.machine.lay_out(list(lines), "", self.compact))

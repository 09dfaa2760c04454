"""What a kind of kernel supplies, and what it is asked for."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

from nttcheck.spec.contract import Kernel, Ring
from nttforge.backend.allocate.state import OutOfRegisters
from nttforge.backend.compile import compile_function
from nttforge.backend.platform import Platform
from nttforge.backend.routine import Routine
from nttforge.harden.options import Hardening
from nttforge.idioms.fit import Overflow
from nttforge.idioms.interface import Unsuitable
from nttforge.ir.nodes import Function
from nttforge.plan.choices import Choices

OBSTACLES = (Overflow, Unsuitable, OutOfRegisters)  # why a request cannot be met


@dataclass(frozen=True)
class Request:
    """Everything that decides one kernel's code. It is plain data, and the cache's key."""

    kind: "Kind"
    contract: Kernel
    platform: Platform
    prefix: str = ""  # of the names of shared tables
    ring: Ring | None = None
    choices: Choices = field(default_factory=Choices)
    hardening: Hardening | None = None
    wipes: bool = False  # clears its frame and scratch registers before it returns

    def at_rate(self, cycles_per_byte: float) -> Self:
        return replace(self, platform=replace(self.platform, cycles_per_byte=cycles_per_byte))


@dataclass(frozen=True)
class RingRequest(Request):
    """For a kernel that a schedule lists, which always has a ring."""

    ring: Ring = field(kw_only=True)
    peers: tuple[Kernel, ...] = ()  # of a transform: the others that might share its passes


@dataclass(frozen=True)
class Kind(ABC):
    """A way to generate kernels. Instances hold no state."""

    @abstractmethod
    def generate(self, request: Request) -> Routine:
        """May raise one of OBSTACLES."""


class SchemeKind(Kind):
    """A function that the schemes' C calls by a fixed name. No schedule can list it."""

    group: ClassVar[str]  # those of one group share an assembly file
    summary: ClassVar[str]
    calls: ClassVar[int] = 1  # for each polynomial; it weighs cycles against bytes

    @abstractmethod
    def contract(self, platform: Platform, signed: bool) -> Kernel:
        """`signed` says how spectra, products and the input of Rec are read."""

    @abstractmethod
    def variants(self, platform: Platform, contract: Kernel) -> Mapping[str, Function]:
        """Looped and unrolled forms, by the words that the header uses for each."""

    def generate(self, request: Request) -> Routine:
        platform, contract = request.platform, request.contract
        routines = []
        for method, function in self.variants(platform, contract).items():
            compiled = compile_function(function, platform.machine, platform.policy)
            routines.append(Routine(contract, compiled, self.summary, method))
        cycles_per_byte = platform.cycles_per_byte / self.calls
        return min(routines, key=lambda routine: routine.compiled.cost.weighed(cycles_per_byte))

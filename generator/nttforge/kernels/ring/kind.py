"""The kinds that a schedule can list."""

from abc import abstractmethod
from typing import ClassVar, Generic, TypeVar

from nttcheck.spec.contract import Kernel
from nttforge import dsl
from nttforge.backend.routine import Routine
from nttforge.kernels.contracts import Contracts
from nttforge.kernels.kind import Kind, Request, RingRequest

DslKernel = TypeVar("DslKernel", bound=dsl.Kernel)


class RingKind(Kind, Generic[DslKernel]):
    written: type[DslKernel]  # its class in the DSL
    computes: ClassVar[str]  # its map in the checker, and its name unless the schedule gives one
    linear: ClassVar[bool] = True  # so that a checksum can be carried across it

    @abstractmethod
    def contract(self, written: DslKernel, defaults: Contracts) -> Kernel:
        """Raises BadInput, at the schedule's line, for arguments that are wrong."""

    @abstractmethod
    def routine(self, request: RingRequest) -> Routine: ...

    def generate(self, request: Request) -> Routine:
        assert isinstance(request, RingRequest)
        return self.routine(request)

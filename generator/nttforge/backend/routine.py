"""A compiled function, together with its contract."""

from dataclasses import dataclass

from nttcheck.spec.contract import Kernel
from nttforge.backend.compile import Compiled


@dataclass(frozen=True)
class Routine:
    """One generated function, with what it promises."""

    contract: Kernel
    compiled: Compiled
    summary: str  # what it computes, in a few words
    method: str = ""  # how, for the header

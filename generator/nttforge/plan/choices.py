"""What a schedule fixes about how a kernel is computed."""

from dataclasses import dataclass
from typing import NamedTuple


class PassChoices(NamedTuple):
    """What the schedule says of one pass. None leaves a choice open."""

    layers: int | None = None
    multiply: str | None = None
    packed: bool | None = None
    unroll: int | None = None
    twiddles: str | None = None


@dataclass(frozen=True)
class Choices:
    """What the schedule says of one kernel. All but `unroll` concern transforms alone."""

    unroll: int | None = None
    passes: tuple[PassChoices, ...] = (PassChoices(),)
    butterfly: str | None = None
    barrett: frozenset[int] | None = None
    staged: bool | None = None  # whether passes may be rolled or shared; only exports fix it

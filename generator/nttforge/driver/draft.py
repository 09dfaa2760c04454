"""What passes from the generator to the checker: text."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from nttcheck.errors import Location


@dataclass(frozen=True)
class Draft:
    """A unit's files, not yet checked. Checking one from the cache loads none of the compiler."""

    name: str
    files: dict[str, str]
    spills: Mapping[str, int]  # by symbol, as the rest are
    estimated_cycles: Mapping[str, float]
    where: Mapping[str, Location | None] = field(default_factory=dict)  # in the schedule

    def to_json(self) -> list[Any]:
        """Without `where`, which only errors need: a draft is stored once it has passed."""
        return [self.name, self.files, self.spills, self.estimated_cycles]

"""Decides in which loop each twiddle is fetched: the outermost in which it does not change."""

from dataclasses import dataclass, field

import numpy as np

from nttforge.idioms.scope import Parameter
from nttforge.ir.leaps import Leaps
from nttforge.ir.nodes import Value
from nttforge.lower.nest import Group, Nest, leaps_of
from nttforge.lower.sweep import Codelet, Sweep
from nttforge.numbers.bits import Numbers

MOST_KEPT = 7  # twiddles, from one group to the next


@dataclass(frozen=True, eq=False)
class Column:
    """A twiddle's values, with one axis for each loop around the place where it is fetched."""

    parameter: Parameter
    positions: Numbers
    entries: Numbers  # with one more axis, for the entries of a vector

    @property
    def is_constant(self) -> bool:
        return self.positions.ndim == 0


@dataclass(frozen=True)
class GroupInstance:
    """One group. `fresh` columns are fetched inside it, just before they are needed."""

    codelet: Codelet
    position: int
    columns: dict[Value, Column]
    fresh: list[Column]


@dataclass
class Block:
    """A loop, or the whole sweep as one turn. A bare column is fetched for a loop that follows."""

    turns: int = 1
    stride: int = 0
    position: int = 0
    leaps: Leaps | None = None  # in place of a stride
    parts: "list[Column | GroupInstance | Block]" = field(default_factory=list)
    known: dict[bytes, Column] = field(default_factory=dict)  # fetched already, by their entries

    def fetched(self) -> list[Column]:
        """Every column fetched inside, in order."""
        columns = []
        for part in self.parts:
            columns += part.fetched() if isinstance(part, Block) else fetched_by(part)
        return columns


def fetched_by(part: Column | GroupInstance) -> list[Column]:
    return part.fresh if isinstance(part, GroupInstance) else [part]


def hoist(sweep: Sweep, nest: Nest) -> Block:
    top = Block()
    _fill(sweep, nest, [top], np.zeros((), dtype=np.int64))
    return top


def _fill(sweep: Sweep, nest: Nest, blocks: list[Block], origins: Numbers) -> None:
    for part in nest:
        positions = origins + part.position
        first = int(positions.flat[0])
        if isinstance(part, Group):
            group = GroupInstance(sweep.codelets[part.codelet], first, {}, [])
            for value, parameter in group.codelet.parameters.items():
                group.columns[value] = _column(sweep, parameter, positions, blocks, group)
            blocks[-1].parts.append(group)
            _forget_unwanted(blocks[-1], group)
        else:
            inner = Block(part.turns, part.stride, first, leaps_of(sweep, part))
            turns = positions[..., np.newaxis] + part.distances
            _fill(sweep, part.body, [*blocks, inner], turns)
            blocks[-1].parts.append(inner)


def _forget_unwanted(block: Block, group: GroupInstance) -> None:
    """Fetching a twiddle again is cheaper than a spill, so keep only a few, for the next group."""
    kept = list(group.columns.values()) if len(group.columns) <= MOST_KEPT else []
    block.known = {key: column for key, column in block.known.items() if column in kept}


def _column(
    sweep: Sweep,
    parameter: Parameter,
    positions: Numbers,
    blocks: list[Block],
    group: GroupInstance,
) -> Column:
    entries = sweep.entries[parameter][positions]
    # Leave each loop, innermost first, along which it does not change.
    while positions.ndim and (entries == entries[..., :1, :]).all():
        entries, positions = entries[..., 0, :], positions[..., 0]
    home, key = blocks[positions.ndim], entries.tobytes()
    if key not in home.known:
        column = home.known[key] = Column(parameter, positions, entries)
        if home is blocks[-1]:
            group.fresh.append(column)
        else:
            home.parts.append(column)
    return home.known[key]

"""Decides in which loop each twiddle is fetched: the outermost in which it does not change."""

from dataclasses import dataclass, field

import numpy as np

from nttforge.idioms.scope import Parameter
from nttforge.ir.nodes import Value
from nttforge.lower.nest import Group, Nest
from nttforge.lower.sweep import Sweep, Template
from nttforge.numbers.bits import Numbers

_MOST_KEPT = 7


@dataclass(frozen=True, eq=False)
class Column:
    """A constant's values, with one axis for each loop around the place where it is fetched."""

    parameter: Parameter
    positions: Numbers
    values: Numbers


@dataclass(frozen=True)
class Use:
    """One group. `fresh` columns are fetched inside it, just before they are needed."""

    template: Template
    position: int
    columns: dict[Value, Column]
    fresh: list[Column]


@dataclass
class Block:
    """A loop, or the whole sweep as one turn. A bare column is fetched for a loop that follows."""

    turns: int = 1
    step: int = 0
    position: int = 0
    parts: "list[Column | Use | Block]" = field(default_factory=list)
    known: dict[bytes, Column] = field(default_factory=dict)

    def fetched(self) -> list[Column]:
        """Every column fetched inside, in order."""
        return [
            column
            for part in self.parts
            for column in (
                part.fetched()
                if isinstance(part, Block)
                else part.fresh
                if isinstance(part, Use)
                else [part]
            )
        ]


def hoist(sweep: Sweep, nest: Nest) -> Block:
    top = Block()
    _fill(sweep, nest, [top], np.zeros((), dtype=np.int64))
    return top


def _fill(sweep: Sweep, nest: Nest, blocks: list[Block], origins: Numbers) -> None:
    for part in nest:
        positions = origins + part.position
        first = int(positions.flat[0])
        if isinstance(part, Group):
            use = Use(sweep.templates[part.template], first, {}, [])
            for value, parameter in use.template.parameters.items():
                use.columns[value] = _column(sweep, parameter, positions, blocks, use)
            blocks[-1].parts.append(use)
            _forget_unwanted(blocks[-1], use)
        else:
            inner = Block(part.turns, part.step, first)
            turns = positions[..., np.newaxis] + part.step * np.arange(part.turns)
            _fill(sweep, part.body, [*blocks, inner], turns)
            blocks[-1].parts.append(inner)


def _forget_unwanted(block: Block, use: Use) -> None:
    """Fetching a twiddle again is cheaper than a spill, so keep only a few, for the next group."""
    kept = list(use.columns.values()) if len(use.columns) <= _MOST_KEPT else []
    block.known = {key: column for key, column in block.known.items() if column in kept}


def _column(
    sweep: Sweep, parameter: Parameter, positions: Numbers, blocks: list[Block], use: Use
) -> Column:
    values = np.asarray(sweep.column(parameter)[positions])
    while values.ndim and (values == values[..., :1]).all():
        values, positions = values[..., 0], positions[..., 0]
    home, key = blocks[values.ndim], values.tobytes()
    if key not in home.known:
        column = home.known[key] = Column(parameter, positions, values)
        if home is blocks[-1]:
            use.fresh.append(column)
        else:
            home.parts.append(column)
    return home.known[key]

"""A form cut loose from its kernel, so that equal questions about it are asked only once."""

from math import gcd
from typing import NamedTuple

from nttcheck.proof.forms import Atom, Floor, Form


class Row(NamedTuple):
    """The part of a form that is not in its variables."""

    floors: tuple[tuple[int, int], ...]  # (number of an earlier row, coefficient)
    constant: int
    shift: int


Column = tuple[int, ...]  # a coefficient for each row
Variable = tuple[Column, int, int]  # and its lowest and highest value


class Slice(NamedTuple):
    """One row per floor, inner ones first, and last the form itself without its constant.

    Atoms that occur in the same proportion in every row act only through one sum, so they are
    merged into one variable that ranges over the sum of their intervals.
    """

    variables: tuple[Variable, ...]
    rows: tuple[Row, ...]


def slice_of(form: Form) -> Slice:
    numbers: dict[Floor, int] = {}
    rows, atoms_by_row = [], []
    for floor in form.all_floors():
        argument = floor.argument
        rows.append(Row(_by_number(argument.floors, numbers), argument.constant, floor.shift))
        atoms_by_row.append(argument.atoms)
        numbers[floor] = len(numbers)
    rows.append(Row(_by_number(form.floors, numbers), 0, 0))
    atoms_by_row.append(form.atoms)
    return Slice(_variables(atoms_by_row), tuple(rows))


def _by_number(floors: dict[Floor, int], numbers: dict[Floor, int]) -> tuple[tuple[int, int], ...]:
    if not floors:
        return ()
    terms = []
    for floor, c in floors.items():
        terms.append((numbers[floor], c))
    terms.sort()
    return tuple(terms)


def _variables(atoms_by_row: list[dict[Atom, int]]) -> tuple[Variable, ...]:
    columns: dict[Atom, list[int]] = {}
    zero = [0] * len(atoms_by_row)
    for row, atoms in enumerate(atoms_by_row):
        for atom, c in atoms.items():
            if atom not in columns:
                columns[atom] = zero.copy()
            columns[atom][row] = c
    if len(columns) == 1:  # the usual case, with nothing to merge
        [(atom, column)] = columns.items()
        if column > zero:
            return ((tuple(column), atom.low, atom.high),)
    # For each column in lowest terms: the range of its atoms' sum, and the step between values.
    sums: dict[Column, tuple[int, int, int]] = {}
    for atom, column in columns.items():
        step = gcd(*column)
        if column > zero:
            factor, low, high = step, step * atom.low, step * atom.high
        else:
            factor, low, high = -step, -step * atom.high, -step * atom.low
        key = tuple(column if factor == 1 else [c // factor for c in column])
        if earlier := sums.get(key):
            low, high, step = earlier[0] + low, earlier[1] + high, gcd(earlier[2], step)
        sums[key] = low, high, step
    variables = []
    for key, (low, high, step) in sums.items():
        scaled = key if step == 1 else tuple([c * step for c in key])
        variables.append((scaled, low // step, high // step))
    variables.sort()
    return tuple(variables)


def exact_bounds(piece: Slice, max_steps: int) -> tuple[int, int] | None:
    """The true range of a slice in one variable, by walking from one step of a floor to the next.

    None if there are more variables or steps than that.
    """
    if len(piece.variables) != 1:
        return None
    column, x, end = piece.variables[0]
    values: list[int] = []
    for _ in range(max_steps):
        floors: list[int] = []
        last = end  # no floor changes up to here, so the form is linear
        for slope, row in zip(column, piece.rows, strict=True):
            value = slope * x + row.constant + sum([c * floors[i] for i, c in row.floors])
            if row.shift and slope:
                remainder = value & ((1 << row.shift) - 1)
                room = (1 << row.shift) - 1 - remainder if slope > 0 else remainder
                last = min(last, x + room // abs(slope))
            floors.append(value >> row.shift)
        values += floors[-1], floors[-1] + column[-1] * (last - x)
        if last == end:
            return min(values), max(values)
        x = last + 1
    return None

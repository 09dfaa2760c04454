"""Spells residues as powers of psi, for the comments on twiddles."""

import numpy as np
from numpy.typing import NDArray

from nttcheck.spec.contract import Ring
from nttforge.idioms.scope import Factor
from nttforge.lower.hoist import Column
from nttforge.lower.sweep import Sweep
from nttforge.numbers.roots import roots_of


def spelt(ring: Ring, residue: int, scale: int = 1) -> str:
    """A power of psi; or else `scale` times one; or else the plain number."""
    q, exponents = ring.q, roots_of(ring).exponent_of
    if residue in exponents:
        return f"psi^{exponents[residue]}"
    exponent = exponents.get(residue * pow(scale, -1, q) % q)
    return str(residue) if exponent is None else f"{scale} * psi^{exponent}"


def scale_of(ring: Ring, sweep: Sweep, factor: Factor) -> int:
    """What a product of twiddles holds besides powers of psi. A twist starts with its scale."""
    scale = factor.number
    for slot in factor.slots:
        first = int(sweep.arrays[slot.array].values[0])
        if first not in roots_of(ring).exponent_of:
            scale *= first
    return scale % ring.q


def column_meanings(ring: Ring, sweep: Sweep, column: Column) -> NDArray[np.object_]:
    """The Meaning of each table entry that the column gives, shaped like `Column.entries`."""
    encoding, factors = column.parameter
    by_factor = []
    for factor in factors:
        scale = scale_of(ring, sweep, factor)
        residues = np.ravel(sweep.residues(factor)[column.positions]).tolist()
        by_factor.append([spelt(ring, residue, scale) for residue in residues])
    turns = zip(*by_factor, strict=True)
    if encoding.vector_load:
        meanings = (encoding.meaning(lane) for lanes in turns for lane in lanes)
    else:
        meanings = (encoding.meaning(*residues) for residues in turns)
    return np.fromiter(meanings, dtype=object).reshape(*np.shape(column.positions), -1)

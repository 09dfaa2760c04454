"""Arrays of residues mod q."""

import numpy as np

from nttcheck.spec.contract import Ring
from nttforge.numbers.bits import Numbers


def powers_of_psi(ring: Ring) -> Numbers:
    """One whole turn."""
    return np.array([pow(ring.psi, e, ring.q) for e in range(2 << ring.layers)], dtype=np.int64)


def centred(values: Numbers, q: int) -> Numbers:
    return (values + q // 2) % q - q // 2

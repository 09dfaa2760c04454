"""What Pointwise multiplies: blocks mod X^d - zeta, which for d = 1 are entries."""

import numpy as np

from nttforge.kernels.kind import RingRequest
from nttforge.kernels.ring.arrays import Arrays
from nttforge.kernels.ring.function import bounds
from nttforge.lower.sweep import Twiddles
from nttforge.numbers.bits import reverse_bits
from nttforge.numbers.roots import roots_of


class BlockProducts:
    """r is `factor` times a sum of `terms` products a * b, added to r if it `accumulates`."""

    def __init__(self, request: RingRequest) -> None:
        self.ring, self.arrays = request.ring, Arrays(request)
        self.r, self.a, self.b = self.arrays.all
        self.terms = request.contract.parameters["terms"]
        self.accumulates = bool(request.contract.parameters["accumulate"])
        scales = self.a.before.scale * self.b.before.scale
        self.factor = self.r.after.scale * pow(scales, -1, self.ring.q)
        self.final = bounds(self.r.after)
        self.polynomials = range(0, self.terms * self.ring.n, self.ring.n)  # where each term starts

    def zetas(self) -> Twiddles:
        """By index, the zeta of the entry's block."""
        ring, roots = self.ring, roots_of(self.ring)
        blocks = np.arange(ring.n, dtype=np.int64) // ring.block
        if self.arrays.leading.order == "bitrev":
            blocks = reverse_bits(blocks, ring.layers)
        return Twiddles(roots.powers(roots.factor_exponents(ring.layers, blocks)))

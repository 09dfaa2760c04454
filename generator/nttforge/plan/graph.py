"""A transform as layers of butterflies with their twiddles. It knows no target."""

from dataclasses import dataclass

import numpy as np

from nttcheck.spec.contract import Ring
from nttforge.numbers.bits import Numbers, reverse_bits
from nttforge.numbers.residues import powers_of_psi


@dataclass(frozen=True, eq=False)
class Graph:
    """In place, it leaves the array in the opposite order to its input.

    Layer l pairs the entries whose indices differ in bits[l]. A "ct" butterfly maps (a, b) to
    (a + wb, a - wb), and a "gs" butterfly to (a + b, w(a - b)). Arrays go by index.
    """

    ring: Ring
    butterfly: str
    bits: tuple[int, ...]
    twiddles: tuple[Numbers, ...]
    twist: Numbers | None  # multiplies every entry: after "ct" layers, or before "gs" ones
    scale: int  # a factor that some pass must still apply


def transform_graph(ring: Ring, inverse: bool, butterfly: str, order: str, scale: int) -> Graph:
    """The graph that takes input in `order` to `scale` times its transform."""
    q, layers = ring.q, ring.layers
    block_bits = ring.block.bit_length() - 1
    powers = powers_of_psi(ring)
    # A "ct" graph is the tree that splits the ring, from its root; a "gs" graph is its mirror.
    mirrored = butterfly == "gs"
    reversed_ = (order == "bitrev") != mirrored
    leaf = np.arange(ring.n, dtype=np.int64) >> block_bits
    leaf = reverse_bits(leaf, layers) if reversed_ else leaf
    # Going against the tree's natural direction takes a cyclic transform and a twist.
    cyclic = inverse != mirrored
    sign = -1 if inverse else 1
    bits, twiddles = [], []
    for level in reversed(range(layers)) if mirrored else range(layers):
        node = leaf >> (layers - level)
        exponents = reverse_bits(node + (0 if cyclic else 1 << level), layers)
        twiddles.append(powers[sign * exponents % len(powers)])
        bits.append(block_bits + (level if reversed_ else layers - 1 - level))
    scale = scale * pow(2, -layers if inverse else 0, q) % q
    if not cyclic:
        return Graph(ring, butterfly, tuple(bits), tuple(twiddles), None, scale)
    twist = powers[sign * reverse_bits(leaf, layers) % len(powers)] * scale % q
    return Graph(ring, butterfly, tuple(bits), tuple(twiddles), twist, 1)

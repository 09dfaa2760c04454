"""A transform as layers of butterflies with their twiddles. It knows no target."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nttcheck.spec.contract import Ring

Numbers = NDArray[np.int64]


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


def powers_of_psi(ring: Ring) -> Numbers:
    """One whole turn."""
    return np.array([pow(ring.psi, e, ring.q) for e in range(2 << ring.layers)], dtype=np.int64)


def reverse_bits(values: Numbers, width: int) -> Numbers:
    return move_bits(values, tuple(reversed(range(width))))


def move_bits(values: Numbers, places: tuple[int, ...]) -> Numbers:
    """Bit i of each value goes to places[i]."""
    moved = np.zeros_like(values)
    for bit, place in enumerate(places):
        moved |= (values >> bit & 1) << place
    return moved


def deciding_bits(values: Numbers) -> int:
    """The mask of the index bits that an array's entries depend on."""
    index = np.arange(len(values))
    masks = (1 << bit for bit in range(len(values).bit_length() - 1))
    return sum(mask for mask in masks if (values != values[index ^ mask]).any())


def reversal(ring: Ring) -> tuple[int, ...]:
    """Where each index bit goes between the two orders: blocks stay whole."""
    block_bits = ring.block.bit_length() - 1
    return (*range(block_bits), *reversed(range(block_bits, block_bits + ring.layers)))

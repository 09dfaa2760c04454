"""Permutations of the bits of array indices."""

import numpy as np
from numpy.typing import NDArray

from nttcheck.spec.contract import Ring

Numbers = NDArray[np.int64]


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


def spread(bits: tuple[int, ...]) -> Numbers:
    """Every number that has only these bits set, with bits[0] changing fastest."""
    numbers = np.zeros(1, dtype=np.int64)
    for bit in bits:
        numbers = np.concatenate([numbers, numbers | 1 << bit])
    return numbers

"""The mathematical definition of each `computes`, with orders and scales. No butterflies here.

Every kernel but an opaque one writes its first buffer. Mod q, output word i is

    sum over inputs x of matrix(x)[i] . x   +   sum over products()[i] of c * a[j] * b[k]

where all indices are places in memory. `evaluate` computes the same on numbers.
"""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nttcheck.spec.contract import Buffer, Condition, Kernel, Ring

Vector = NDArray[np.int64]


def positions(ring: Ring, order: str) -> Vector:
    """The natural index of the value at each place in memory. It is its own inverse."""
    index = np.arange(ring.n, dtype=np.int64)
    if order == "natural":
        return index
    block, inside = np.divmod(index, ring.block)
    reverse = np.zeros_like(index)
    for bit in range(ring.layers):
        reverse |= (block >> bit & 1) << (ring.layers - 1 - bit)
    return np.asarray(reverse * ring.block + inside, dtype=np.int64)


def evaluate(ring: Ring, kernel: Kernel, inputs: Mapping[str, ArrayLike]) -> Vector:
    """The residues, in [0, q), that the output must hold. For bitrev: the very words."""
    if kernel.computes == "bitrev":
        words = np.asarray(inputs[kernel.buffers[0].name], dtype=np.int64)
        return words[positions(ring, "bitrev")]
    q = ring.q
    values = [_true_values(ring, buffer, inputs[buffer.name]) for buffer in kernel.inputs]
    match kernel.computes:
        case "ntt" | "invntt":
            blocks = values[0].reshape(-1, ring.block)
            result = _matmul(_transform(ring, kernel.computes), blocks, q).ravel()
        case "pointwise":
            result = values[0][0] if kernel.accumulate else np.zeros(ring.n, dtype=np.int64)
            for a, b in zip(*values[-2:], strict=True):
                result = result + _block_product(ring, a, b)
        case "add":
            result = values[0][0] + values[1][0]
        case "sub":
            result = values[0][0] - values[1][0]
        case "reduce" | "scale":
            result = values[0][0] * (kernel.factor % q)
        case _:
            raise ValueError(f"{kernel.computes} claims no map")
    after = _output(kernel)
    return np.asarray(result % q * (after.scale % q) % q)[positions(ring, after.order)]


def matrix(ring: Ring, kernel: Kernel, buffer: Buffer) -> NDArray[np.int32]:
    """The linear part for one input: entry [i, j] is the weight of its word j in output word i."""
    before, after, q = _input(buffer), _output(kernel), ring.q
    result = np.zeros((ring.n, buffer.length), dtype=np.int32)
    if kernel.computes == "bitrev":
        result[np.arange(ring.n), positions(ring, "bitrev")] = 1
        return result
    if kernel.computes == "pointwise" and buffer != kernel.buffers[0]:
        return result
    sign = -1 if kernel.computes == "sub" and buffer == kernel.buffers[2] else 1
    weight = sign * kernel.factor * after.scale * pow(before.scale, -1, q) % q
    rows, columns = positions(ring, after.order), positions(ring, before.order)
    if kernel.computes in ("ntt", "invntt"):
        for k, weights in enumerate(_transform(ring, kernel.computes)):
            for inside in range(ring.block):
                places = columns[inside :: ring.block]
                result[rows[k * ring.block + inside], places] = (
                    weights.astype(np.int64) * weight % q
                )
    else:
        result[rows, columns] = weight
    return result


def products(ring: Ring, kernel: Kernel) -> list[dict[tuple[int, int], int]]:
    """The bilinear part: per output word, {(j, k): c} for each term c * a[j] * b[k]."""
    if kernel.computes != "pointwise":
        return [{} for _ in range(ring.n)]
    q, n, d = ring.q, ring.n, ring.block
    a, b, after = _input(kernel.buffers[1]), _input(kernel.buffers[2]), _output(kernel)
    weight = after.scale * pow(a.scale * b.scale, -1, q) % q
    place_a, place_b = positions(ring, a.order).tolist(), positions(ring, b.order).tolist()
    result = []
    for index in positions(ring, after.order).tolist():
        block, degree = divmod(index, d)
        wrapped = weight * pow(ring.psi, 2 * block + 1, q) % q
        result.append(
            {
                (start + place_a[block * d + j], start + place_b[block * d + (degree - j) % d]): (
                    weight if j <= degree else wrapped
                )
                for start in range(0, kernel.terms * n, n)
                for j in range(d)
            }
        )
    return result


def _input(buffer: Buffer) -> Condition:
    if buffer.requires is None:
        raise ValueError(f"{buffer.name} is not an input")
    return buffer.requires


def _output(kernel: Kernel) -> Condition:
    if kernel.computes == "opaque" or kernel.buffers[0].ensures is None:
        raise ValueError(f"{kernel.symbol} claims no map")
    return kernel.buffers[0].ensures


def _true_values(ring: Ring, buffer: Buffer, words: ArrayLike) -> Vector:
    """One row per polynomial, in natural order, without the scale."""
    before = _input(buffer)
    residues = np.asarray(words, dtype=np.int64).reshape(-1, ring.n) % ring.q
    return residues[:, positions(ring, before.order)] * pow(before.scale, -1, ring.q) % ring.q


def _powers_of_psi(ring: Ring) -> Vector:
    return np.array([pow(ring.psi, e, ring.q) for e in range(2 << ring.layers)], dtype=np.int64)


@lru_cache(maxsize=2)
def _transform(ring: Ring, computes: str) -> NDArray[np.int32]:
    """The transform on blocks: X^(d j) is psi^((2k + 1) j) in residue k."""
    size = 1 << ring.layers
    odd, index = np.arange(1, 2 * size, 2, dtype=np.int32), np.arange(size, dtype=np.int32)
    powers = _powers_of_psi(ring)
    if computes == "ntt":
        return powers.astype(np.int32)[np.outer(odd, index) % (2 * size)]
    powers = powers * pow(size, -1, ring.q) % ring.q
    return powers.astype(np.int32)[np.outer(-index, odd) % (2 * size)]


def _matmul(weights: NDArray[np.int32], values: Vector, q: int) -> Vector:
    """weights @ values mod q, in 15-bit halves so that 4096 products fit 64 bits."""
    high, low = np.divmod(values, 1 << 15)
    return np.asarray(((weights @ high % q << 15) + weights @ low) % q, dtype=np.int64)


def _block_product(ring: Ring, a: Vector, b: Vector) -> Vector:
    q, d = ring.q, ring.block
    roots = _powers_of_psi(ring)[1::2, None]
    left, right = a.reshape(-1, d), b.reshape(-1, d)
    full = np.zeros((len(left), 2 * d), dtype=np.int64)
    for j in range(d):
        full[:, j : j + d] += left[:, j, None] * right % q
    return ((full[:, :d] + full[:, d:] % q * roots) % q).ravel()

"""The C core's results, for a harness whose firmware does not hold it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nttcheck.differential.cases import Arena
from nttcheck.spec.contract import Buffer, Kernel, Ring
from nttcheck.spec.evaluation import Vector

Polynomial = NDArray[np.uint32]


@dataclass(frozen=True)
class ReferenceCall:
    """ring_NAME(ring, one polynomial of each buffer, numbers) does what a kernel does."""

    name: str
    numbers: tuple[int, ...]
    repeats: int  # once for each polynomial that an operand holds; the results add up


def reference_call(ring: Ring, kernel: Kernel) -> ReferenceCall:
    numbers = tuple(kernel.parameters[name] % ring.q for name in kernel.map.reference_arguments)
    return ReferenceCall(kernel.map.name, numbers, max(map(kernel.polynomials, kernel.buffers)))


class CCore(ABC):
    def __init__(self, ring: Ring) -> None:
        self.ring = ring
        self._ring = np.array([ring.q, ring.n, ring.psi, ring.layers], np.uint32)  # a ring_t

    def expected(self, kernel: Kernel, arena: Arena, memory: bytes) -> Vector:
        """What the first buffer should hold afterwards: residues, or the words that it moves."""
        ring, output = self.ring, kernel.buffers[0]
        assert output.ensures

        def words(buffer: Buffer, term: int = 0) -> Vector:
            dtype = (buffer.requires or buffer).dtype
            start = arena.offset(buffer) + term * ring.n * dtype.size
            return np.frombuffer(memory, dtype.numpy, ring.n, start).astype(np.int64)

        def plain(buffer: Buffer, term: int = 0) -> Polynomial:
            if buffer.requires is None:
                return np.zeros(ring.n, np.uint32)
            residues = (words(buffer, term) % ring.q).astype(np.uint32)
            return self._recast(
                residues, buffer.requires.order, pow(buffer.requires.scale, -1, ring.q)
            )

        call = reference_call(ring, kernel)
        if kernel.moves_words:
            moved = words(output).astype(output.ensures.dtype.numpy).astype(np.uint32)
            self._call(call.name, moved, *call.numbers)
            return moved.astype(np.int64)
        result = plain(output)
        for term in range(call.repeats):
            operands = [plain(buffer, term) for buffer in kernel.buffers[1:]]
            self._call(call.name, result, *operands, *call.numbers)
        return self._recast(result, output.ensures.order, output.ensures.scale).astype(np.int64)

    def _recast(self, polynomial: Polynomial, order: str, scale: int) -> Polynomial:
        if order == "bitrev":
            self._call("bitrev", polynomial)
        if scale != 1:
            self._call("scale", polynomial, scale % self.ring.q)
        return polynomial

    @abstractmethod
    def _call(self, name: str, *arguments: Polynomial | int) -> None:
        """Calls ring_NAME, which changes the first polynomial in place."""

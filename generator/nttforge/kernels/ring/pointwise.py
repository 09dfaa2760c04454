"""Pointwise: products of blocks mod X^d - zeta, which for d = 1 are products of entries."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from nttcheck.spec.contract import Kernel
from nttcheck.spec.reader import MAX_TERMS
from nttforge import dsl
from nttforge.backend.routine import Routine
from nttforge.dsl import arguments
from nttforge.idioms.interface import Arithmetic, Cells, Held, Unsuitable
from nttforge.idioms.products.operands import TOP, Operands
from nttforge.idioms.products.sums import WIDEST_PIECE, ProductSum, fits_a_word, foldable_bits
from nttforge.idioms.scalar.scalar import Scalar
from nttforge.idioms.scope import Factor, Scope, Slot
from nttforge.kernels.contracts import Contracts
from nttforge.kernels.ring.entries import POINTERS, Writer, cheapest_loops, held_in, orders_differ
from nttforge.kernels.ring.job import Job, bounds, write_function
from nttforge.kernels.ring.kind import RingKind
from nttforge.kernels.ring.vector_pointwise import write_vector_products
from nttforge.lower.sweep import Twiddles
from nttforge.numbers.bits import reverse_bits
from nttforge.numbers.residues import powers_of_psi

MAX_BLOCK = 32  # a base multiplication is unrolled, and grows with the square of this
MAX_PRODUCTS = 1 << 17  # the proof follows every one
_ZETA = Factor((Slot(0, 0),))
_MOST_KEPT = 4  # entries of each operand that are worth holding from one output to the next


class Pointwise(RingKind[dsl.Pointwise]):
    written, computes = dsl.Pointwise, "pointwise"
    linear = False

    def contract(self, written: dsl.Pointwise, defaults: Contracts) -> Kernel:
        declared, ring = defaults.declare(written, self.computes), defaults.ring
        a, b = defaults.operands(written)
        r = defaults.condition(written, "output", replace(a, range=defaults.below_q(a.dtype)))
        terms = arguments.number(written, "terms", written.terms, 1, MAX_TERMS)
        accumulate = arguments.switch(written, "accumulate")
        if ring.block > MAX_BLOCK:
            message = f"Pointwise multiplies blocks of at most {MAX_BLOCK} coefficients"
            why = f"After {ring.layers} layers, a block has {ring.block}."
            raise arguments.error(written, None, message, "use more layers, or a smaller n.", why)
        if (products := ring.n * ring.block * terms) > MAX_PRODUCTS:
            message = f"Pointwise takes at most {MAX_PRODUCTS:,} products, not {products:,}"
            raise arguments.error(written, "terms", message, "use fewer terms, or more layers.")
        declared = replace(declared, accumulate=accumulate, terms=terms)
        return defaults.two_operands(written, declared, (r, a, b), terms, accumulate)

    def routine(self, job: Job) -> Routine:
        kernel, ring = job.kernel, job.ring
        blocks = np.arange(ring.n, dtype=np.int64) // ring.block
        if held_in(kernel.buffer("a")).order == "bitrev":
            blocks = reverse_bits(blocks, ring.layers)
        zetas = Twiddles(powers_of_psi(ring)[2 * blocks + 1])
        _, loops = cheapest_loops(job, job.choices.unroll, list(_writers(job)), (zetas,))
        products = "a * b" if kernel.terms == 1 else f"the sum of {kernel.terms} products a * b"
        summary = f"r {'+' * kernel.accumulate}= {products} mod {ring.q}, in the NTT domain"
        pointers = tuple(POINTERS[buffer.name] for buffer in kernel.buffers)
        return Routine(kernel, write_function(job, pointers, [(summary, loops)]), summary)


def _writers(job: Job) -> Iterator[Writer]:
    """With loads of words or of entries, and with each size of piece that is worth a try."""
    yield partial(write_vector_products, job)
    platform = job.platform
    paired = job.entry_bytes == 2 and platform.align >= 4 and platform.machine.has("load_32")
    paired = paired and (job.ring.block > 1 or not orders_differ(job))
    sizes = {WIDEST_PIECE}
    a, b = (bounds(buffer.requires) for buffer in job.kernel.buffers[1:])
    if not fits_a_word(a * b) and not platform.machine.has("smull"):
        sizes.add(min(foldable_bits(job.ring.q), WIDEST_PIECE))
    for words, piece_bits in product({paired, False}, sorted(sizes)):
        yield partial(_write, job, words, piece_bits)


def _write(job: Job, words: bool, piece_bits: int, scope: Scope, idiom: Arithmetic) -> int:
    if not isinstance(idiom, Scalar):
        raise Unsuitable("two variables are multiplied in whole registers")
    group = _Group(job, Operands(scope, idiom, words), piece_bits)
    block = job.ring.block
    entries = max(block, 1 + words)
    if entries <= 2:
        results = group.outputs(range(entries))
    else:
        results = []
        for index in range(entries):
            if block * job.kernel.terms > _MOST_KEPT:
                group.operands.forget()
            results += group.outputs(range(index, index + 1))
    group.store(results)  # only now, since r may be a or b
    return entries


class _Group:
    """One block, or the two entries of a word."""

    def __init__(self, job: Job, operands: Operands, piece_bits: int) -> None:
        self.job, self.operands, self.piece_bits = job, operands, piece_bits
        self.r, a, b = (held_in(buffer) for buffer in job.kernel.buffers)
        self.factor = self.r.scale * pow(a.scale * b.scale, -1, job.ring.q)

    def entry(self, name: str, index: int) -> Held:
        cells = Cells(POINTERS[name], (index * self.job.entry_bytes,))
        return Held(bounds(held_in(self.job.kernel.buffer(name))), cells=cells)

    def outputs(self, indices: range) -> list[Held]:
        """X^d = zeta, so the products of degree d and more are summed apart, and come round."""
        kernel, ring = self.job.kernel, self.job.ring
        sums = {
            (index, wraps): ProductSum(self.operands, self.piece_bits)
            for index, wraps in product(indices, (True, False))
        }
        for first, ((index, wraps), total) in product(
            range(0, kernel.terms * ring.n, ring.n), sums.items()
        ):
            degree = index % ring.block
            start = first + index - degree
            total.add_all(
                [
                    (self.entry("a", start + i), self.entry("b", start + (degree - i) % ring.block))
                    for i in (range(degree + 1, ring.block) if wraps else range(degree + 1))
                ]
            )
        results = []
        for index in indices:
            if (index + 1) % ring.block:
                sums[index, False].add_multiple(sums[index, True], _ZETA)
            addend = self.entry("r", index) if kernel.accumulate else None
            results.append(sums[index, False].result(self.factor, bounds(self.r), addend))
        return results

    def store(self, results: list[Held]) -> None:
        operands, size = self.operands, self.job.entry_bytes
        for first in range(0, len(results), 2):
            pair = results[first : first + 2]
            if operands.words and all(x.form == TOP for x in pair):
                low, high = (x.registers[0] for x in pair)
                word = operands.code.op("pkhtb", high, low, 16)
                operands.code.store(POINTERS["r"], first * size, word)
                continue
            for index, x in enumerate(pair, start=first):
                operands.code.store(
                    POINTERS["r"], index * size, operands.register(x), f"{8 * size}"
                )

"""Pointwise, and its code in whole registers."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product

from nttcheck.spec.contract import Kernel
from nttcheck.spec.maps.pointwise import MAX_TERMS
from nttforge import dsl
from nttforge.backend.routine import Routine
from nttforge.dsl import arguments
from nttforge.idioms.interface import Arithmetic, Held, Unsuitable
from nttforge.idioms.products.operands import TOP, Operands
from nttforge.idioms.products.sums import WIDEST_PIECE, ProductSum, fits_a_word, foldable_bits
from nttforge.idioms.scalar.scalar import Scalar
from nttforge.idioms.scope import Factor, Scope, Slot
from nttforge.ir.operations import MUL_WIDE
from nttforge.kernels.contracts import Contracts
from nttforge.kernels.kind import RingRequest
from nttforge.kernels.ring.block_products import BlockProducts
from nttforge.kernels.ring.entries import Writer, cheapest_loops
from nttforge.kernels.ring.function import bounds, write_function
from nttforge.kernels.ring.kind import RingKind
from nttforge.kernels.ring.vector_pointwise import write_vector_products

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
        declared = replace(declared, parameters={"accumulate": accumulate, "terms": terms})
        return defaults.two_operands(written, declared, (r, a, b), terms, accumulate)

    def routine(self, request: RingRequest) -> Routine:
        products = BlockProducts(request)
        arrays = products.arrays
        _, loops = cheapest_loops(request, arrays, list(_writers(products)), (products.zetas(),))
        total = "a * b" if products.terms == 1 else f"the sum of {products.terms} products a * b"
        assign = "+=" if products.accumulates else "="
        summary = f"r {assign} {total} mod {request.ring.q}, in the NTT domain"
        compiled = write_function(request, arrays.pointers, [(summary, loops)])
        return Routine(request.contract, compiled, summary)


def _writers(products: BlockProducts) -> Iterator[Writer]:
    """With loads of entries or of words, and with each size of piece that is worth a try."""
    yield partial(write_vector_products, products)
    site = products.arrays.site
    word_loads = [False]
    neighbours_stay = products.ring.block > 1 or not products.arrays.orders_differ
    if site.entries_share_words and neighbours_stay:
        word_loads.append(True)
    sizes = {WIDEST_PIECE}
    whole = bounds(products.a.before) * bounds(products.b.before)
    if not fits_a_word(whole) and not site.machine.has(MUL_WIDE):
        sizes.add(min(foldable_bits(site.q), WIDEST_PIECE))
    for words, piece_bits in product(word_loads, sorted(sizes)):
        yield partial(_write, products, words, piece_bits)


def _write(
    products: BlockProducts, words: bool, piece_bits: int, scope: Scope, idiom: Arithmetic
) -> int:
    if not isinstance(idiom, Scalar):
        raise Unsuitable("two variables are multiplied in whole registers")
    group = _ProductGroup(products, Operands(scope, idiom, words), piece_bits)
    block = products.ring.block
    entries = max(block, 2) if words else block
    if entries <= 2:
        results = group.outputs(range(entries))
    else:
        results = []
        for index in range(entries):
            if block * products.terms > _MOST_KEPT:
                group.operands.forget()
            results += group.outputs(range(index, index + 1))
    group.store(results)  # after every load, since r may be a or b
    return entries


class _ProductGroup:
    """One block, or the two entries of a word."""

    def __init__(self, products: BlockProducts, operands: Operands, piece_bits: int) -> None:
        self.products, self.operands, self.piece_bits = products, operands, piece_bits

    def outputs(self, indices: range) -> list[Held]:
        """X^d = zeta, so the products of degree d and more are summed apart, then times zeta."""
        products = self.products
        wrapped = {index: ProductSum(self.operands, self.piece_bits) for index in indices}
        totals = {index: ProductSum(self.operands, self.piece_bits) for index in indices}
        for first, index in product(products.polynomials, indices):
            pairs, degree = self.pairs(first + index), index % products.ring.block
            wrapped[index].add_all(pairs[degree + 1 :])
            totals[index].add_all(pairs[: degree + 1])
        results = []
        for index, total in totals.items():
            if (index + 1) % products.ring.block:  # nothing wraps into a block's last entry
                total.add_multiple(wrapped[index], _ZETA)
            addend = products.r.entries([index]) if products.accumulates else None
            results.append(total.result(products.factor, products.final, addend))
        return results

    def pairs(self, index: int) -> list[tuple[Held, Held]]:
        """Each entry of a's block, with the entry of b's that takes its product to `index`."""
        a, b, block = self.products.a, self.products.b, self.products.ring.block
        degree = index % block
        start = index - degree
        return [
            (a.entries([start + i]), b.entries([start + (degree - i) % block]))
            for i in range(block)
        ]

    def store(self, results: list[Held]) -> None:
        operands, code, r = self.operands, self.operands.code, self.products.r
        size = r.entry_bytes
        for first in range(0, len(results), 2):
            pair = results[first : first + 2]
            if operands.words and all(x.lane_format == TOP for x in pair):
                low, high = (x.registers[0] for x in pair)
                code.store(r.pointer, first * size, code.op("pkhtb", high, low, 16))
                continue
            for index, x in enumerate(pair, start=first):
                code.store(r.pointer, index * size, operands.register(x), str(8 * size))

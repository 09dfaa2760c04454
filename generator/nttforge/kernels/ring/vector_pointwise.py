"""Pointwise on a vector unit: each lane works on a block of its own."""

from functools import cache, partial
from itertools import product

from nttforge.idioms.interface import Arithmetic, Held, Twiddle, Unsuitable
from nttforge.idioms.products.vector_sums import VectorSum, times
from nttforge.idioms.scope import Factor, Scope, Slot
from nttforge.idioms.vector.lanes import Vectors
from nttforge.idioms.vector.transpose import lane_places
from nttforge.kernels.ring.block_products import BlockProducts
from nttforge.kernels.ring.entries import Group, Writer
from nttforge.numbers.bits import spread
from nttforge.numbers.interval import hull

_LARGEST_BLOCK = 8  # beyond it, the operands spill further than the stack pointer reaches


def vector_writers(products: BlockProducts) -> list[Writer]:
    """The sweep's only twiddle array must hold each block's zeta."""
    choices = [False, True] if products.terms == 1 else [False]
    return [partial(_write, products, prepares) for prepares in choices]


def _write(products: BlockProducts, prepares: bool, scope: Scope, idiom: Arithmetic) -> Group:
    """If it `prepares`, the factor and zeta go on b's entries, and not on the sums."""
    if not isinstance(idiom, Vectors):
        raise Unsuitable("no idiom multiplies two variables in these ranges")
    ring, block = products.ring, products.ring.block
    places = lane_places(idiom.lanes, range(block.bit_length() - 1), ring.n.bit_length() - 1)
    if places is None or block > _LARGEST_BLOCK or products.arrays.orders_differ:
        raise Unsuitable("the blocks do not line up with the lanes")
    lanes = spread(places).tolist()
    r, a, b = products.r, products.a, products.b

    def zetas(times: int = 1) -> Twiddle:
        return Twiddle(tuple(Factor((Slot(0, lane),), times) for lane in lanes))

    def in_each_block(index: int) -> list[int]:
        return [index + lane for lane in lanes]

    @cache
    def prepared(degree: int) -> Held:
        """The entry of b, times zeta if the degree is negative."""
        y = b.entries(in_each_block(degree % block))
        factor = products.factor * idiom.product_weight % ring.q
        if degree < 0:
            return times(scope, idiom, y, zetas(factor))
        return (
            y
            if factor == 1
            else times(scope, idiom, y, Twiddle((Factor((), factor),) * len(lanes)))
        )

    results = []
    # The first output reads all of a and b, so r may be either of them.
    for degree in range(block):
        total, wrapped = VectorSum(scope, idiom), VectorSum(scope, idiom)
        for first, i in product(products.polynomials, range(block)):
            x = a.entries(in_each_block(first + i))
            if prepares:
                total.add(x, prepared(degree - i))
            else:
                y = b.entries(in_each_block(first + (degree - i) % block))
                (total if i <= degree else wrapped).add(x, y)
        total.add_multiple(wrapped, zetas())
        addend = r.entries(in_each_block(degree)) if products.accumulates else None
        factor = 1 if prepares else products.factor * idiom.product_weight
        results.append(total.result(factor, products.final, addend))
        idiom.store(scope, results[-1], r.cells(in_each_block(degree)))
    reach = hull(result.range for result in results)
    return Group(
        block * idiom.lanes, reach, products.scales_with([pow(idiom.product_weight, -1, ring.q)])
    )

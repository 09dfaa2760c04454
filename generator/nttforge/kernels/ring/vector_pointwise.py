"""Pointwise on a vector unit: each lane works on a block of its own."""

from nttforge.idioms.interface import Arithmetic, Twiddle, Unsuitable
from nttforge.idioms.products.vector_sums import VectorSum
from nttforge.idioms.scope import Factor, Scope, Slot
from nttforge.idioms.vector.lanes import Vectors
from nttforge.idioms.vector.transpose import lane_places
from nttforge.kernels.ring.block_products import BlockProducts
from nttforge.numbers.bits import spread

_LARGEST_BLOCK = 8  # beyond it, the operands spill further than the stack pointer reaches


def write_vector_products(products: BlockProducts, scope: Scope, idiom: Arithmetic) -> int:
    """The sweep's only twiddle array must hold each block's zeta."""
    if not isinstance(idiom, Vectors):
        raise Unsuitable("no idiom multiplies two variables in these ranges")
    ring, block = products.ring, products.ring.block
    places = lane_places(idiom.lanes, range(block.bit_length() - 1), ring.n.bit_length() - 1)
    if places is None or block > _LARGEST_BLOCK or products.arrays.orders_differ:
        raise Unsuitable("the blocks do not line up with the lanes")
    lanes = spread(places).tolist()
    zetas = Twiddle(tuple(Factor((Slot(0, lane),)) for lane in lanes))

    def in_each_block(index: int) -> list[int]:
        return [index + lane for lane in lanes]

    r, a, b = products.r, products.a, products.b
    # The first output reads all of a and b, so r may be either of them.
    for degree in range(block):
        total, wrapped = VectorSum(scope, idiom), VectorSum(scope, idiom)
        for first in products.polynomials:
            for i in range(block):
                x = a.entries(in_each_block(first + i))
                y = b.entries(in_each_block(first + (degree - i) % block))
                (total if i <= degree else wrapped).add(x, y)
        total.add_multiple(wrapped, zetas)
        addend = r.entries(in_each_block(degree)) if products.accumulates else None
        result = total.result(products.factor, products.final, addend)
        idiom.store(scope, result, r.cells(in_each_block(degree)), products.final)
    return block * idiom.lanes

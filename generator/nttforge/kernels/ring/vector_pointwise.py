"""Pointwise on a vector unit: each lane works on a block of its own."""

from nttforge.idioms.interface import Arithmetic, Cells, Held, Twiddle, Unsuitable
from nttforge.idioms.products.vector_sums import VectorSum
from nttforge.idioms.scope import Factor, Scope, Slot
from nttforge.idioms.vector.lanes import Vectors
from nttforge.idioms.vector.transpose import lane_places
from nttforge.kernels.ring.entries import POINTERS, held_in, orders_differ
from nttforge.kernels.ring.job import Job, bounds
from nttforge.numbers.bits import spread

_LARGEST_BLOCK = 8  # beyond it, the operands spill further than the stack pointer reaches


def write_vector_products(job: Job, scope: Scope, idiom: Arithmetic) -> int:
    """The sweep's only twiddle array must hold each block's zeta."""
    if not isinstance(idiom, Vectors):
        raise Unsuitable("no idiom multiplies two variables in these ranges")
    kernel, ring, block = job.kernel, job.ring, job.ring.block
    places = lane_places(idiom.lanes, range(block.bit_length() - 1), ring.n.bit_length() - 1)
    if places is None or block > _LARGEST_BLOCK or orders_differ(job):
        raise Unsuitable("the blocks do not line up with the lanes")
    lanes = spread(places).tolist()
    zetas = Twiddle(tuple(Factor((Slot(0, lane),)) for lane in lanes))

    def cells(name: str, index: int) -> Cells:
        return Cells(POINTERS[name], tuple((index + lane) * job.entry_bytes for lane in lanes))

    def entry(name: str, index: int) -> Held:
        return Held(bounds(held_in(kernel.buffer(name))), cells=cells(name, index))

    r, a, b = (held_in(buffer) for buffer in kernel.buffers)
    factor = r.scale * pow(a.scale * b.scale, -1, ring.q)
    # The first output reads all of a and b, so r may be either of them.
    for degree in range(block):
        total, wrapped = VectorSum(scope, idiom), VectorSum(scope, idiom)
        for first in range(0, kernel.terms * ring.n, ring.n):
            for i in range(block):
                operands = entry("a", first + i), entry("b", first + (degree - i) % block)
                (total if i <= degree else wrapped).add(*operands)
        total.add_multiple(wrapped, zetas)
        result = total.result(factor, bounds(r), entry("r", degree) if kernel.accumulate else None)
        idiom.store(scope, result, cells("r", degree), bounds(r))
    return block * idiom.lanes

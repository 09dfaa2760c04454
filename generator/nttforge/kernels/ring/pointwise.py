"""Pointwise: its contract, and the choice between the ways to write it."""

from dataclasses import replace

from nttcheck.spec.contract import Kernel
from nttcheck.spec.maps.pointwise import MAX_TERMS
from nttforge import dsl
from nttforge.backend.routine import Routine
from nttforge.dsl import arguments
from nttforge.kernels.contracts import Contracts
from nttforge.kernels.kind import RingRequest
from nttforge.kernels.ring.block_products import BlockProducts
from nttforge.kernels.ring.entries import cheapest_loops
from nttforge.kernels.ring.function import write_function
from nttforge.kernels.ring.kind import RingKind
from nttforge.kernels.ring.scalar_pointwise import scalar_writers
from nttforge.kernels.ring.vector_pointwise import vector_writers

MAX_BLOCK = 32  # a base multiplication is unrolled, and grows with the square of this
MAX_PRODUCTS = 1 << 17  # the proof follows every one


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
        writers = [*vector_writers(products), *scalar_writers(products)]
        _, loops = cheapest_loops(request, arrays, writers, (products.zetas(),))
        total = "a * b" if products.terms == 1 else f"the sum of {products.terms} products a * b"
        assign = "+=" if products.accumulates else "="
        summary = f"r {assign} {total} mod {request.ring.q}, in the NTT domain"
        compiled = write_function(request, arrays.pointers, [(summary, loops)])
        return Routine(request.contract, compiled, summary)

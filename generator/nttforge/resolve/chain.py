"""The chain of kernels that multiplies two polynomials."""

from collections.abc import Sequence

from nttforge import dsl
from nttforge.dsl import arguments
from nttforge.kernels.kind import Request
from nttforge.kernels.ring.pointwise import Pointwise
from nttforge.kernels.ring.reverse import BitReverse
from nttforge.kernels.ring.transform import Forward, Inverse


def product_chain(
    schedule: dsl.Schedule, requests: Sequence[Request], prefix: str
) -> tuple[str, ...]:
    """Its symbols in order: as the schedule lists them, or else the first kernel of each kind."""
    if schedule.chain is not None:
        names = [request.contract.symbol.removeprefix(f"{prefix}_") for request in requests]
        listed = arguments.listed(schedule, "chain", '["ntt", "pointwise", "invntt"]')
        return tuple(f"{prefix}_{arguments.choice(schedule, 'chain', n, names)}" for n in listed)
    first = {request.kind: request.contract for request in reversed(requests)}
    forward, product, inverse = (first.get(kind) for kind in (Forward(), Pointwise(), Inverse()))
    if not (forward and product and inverse):
        return ()
    given, wanted = product.buffers[0].ensures, inverse.buffers[0].requires
    assert given
    assert wanted
    if given.order != wanted.order and (reversal := first.get(BitReverse())):
        return forward.symbol, product.symbol, reversal.symbol, inverse.symbol
    return forward.symbol, product.symbol, inverse.symbol

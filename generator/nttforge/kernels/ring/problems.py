"""What a transform's contract asks of the planner."""

from nttcheck.spec.claims import Transform
from nttcheck.spec.contract import Kernel
from nttforge.kernels.kind import RingRequest
from nttforge.kernels.ring.function import bounds
from nttforge.plan.graph import transform_graph
from nttforge.plan.problem import Problem

# By the input's order: the butterfly whose twiddles go up with the addresses.
DERIVED_BUTTERFLY = {"bitrev": "ct", "natural": "gs"}


def is_inverse(contract: Kernel) -> bool:
    return contract.claim == Transform(inverse=True)


def problem_of(request: RingRequest, contract: Kernel, butterfly: str) -> Problem:
    """`contract` is the request's own, or a peer's."""
    (a,), inverse = contract.buffers, is_inverse(contract)
    assert a.requires
    assert a.ensures
    scale = a.ensures.scale * pow(a.requires.scale, -1, request.ring.q)
    graph = transform_graph(request.ring, inverse, butterfly, a.requires.order, scale)
    requires, ensures = bounds(a.requires), bounds(a.ensures)
    barrett = request.choices.barrett
    return Problem(graph, request.platform, a.dtype.size, requires, ensures, barrett)

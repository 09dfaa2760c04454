"""Transforms in little flash: passes rolled into a loop, or shared with other transforms.

The passes read their roots from a short table, so only that table and the sweeps around them differ
between the two directions. Each kernel is compiled on its own, from the contracts of all that might
share its passes, and so they arrive at the same subroutine.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from nttcheck.spec.claims import Transform
from nttcheck.spec.contract import Kernel
from nttforge.backend.calls import charged_bytes, may_call
from nttforge.backend.compile import Compiled
from nttforge.backend.platform import Platform
from nttforge.ir.cost import Cost
from nttforge.kernels.kind import OBSTACLES, RingRequest
from nttforge.kernels.ring.arrays import Arrays
from nttforge.kernels.ring.problems import DERIVED_BUTTERFLY, problem_of
from nttforge.kernels.ring.staged_function import StagedPlan, write_staged
from nttforge.kernels.ring.staged_plans import guessed_plans
from nttforge.lower.loops import FULL
from nttforge.lower.stages import Stage

# A guess has no spills, but no short encodings either. Code seldom costs under this part of it.
_LEAST_PART_OF_GUESS = 0.8
_STAGED_FROM = 2  # cycles per byte; cheaper flash is better spent on tables


WrittenOut = Callable[[RingRequest], Compiled | None]  # a transform, planned pass by pass


class Staged(NamedTuple):
    plan: StagedPlan
    compiled: Compiled


def with_peers(requests: Sequence[RingRequest]) -> list[RingRequest]:
    """Tell each transform of the others that take entries of its width, in its order.

    Their choices are left out, so that a kernel's code depends on no choice but its own.
    """

    def family(request: RingRequest) -> object:
        a = request.contract.buffers[0]
        if not isinstance(request.contract.claim, Transform) or request.hardening:
            return request.contract.symbol
        assert a.requires
        return a.requires.order, a.dtype.size

    def peers(own: RingRequest) -> tuple[Kernel, ...]:
        return tuple(r.contract for r in requests if r is not own and family(r) == family(own))

    return [replace(request, peers=peers(request)) for request in requests]


def staged_transform(
    request: RingRequest, rival: Compiled | None, written_out: WrittenOut
) -> Staged | None:
    """The cheapest, if the schedule's choices allow one and it beats the kernel's other code."""
    best = _cheapest(request, rival)
    if not best or not rival or best.plan.callers == 1:
        return best
    # Where it wins only by paying a share, the others must want their shares too.
    platform = request.platform
    if _weighed(best.compiled, platform, shared=False) < _weighed(rival, platform):
        return best
    if all(_cheapest(peer, written_out(peer)) for peer in _peer_requests(request)):
        return best
    return _cheapest(replace(request, peers=()), rival)


def _peer_requests(request: RingRequest) -> Iterator[RingRequest]:
    """As they would be with this one's choices."""
    for peer in request.peers:
        others = (other for other in request.peers if other is not peer)
        yield replace(request, contract=peer, peers=(request.contract, *others))


def _weighed(compiled: Compiled, platform: Platform, shared: bool = True) -> float:
    size = charged_bytes(compiled, platform, shared)
    return Cost(compiled.cost.cycles, size).weighed(platform.cycles_per_byte)


def _cheapest(request: RingRequest, rival: Compiled | None) -> Staged | None:
    if not _is_allowed(request):
        return None
    platform = request.platform
    # A wipe would miss the subroutine's frame.
    peers = request.peers if may_call(platform) and not request.wipes else ()
    callers = [problem_of(request, c, _butterfly(request)) for c in (request.contract, *peers)]
    guessed = guessed_plans(callers, request.choices)
    to_beat = _weighed(rival, platform) if rival else math.inf
    if all(_LEAST_PART_OF_GUESS * each.passes >= to_beat for each in guessed):
        return None
    best, least = None, math.inf
    for plan, passes, sweeps in guessed:
        if _LEAST_PART_OF_GUESS * passes + sweeps >= least:
            continue
        with suppress(*OBSTACLES):
            compiled = write_staged(request, plan)
            cost = _weighed(compiled, platform)
            for subroutine in compiled.subroutines:  # by what every caller knows
                size = charged_bytes(subroutine.compiled, platform) / plan.callers
                cost = subroutine.compiled.cost.cycles + platform.cycles_per_byte * size + sweeps
            if cost < least:
                best, least = Staged(plan, compiled), cost
    return best if best and _weighed(best.compiled, platform) < to_beat else None


def _butterfly(request: RingRequest) -> str:
    return DERIVED_BUTTERFLY[Arrays(request).result.before.order]


def _is_allowed(request: RingRequest) -> bool:
    choices = request.choices
    has_no_tables = all(each.twiddles == Stage.twiddles for each in choices.passes)
    return (
        (has_no_tables or request.platform.cycles_per_byte >= _STAGED_FROM)
        and not request.hardening
        and choices.staged is not False
        and choices.butterfly in (None, _butterfly(request))
        and choices.barrett is None
        and len({(each.multiply, each.packed) for each in choices.passes}) == 1
        and all(each.twiddles in (None, Stage.twiddles) for each in choices.passes)
        and all(each.unroll != FULL for each in choices.passes)
    )

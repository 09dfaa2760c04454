"""Transforms in little flash: passes rolled into a loop, or shared with other transforms.

The passes read their roots from a short table, so only that table and the sweeps around them differ
between the two directions. Each kernel is compiled on its own, from the contracts of all that might
share its passes, and so they arrive at the same subroutine.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from itertools import product
from operator import and_, or_
from typing import NamedTuple

from nttcheck.spec.contract import Kernel
from nttforge.backend.calls import charged_bytes, may_call
from nttforge.backend.compile import Compiled
from nttforge.backend.platform import Platform
from nttforge.idioms.interface import Arithmetic
from nttforge.idioms.limits import LIMITS
from nttforge.ir.cost import Cost, rough_cost
from nttforge.kernels.kind import OBSTACLES, RingRequest
from nttforge.kernels.ring.arrays import Arrays
from nttforge.kernels.ring.problems import DERIVED_BUTTERFLY, problem_of
from nttforge.kernels.ring.staged_function import StagedPlan, stage_alone, write_staged
from nttforge.lower.loops import FULL
from nttforge.lower.stages import Stage
from nttforge.plan.choices import Choices
from nttforge.plan.problem import Problem
from nttforge.plan.stages import (
    PlannedStage,
    Shape,
    plan_stages,
    plan_sweep,
    shapes,
    stage_idioms,
)

# A guess has no spills, but no short encodings either. Code seldom costs under this part of it.
_LEAST_PART_OF_GUESS = 0.8
_STAGED_FROM = 0.5  # cycles per byte; cheaper flash is better spent on tables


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
        is_transform = request.contract.computes in ("ntt", "invntt")
        if not is_transform or request.hardening:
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
    best, least = None, _weighed(rival, platform) if rival else math.inf
    for guess, plan in _guessed_plans(request):
        if _LEAST_PART_OF_GUESS * guess >= least:
            break
        with suppress(*OBSTACLES):
            compiled = write_staged(request, plan)
            if (cost := _weighed(compiled, platform)) < least:
                best, least = Staged(plan, compiled), cost
    return best


def _butterfly(request: RingRequest) -> str:
    return DERIVED_BUTTERFLY[Arrays(request).result.before.order]


def _is_allowed(request: RingRequest) -> bool:
    choices = request.choices
    return (
        request.platform.cycles_per_byte >= _STAGED_FROM
        and not request.hardening
        and choices.staged is not False
        and choices.butterfly in (None, _butterfly(request))
        and choices.barrett is None
        and len({(each.multiply, each.packed) for each in choices.passes}) == 1
        and all(each.twiddles in (None, Stage.twiddles) for each in choices.passes)
        and all(each.unroll != FULL for each in choices.passes)
    )


def _guessed_plans(request: RingRequest) -> list[tuple[float, StagedPlan]]:
    """The best plan of each shape, from the cheapest."""
    # A wipe would miss the subroutine's frame.
    peers = request.peers if may_call(request.platform) and not request.wipes else ()
    callers = [problem_of(request, c, _butterfly(request)) for c in (request.contract, *peers)]
    idioms, found = stage_idioms(callers[0], request.choices.passes[0]), []
    for shape in shapes(callers[0].graph, request.choices.passes):
        plans = list(_plans(callers, idioms, shape, request.choices))
        # By the passes alone, so that all callers agree.
        if plan := min(plans, key=_passes_guess, default=None):
            sweeps = (_guess(each.stage, plan.problem, 1) for each in (*plan.before, *plan.after))
            found.append((_passes_guess(plan) + sum(sweeps), plan))
    return sorted(found, key=lambda each: each[0])


def _plans(
    callers: Sequence[Problem], idioms: Sequence[Arithmetic], shape: Shape, choices: Choices
) -> Iterator[StagedPlan]:
    own, unroll = callers[0], choices.unroll
    unrolls = [each.unroll for each in choices.passes] * len(shape)  # one may stand for all
    rooms = (False, True) if own.graph.butterfly == "gs" else (False,)  # only sums double
    for idiom, leaves_room in product(idioms, rooms):
        with suppress(*OBSTACLES):
            stages = plan_stages(_common_problem(callers, idiom, shape), idiom, shape, leaves_room)
            before, after = _sweep_before(own, idiom), _sweep_after(own, stages[-1], idiom)
            yield StagedPlan(
                own,
                [_unrolled(each, own, 1, unroll) for each in before],
                [
                    _unrolled(each, own, len(callers), u)
                    for each, u in zip(stages, unrolls, strict=False)
                ],
                [_unrolled(each, own, 1, unroll) for each in after],
                len(callers),
            )


def _common_problem(callers: Sequence[Problem], idiom: Arithmetic, shape: Shape) -> Problem:
    """Passes that take what any caller gives them. If the last is not rolled, it meets the ranges
    of the callers that have nothing else to do."""
    own = callers[0]
    given = [
        before[0].planned.after.hull if (before := _sweep_before(each, idiom)) else each.requires
        for each in callers
    ]
    wanted = [each.ensures for each in callers if not _multiplies_after(each)]
    ensures = reduce(and_, wanted) if wanted and shape[-1][1] == 1 else idiom.stores
    if ensures.width < idiom.q - 1:
        ensures = idiom.stores
    graph = replace(own.graph, twist=None, scale=1)
    return replace(own, graph=graph, requires=reduce(or_, given), ensures=ensures, any_roots=True)


def _multiplies_after(problem: Problem) -> bool:
    graph = problem.graph
    return graph.scale != 1 or (graph.twist is not None and graph.butterfly == "ct")


def _sweep_before(problem: Problem, idiom: Arithmetic) -> list[PlannedStage]:
    twist = problem.graph.twist if problem.graph.butterfly == "gs" else None
    if twist is None and problem.requires.within(idiom.stores):
        return []
    graph = replace(problem.graph, twist=twist, scale=1)
    return [plan_sweep(replace(problem, graph=graph, ensures=idiom.stores), idiom)]


def _sweep_after(problem: Problem, last: PlannedStage, idiom: Arithmetic) -> list[PlannedStage]:
    left = last.planned.after.hull
    if left.within(problem.ensures) and not _multiplies_after(problem):
        return []
    graph = problem.graph if problem.graph.butterfly == "ct" else replace(problem.graph, twist=None)
    return [plan_sweep(replace(problem, graph=graph, requires=left), idiom)]


def _unrolled(
    planned: PlannedStage, problem: Problem, callers: int, unroll: int | None
) -> PlannedStage:
    stage = planned.stage
    if stage.is_rolled:
        return planned
    if unroll:  # every loop has a power of two of turns
        return planned._replace(stage=replace(stage, unroll=1 << unroll.bit_length() - 1))
    cost = _guess(stage, problem, callers)
    for factor in LIMITS.unrolls[1:]:
        longer = replace(stage, unroll=factor)
        if (longer_cost := _guess(longer, problem, callers)) >= cost:
            break
        stage, cost = longer, longer_cost
    return planned._replace(stage=stage)


def _passes_guess(plan: StagedPlan) -> float:
    return sum(_guess(each.stage, plan.problem, plan.callers) for each in plan.passes)


def _guess(stage: Stage, problem: Problem, callers: int) -> float:
    """For one caller, who pays a share of the bytes."""
    platform = problem.platform
    cycles, size = rough_cost(stage_alone(stage, platform.machine), platform.machine)
    return Cost(cycles, size / callers).weighed(platform.cycles_per_byte)

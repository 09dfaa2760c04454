"""Transforms in little flash: passes rolled into a loop, or shared with other transforms.

The passes read their roots from a short table, so only that table and the sweeps around them differ
between the two directions. Each kernel is compiled on its own, from the contracts of all that might
share its passes, and so they arrive at the same subroutine.
"""

from collections.abc import Iterator, Sequence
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
from nttforge.kernels.ring.problems import problem_of
from nttforge.kernels.ring.staged_function import StagedPlan, stage_alone, write_staged
from nttforge.lower.stages import Stage
from nttforge.plan.problem import Problem
from nttforge.plan.stages import (
    PlannedStage,
    Shape,
    plan_stages,
    plan_sweep,
    shapes,
    stage_idioms,
)

_BUTTERFLIES = {"bitrev": "ct", "natural": "gs"}  # by the input's order
# A guess has no spills, but no short encodings either. Code seldom costs under this part of it.
_LEAST_PART_OF_GUESS = 0.8
_STAGED_FROM = 0.5  # cycles per byte; cheaper flash is better spent on tables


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


def weighed(compiled: Compiled, platform: Platform) -> float:
    return compiled.cost.cycles + platform.cycles_per_byte * charged_bytes(compiled, platform)


def staged_transform(request: RingRequest, to_beat: float) -> Staged | None:
    """The cheapest, if the schedule's choices allow one and it weighs less than `to_beat`."""
    callers = _callers(request)
    best, least = None, to_beat
    for guess, plan in _guessed_plans(request, callers) if callers else ():
        if _LEAST_PART_OF_GUESS * guess >= least:
            break
        with suppress(*OBSTACLES):
            compiled = write_staged(request, plan)
            if (cost := weighed(compiled, request.platform)) < least:
                best, least = Staged(plan, compiled), cost
    return best


def _callers(request: RingRequest) -> list[Problem]:
    """This transform, and then any that may share its passes. None if it cannot be staged."""
    choices, (a,) = request.choices, request.contract.buffers
    assert a.requires
    butterfly, (wanted, *_) = _BUTTERFLIES[a.requires.order], choices.passes
    is_open = (
        choices.butterfly in (None, butterfly)
        and choices.barrett is None
        and wanted.layers is None
        and wanted.unroll in (None, 1)
        and wanted.twiddles in (None, Stage.twiddles)
    )
    if request.hardening or not is_open or request.platform.cycles_per_byte < _STAGED_FROM:
        return []
    # A wipe would miss the subroutine's frame.
    peers = request.peers if may_call(request.platform) and not request.wipes else ()
    return [problem_of(request, contract, butterfly) for contract in (request.contract, *peers)]


def _guessed_plans(
    request: RingRequest, callers: Sequence[Problem]
) -> list[tuple[float, StagedPlan]]:
    """The best plan of each shape, from the cheapest."""
    (wanted,), found = request.choices.passes, []
    idioms = stage_idioms(callers[0], wanted)
    for shape in shapes(callers[0].graph):
        plans = list(_plans(callers, idioms, shape, wanted.unroll))
        # By the passes alone, so that all callers agree.
        if plan := min(plans, key=_passes_guess, default=None):
            sweeps = (_guess(each.stage, plan.problem, 1) for each in (*plan.before, *plan.after))
            found.append((_passes_guess(plan) + sum(sweeps), plan))
    return sorted(found, key=lambda each: each[0])


def _plans(
    callers: Sequence[Problem], idioms: Sequence[Arithmetic], shape: Shape, unroll: int | None
) -> Iterator[StagedPlan]:
    own = callers[0]
    rooms = (False, True) if own.graph.butterfly == "gs" else (False,)  # only sums double
    for idiom, leaves_room in product(idioms, rooms):
        with suppress(*OBSTACLES):
            stages = plan_stages(_common_problem(callers, idiom, shape), idiom, shape, leaves_room)
            before, after = _sweep_before(own, idiom), _sweep_after(own, stages[-1], idiom)
            yield StagedPlan(
                own,
                [_unrolled(each, own, 1, unroll) for each in before],
                [_unrolled(each, own, len(callers), unroll) for each in stages],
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
    if unroll or stage.is_rolled:
        return planned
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

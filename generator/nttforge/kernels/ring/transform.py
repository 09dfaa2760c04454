"""Ntt and InverseNtt: graph, plan, loops, registers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from nttcheck.spec.contract import Condition, Kernel
from nttforge import dsl
from nttforge.backend.allocate.state import OutOfRegisters
from nttforge.backend.compile import Compiled
from nttforge.backend.routine import Routine
from nttforge.idioms.interface import Unsuitable
from nttforge.idioms.limits import LIMITS
from nttforge.ir.nodes import CORE
from nttforge.kernels.contracts import OTHER_ORDER, Contracts
from nttforge.kernels.kind import OBSTACLES, RingRequest
from nttforge.kernels.ring.arrays import Arrays
from nttforge.kernels.ring.function import write_function
from nttforge.kernels.ring.kind import RingKind
from nttforge.kernels.ring.problems import DERIVED_BUTTERFLY, is_inverse, problem_of
from nttforge.kernels.ring.reverse import reversal_loops
from nttforge.kernels.ring.staged import Staged, staged_transform
from nttforge.lower.loops import Loops, choose_loops
from nttforge.lower.stages import Stage
from nttforge.plan.choices import Choices, PassChoices
from nttforge.plan.passes import PlannedPass
from nttforge.plan.problem import Problem
from nttforge.plan.search import CostedPass, Plan, best_plans

# Allocation seldom makes a pass cheaper than this part of its guess, so it serves as a lower bound.
_LEAST_PART_OF_GUESS = 0.99


@dataclass(frozen=True, kw_only=True)
class PlannedRoutine(Routine):
    """The routine of a transform, with the plan behind it."""

    problem: Problem
    passes: tuple[tuple[PlannedPass, Loops | Stage], ...]  # a loop over passes counts as one
    last_sweep: PlannedPass | None = None  # of no layers: a twist, a scale or reductions

    @property
    def chosen(self) -> Choices:
        """What the generator chose, in the terms in which a schedule would fix it."""
        passes = tuple(
            PassChoices(
                layers=planned.recipe.layers,
                multiply=planned.recipe.arithmetic.method,
                packed=planned.recipe.arithmetic.lanes > 1,
                unroll=loops.unroll,
                twiddles=loops.twiddles,
            )
            for planned, loops in self.passes
            for _ in range(planned.before.layer, planned.after.layer, planned.recipe.layers)
        )
        return Choices(passes=passes, butterfly=self.problem.graph.butterfly)


class Forward(RingKind[dsl.Ntt]):
    written, computes = dsl.Ntt, "ntt"

    def contract(self, written: dsl.Ntt, defaults: Contracts) -> Kernel:
        declared = defaults.declare(written, self.computes)
        return defaults.in_place(declared, *defaults.forward(written))

    def routine(self, request: RingRequest) -> Routine:
        return _routine(request)


class Inverse(RingKind[dsl.InverseNtt]):
    written, computes = dsl.InverseNtt, "invntt"

    def contract(self, written: dsl.InverseNtt, defaults: Contracts) -> Kernel:
        declared, spectrum = defaults.declare(written, self.computes), defaults.spectrum
        # It takes a product as well as a transform, so that the plain round trip is safe.
        low, high = defaults.below_q(spectrum.dtype)
        either = min(low, spectrum.range[0]), max(high, spectrum.range[1])
        before = defaults.condition(written, "input", replace(spectrum, range=either))
        undoes = before.order == spectrum.order
        order = defaults.coefficients.order if undoes else OTHER_ORDER[before.order]
        whole = Condition(before.dtype, before.dtype.range, order)
        return defaults.in_place(declared, before, defaults.condition(written, "output", whole))

    def routine(self, request: RingRequest) -> Routine:
        return _routine(request)


def _routine(request: RingRequest) -> PlannedRoutine:
    """Raises Overflow, Unsuitable or OutOfRegisters if the choices cannot be obeyed."""
    if request.choices.staged and (staged := staged_transform(request, None, _written_out)):
        return _staged_routine(request, staged)
    try:
        planned = _pass_by_pass(request)
    except OBSTACLES:
        if staged := staged_transform(request, None, _written_out):
            return _staged_routine(request, staged)
        raise
    staged = staged_transform(request, planned.compiled, _written_out)
    return _staged_routine(request, staged) if staged else planned


def _written_out(request: RingRequest) -> Compiled | None:
    try:
        return _pass_by_pass(request).compiled
    except OBSTACLES:
        return None


def _staged_routine(request: RingRequest, staged: Staged) -> PlannedRoutine:
    plan = staged.plan
    remarks = ["a loop over passes"] if any(stage.is_rolled for _, stage in plan.passes) else []
    remarks += ["the passes are a subroutine"] if plan.callers > 1 else []
    sweeps = [planned for planned, _ in (*plan.before, *plan.after)]
    method = _method(plan.problem, [planned for planned, _ in plan.passes], sweeps)
    return PlannedRoutine(
        contract=request.contract,
        compiled=staged.compiled,
        summary=_summary(request),
        method="; ".join([method, *remarks]),
        problem=plan.problem,
        passes=tuple(plan.passes),
        last_sweep=plan.after[0].planned if plan.after else None,
    )


def _summary(request: RingRequest) -> str:
    direction = "inverse" if is_inverse(request.contract) else "forward"
    return f"{direction} NTT mod {request.ring.q}, in place"


def _pass_by_pass(request: RingRequest) -> PlannedRoutine:
    _check_merges(request)
    arrays = Arrays(request)
    a = arrays.result
    butterflies = _butterflies(request)
    problems = [problem_of(request, request.contract, butterfly) for butterfly in butterflies]
    plan = _best_plan(request, best_plans(problems, request.choices.passes))
    passes = [(each.planned, _loops(request, each, each.choices.unroll)) for each in plan.passes]
    sweeps = [(_heading(planned, loops), loops) for planned, loops in passes]
    if a.before.order == a.after.order:
        sweeps += [("bit reversal", loops) for loops in reversal_loops(request, arrays, None)]
    return PlannedRoutine(
        contract=request.contract,
        compiled=write_function(request, arrays.pointers, sweeps),
        summary=_summary(request),
        method=_method(plan.problem, [planned for planned, _ in passes]),
        problem=plan.problem,
        passes=tuple(passes),
    )


def _check_merges(request: RingRequest) -> None:
    """Refuse, before any work, a pass whose values cannot all be kept somewhere."""
    bank = request.platform.machine.banks[CORE]
    places = len(bank.work) + len(bank.park) + bank.stack_reach // bank.slot_bytes + 1
    widest = 1 << max(choices.layers or 1 for choices in request.choices.passes)
    if widest > places:
        message = f"a pass holds {widest} values, but the stack pointer reaches {places}"
        raise OutOfRegisters(message)


def _butterflies(request: RingRequest) -> list[str]:
    """The usual one needs no twist, which costs a product for each entry.

    The other can still win: by fewer reductions than "gs" sums need, or by derived twiddles.
    """
    choices, inverse = request.choices, is_inverse(request.contract)
    if choices.butterfly:
        return [choices.butterfly]
    usual, other = ("gs", "ct") if inverse else ("ct", "gs")
    tabled = all(each.twiddles in (None, "full") for each in choices.passes)
    if choices.barrett is not None:  # the layers that were listed mean one graph
        return [usual if tabled else DERIVED_BUTTERFLY[Arrays(request).result.before.order]]
    if not inverse and tabled and not request.platform.compact:
        return [usual]
    return [usual, other]


def _best_plan(request: RingRequest, finalists: list[Plan]) -> Plan:
    """Guesses pick the finalists; allocating their registers picks the winner."""
    if len(finalists) == 1:
        return finalists[0]
    allocated: dict[CostedPass, float] = {}  # finalists share many passes
    best, best_cost = None, math.inf
    obstacles = []
    for plan in finalists:
        try:
            cost = _cost_up_to(request, plan, best_cost, allocated)
        except (OutOfRegisters, Unsuitable) as obstacle:
            obstacles.append(obstacle)
            continue
        if cost < best_cost:
            best, best_cost = plan, cost
    if best is None:
        raise obstacles[0]
    return best


def _cost_up_to(
    request: RingRequest, plan: Plan, limit: float, allocated: dict[CostedPass, float]
) -> float:
    """The plan's cost after allocation; or a lower bound on it, once that reaches `limit`."""
    least = {each: _LEAST_PART_OF_GUESS * each.cost for each in plan.passes}
    cost = sum(allocated.get(each, least[each]) for each in plan.passes)
    for each in sorted(plan.passes, key=lambda each: -each.cost):
        if cost >= limit:
            break
        if each not in allocated:
            allocated[each] = _allocated_cost(request, each)
            cost += allocated[each] - least[each]
    return cost


def _loops(request: RingRequest, costed: CostedPass, unroll: int | None) -> Loops:
    platform, sweep = request.platform, costed.planned.sweep
    rate, shuffled = (
        platform.cycles_per_byte,
        bool(request.hardening and request.hardening.shuffle > 1),
    )
    return choose_loops(sweep, platform.machine, rate, unroll, costed.twiddles, shuffled)


def _allocated_cost(request: RingRequest, costed: CostedPass) -> float:
    """Allocate it with little unrolling, which is quick, and estimate what more will change."""
    rate, sweep = request.platform.cycles_per_byte, costed.planned.sweep
    chosen = _loops(request, costed, costed.choices.unroll)
    groups = max(LIMITS.trial_ops // len(sweep.codelets[0].ops), 1)
    rolled = _loops(request, costed, groups) if chosen.unroll > groups else chosen
    alone = write_function(replace(request, hardening=None), tuple(sweep.addresses), [("", rolled)])
    return alone.cost.weighed(rate) + chosen.overhead.weighed(rate) - rolled.overhead.weighed(rate)


def _heading(planned: PlannedPass, loops: Loops) -> str:
    parts = [f"layers {planned.span}", planned.recipe.arithmetic.description]
    if layers := planned.unreduced_layers:
        parts.append(f"unreduced in {'layer 0' if layers == 1 else f'layers 0-{layers - 1}'}")
    if loops.twiddles != "full":
        parts.append(f"{loops.twiddles} twiddles")
    if planned.recipe.scales:
        parts.append("applies the scale")
    if planned.before.layout != planned.after.layout:
        parts.append("stores in another layout")
    return "; ".join([*parts, f"outputs in {planned.after.hull}"])


def _method(problem: Problem, passes: list[PlannedPass], sweeps: Sequence[PlannedPass] = ()) -> str:
    butterfly = {"ct": "Cooley-Tukey", "gs": "Gentleman-Sande"}[problem.graph.butterfly]
    twist = " with a twist" if problem.graph.twist is not None else ""
    layers = ", ".join(planned.span for planned in passes)
    methods = " and ".join(dict.fromkeys(p.recipe.arithmetic.method for p in passes))
    reductions = sum(planned.reductions for planned in (*passes, *sweeps))
    return (
        f"{butterfly}{twist}; layers {layers}; {methods} products; "
        f"{reductions or 'no'} other reductions"
    )

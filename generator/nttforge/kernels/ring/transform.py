"""Ntt and InverseNtt: graph, plan, loops, registers."""

import math
from dataclasses import dataclass, replace

from nttcheck.spec.contract import Condition, Kernel
from nttforge import dsl
from nttforge.backend.allocate.state import OutOfRegisters
from nttforge.backend.routine import Routine
from nttforge.idioms.interface import Unsuitable
from nttforge.idioms.limits import LIMITS
from nttforge.ir.nodes import CORE
from nttforge.kernels.contracts import OTHER_ORDER, Contracts
from nttforge.kernels.kind import RingRequest
from nttforge.kernels.ring.arrays import Array, Arrays
from nttforge.kernels.ring.function import bounds, write_function
from nttforge.kernels.ring.kind import RingKind
from nttforge.kernels.ring.reverse import reversal_loops
from nttforge.lower.loops import Loops, choose_loops
from nttforge.plan.choices import Choices, PassChoices
from nttforge.plan.graph import transform_graph
from nttforge.plan.passes import PlannedPass
from nttforge.plan.problem import Problem
from nttforge.plan.search import CostedPass, Plan, best_plans

# Allocation seldom makes a pass cheaper than this part of its guess, so it serves as a lower bound.
_LEAST_PART_OF_GUESS = 0.99


@dataclass(frozen=True, kw_only=True)
class PlannedRoutine(Routine):
    """The routine of a transform, with the plan behind it."""

    problem: Problem
    passes: tuple[tuple[PlannedPass, Loops], ...]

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
        )
        return Choices(passes=passes, butterfly=self.problem.graph.butterfly)


class Forward(RingKind[dsl.Ntt]):
    written, computes = dsl.Ntt, "ntt"

    def contract(self, written: dsl.Ntt, defaults: Contracts) -> Kernel:
        declared = defaults.declare(written, self.computes)
        return defaults.in_place(declared, *defaults.forward(written))

    def routine(self, request: RingRequest) -> Routine:
        return _routine(request, inverse=False)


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
        return _routine(request, inverse=True)


def _routine(request: RingRequest, inverse: bool) -> PlannedRoutine:
    """Raises Overflow, Unsuitable or OutOfRegisters if the choices cannot be obeyed."""
    _check_merges(request)
    arrays = Arrays(request)
    a = arrays.result
    butterflies = _butterflies(request, inverse)
    problems = [_problem(request, a, inverse, butterfly) for butterfly in butterflies]
    plan = _best_plan(request, best_plans(problems, request.choices.passes))
    passes = [(each.planned, _loops(request, each, each.choices.unroll)) for each in plan.passes]
    sweeps = [(_heading(planned, loops), loops) for planned, loops in passes]
    if a.before.order == a.after.order:
        sweeps += [("bit reversal", loops) for loops in reversal_loops(request, arrays, None)]
    return PlannedRoutine(
        contract=request.contract,
        compiled=write_function(request, arrays.pointers, sweeps),
        summary=f"{'inverse' if inverse else 'forward'} NTT mod {request.ring.q}, in place",
        method=_method(plan.problem, passes),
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


def _butterflies(request: RingRequest, inverse: bool) -> list[str]:
    """The usual one needs no twist, which costs a product for each entry.

    The other can still win: by fewer reductions than "gs" sums need, or by derived twiddles.
    """
    choices = request.choices
    if choices.butterfly:
        return [choices.butterfly]
    usual, other = ("gs", "ct") if inverse else ("ct", "gs")
    if choices.barrett is not None:
        return [usual]  # the layers that were listed mean one graph
    tabled = all(each.twiddles in (None, "full") for each in choices.passes)
    if not inverse and tabled and not request.platform.compact:
        return [usual]
    return [usual, other]


def _problem(request: RingRequest, a: Array, inverse: bool, butterfly: str) -> Problem:
    scale = a.after.scale * pow(a.before.scale, -1, request.ring.q)
    graph = transform_graph(request.ring, inverse, butterfly, a.before.order, scale)
    requires, ensures = bounds(a.before), bounds(a.after)
    barrett = request.choices.barrett
    return Problem(graph, request.platform, a.entry_bytes, requires, ensures, barrett)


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
    return choose_loops(sweep, platform.machine, platform.cycles_per_byte, unroll, costed.twiddles)


def _allocated_cost(request: RingRequest, costed: CostedPass) -> float:
    """Allocate it with little unrolling, which is quick, and estimate what more will change."""
    rate, sweep = request.platform.cycles_per_byte, costed.planned.sweep
    chosen = _loops(request, costed, costed.choices.unroll)
    groups = max(LIMITS.trial_ops // len(sweep.codelets[0].ops), 1)
    rolled = _loops(request, costed, groups) if chosen.unroll > groups else chosen
    alone = write_function(replace(request, hardening=None), tuple(sweep.addresses), [("", rolled)])
    return alone.cost.weighed(rate) + chosen.overhead.weighed(rate) - rolled.overhead.weighed(rate)


def _layers(planned: PlannedPass) -> str:
    first, last = planned.before.layer, planned.after.layer - 1
    return str(first) if first == last else f"{first}-{last}"


def _heading(planned: PlannedPass, loops: Loops) -> str:
    parts = [f"layers {_layers(planned)}", planned.recipe.arithmetic.description]
    if loops.twiddles != "full":
        parts.append(f"{loops.twiddles} twiddles")
    if planned.recipe.scales:
        parts.append("applies the scale")
    if planned.before.layout != planned.after.layout:
        parts.append("stores in another layout")
    return "; ".join([*parts, f"outputs in {planned.after.hull}"])


def _method(problem: Problem, passes: list[tuple[PlannedPass, Loops]]) -> str:
    butterfly = {"ct": "Cooley-Tukey", "gs": "Gentleman-Sande"}[problem.graph.butterfly]
    twist = " with a twist" if problem.graph.twist is not None else ""
    layers = ", ".join(_layers(planned) for planned, _ in passes)
    methods = " and ".join(dict.fromkeys(p.recipe.arithmetic.method for p, _ in passes))
    reductions = sum(planned.reductions for planned, _ in passes)
    return (
        f"{butterfly}{twist}; layers {layers}; {methods} products; "
        f"{reductions or 'no'} other reductions"
    )

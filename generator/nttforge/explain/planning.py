"""A transform's graph and its plan, as text."""

from collections.abc import Iterator, Sequence

import numpy as np

from nttforge.backend.routine import Routine
from nttforge.kernels.ring.planned import PlannedRoutine
from nttforge.numbers.bits import Numbers
from nttforge.numbers.roots import roots_of
from nttforge.plan.graph import Graph
from nttforge.plan.passes import PlannedClass, PlannedPass

_BUTTERFLIES = {"ct": "(a + wb, a - wb)", "gs": "(a + b, w(a - b))"}
_SHOWN = 8


def planning_lines(shown: str, routine: Routine) -> list[str]:
    """`shown` is "graph" or "plan"."""
    if not isinstance(routine, PlannedRoutine):
        return [f"Only a transform has a {shown}."]
    if shown == "graph":
        return list(_graph(routine.problem.graph))
    plans = (_plan(number, planned) for number, (planned, _) in enumerate(routine.passes, start=1))
    return [line for plan in plans for line in plan]


def _some(items: Sequence[object]) -> str:
    more = f", ... ({len(items)} in all)" if len(items) > _SHOWN else ""
    return ", ".join(map(str, items[:_SHOWN])) + more


def _graph(graph: Graph) -> Iterator[str]:
    exponents = roots_of(graph.ring).exponent_of
    index = np.arange(graph.ring.n)
    yield f"A butterfly takes (a, b) to {_BUTTERFLIES[graph.butterfly]}; psi = {graph.ring.psi}."
    yield from _twist(graph.twist if graph.butterfly == "gs" else None)
    for layer, (bit, twiddles) in enumerate(zip(graph.bits, graph.twiddles, strict=True)):
        distinct = dict.fromkeys(twiddles[index >> bit & 1 == 0].tolist())
        powers = _some([f"psi^{exponents[w]}" for w in distinct])
        yield f"layer {layer}: a[i] with a[i + {1 << bit}]; w = {powers}"
    yield from _twist(graph.twist if graph.butterfly == "ct" else None)
    if graph.scale != 1:
        yield f"scale: every entry times {graph.scale}, in whichever pass suits"


def _twist(factors: Numbers | None) -> Iterator[str]:
    if factors is not None:
        yield f"twist: the entries times {_some(factors.tolist())}"


def _plan(number: int, planned: PlannedPass) -> Iterator[str]:
    recipe, before = planned.recipe, planned.before
    layers = _some(range(before.layer, planned.after.layer))
    yield f"pass {number}: layers {layers}; {recipe.arithmetic.description}"
    if recipe.scales:
        yield f"  applies the scale {before.scale}"
    if recipe.layout != before.layout:
        yield f"  stores index bits 0, 1, ... at address bits {', '.join(map(str, recipe.layout))}"
    if recipe.lookahead:
        yield f"  leaves room for {recipe.lookahead} more of the layers"
    for each in planned.classes:
        yield f"  groups at i = {_some(sorted(each.groups.bases.tolist()))}"
        for index, loaded in sorted(each.groups.inputs.items()):
            reduced = _reductions(planned, each, index)
            yield f"    a[i + {index}]: {loaded} to {each.results[index]}{reduced}"


def _reductions(planned: PlannedPass, planned_class: PlannedClass, index: int) -> str:
    when = [
        "on loading" if layer < planned.before.layer else f"after layer {layer}"
        for layer, first_lane in planned_class.reductions
        if index in first_lane | planned.lanes
    ]
    return f", reduced {' and '.join(when)}" if when else ""

"""Why a schedule's choices leave no recipe at all for a pass."""

from nttforge.idioms.interface import Unsuitable
from nttforge.plan.choices import PassChoices
from nttforge.plan.dual.passes import why_not_dual
from nttforge.plan.problem import ArrayState, Problem
from nttforge.plan.recipes import allowed_idioms


def why_no_recipe(problem: Problem, before: ArrayState, choices: PassChoices) -> Unsuitable:
    idioms = allowed_idioms(problem, choices)
    if not idioms:
        return Unsuitable("no idiom fits these choices")  # `resolve` says which of them is at fault
    if all(idiom.capabilities.parity for idiom in idioms) and (why := why_not_dual(problem.graph)):
        return Unsuitable(why)
    last = before.layer + (choices.layers or 1) - 1
    layers = f"layer {last}" if last == before.layer else f"layers {before.layer}-{last}"
    return Unsuitable(f"in {layers}, butterflies pair the entries that would share a register")

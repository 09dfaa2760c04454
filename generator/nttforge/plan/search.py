"""Finds the best sequences of passes: first their outlines, then the details of the best few."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from nttforge.idioms.fit import Overflow
from nttforge.idioms.interface import Unsuitable
from nttforge.idioms.limits import LIMITS
from nttforge.lower.estimate import guess_cost
from nttforge.lower.twiddles import NOT_GEOMETRIC, is_derivable
from nttforge.plan.choices import PassChoices
from nttforge.plan.dual.passes import plan_dual_pass
from nttforge.plan.obstacles import why_no_recipe
from nttforge.plan.passes import PlannedPass, plan_pass
from nttforge.plan.problem import ArrayState, Problem, Recipe
from nttforge.plan.recipes import favours_speed, outline_recipes, twiddle_modes, variations


class CostedPass(NamedTuple):
    planned: PlannedPass
    choices: PassChoices
    twiddles: str
    cost: float  # guessed


class Plan(NamedTuple):
    problem: Problem
    cost: float = 0
    passes: tuple[CostedPass, ...] = ()

    def then(self, costed: CostedPass) -> "Plan":
        return Plan(self.problem, self.cost + costed.cost, (*self.passes, costed))


def _cheapest(plans: Iterable[Plan]) -> list[Plan]:
    """The best few, of which no two merge the same layers with the same packing."""
    best: dict[object, Plan] = {}
    for plan in sorted(plans, key=lambda plan: plan.cost):
        recipes = (costed.planned.recipe for costed in plan.passes)
        best.setdefault(tuple((r.layers, r.arithmetic.lanes, r.layout) for r in recipes), plan)
    return list(best.values())[: LIMITS.outlines]


def _outruns_scalars(planned: PlannedPass) -> bool:
    """On one or two layers, a scalar idiom is never faster than a packed one that works.

    But one that loads lanes leads by so little that reductions, or signed results, can undo it.
    """
    idiom = planned.recipe.arithmetic
    if idiom.capabilities.loads_lanes and (planned.reductions or planned.after.hull.low < 0):
        return False
    return idiom.lanes > 1 and planned.recipe.layers <= 2


class PlanSearch:
    """`choices` has one entry for each pass; or just one, without layers, for all of them."""

    def __init__(self, problem: Problem, choices: Sequence[PassChoices]) -> None:
        self.problem, self.choices = problem, choices
        self.start = ArrayState.at_start(problem)
        self.tried: dict[tuple[object, Recipe], CostedPass | None] = {}
        self.obstacle: Overflow | Unsuitable = Unsuitable("no idiom fits these choices")
        self.obstacle_rank: tuple[int, bool] | None = None

    def outlines(self, thorough: bool) -> list[Plan]:
        """Merges, idioms and layouts, by dynamic programming over the layers.

        Each pass is planned only after the best of its predecessors, so the ranges of an outline's
        passes need not fit together until it is refined.
        """
        layers = len(self.problem.graph.bits)
        # By layer, the plans that end there, with those that leave a like array together.
        reached: list[dict[object, list[Plan]]] = [{} for _ in range(layers + 1)]
        reached[0][None] = [Plan(self.problem)]
        for layer in range(layers):
            for arrivals in reached[layer].values():
                plans = _cheapest(arrivals)
                for costed in self.next_passes(plans[0], thorough):
                    after, idiom = costed.planned.after, costed.planned.recipe.arithmetic
                    key = after.layout, after.scale, idiom.stores
                    longer = [plan.then(costed) for plan in plans]
                    reached[after.layer].setdefault(key, []).extend(longer)
        return _cheapest(plan for plans in reached[layers].values() for plan in plans)

    def next_passes(self, plan: Plan, thorough: bool) -> Iterator[CostedPass]:
        before = self.state_after(plan)
        choices = self.choices[len(plan.passes)] if self.choices[0].layers else self.choices[0]
        prunes = favours_speed(self.problem) and not thorough
        done_packed: set[object] = set()
        recipes = list(outline_recipes(self.problem, before, choices, thorough))
        if thorough and not recipes:
            self.note(why_no_recipe(self.problem, before, choices), before)
        for recipe in recipes:
            work = recipe.layers, recipe.layout, recipe.scales
            packed = recipe.arithmetic.lanes > 1
            if prunes and not packed and work in done_packed:
                continue
            if costed := self.attempt(before, recipe, choices):
                if _outruns_scalars(costed.planned):
                    done_packed.add(work)
                yield costed

    def refined(self, outline: Plan, look_ahead: bool) -> Plan | None:
        """The best plan with the outline's merges, idioms and layouts."""
        plans = [Plan(self.problem)]
        for number, outlined in enumerate(outline.passes, start=1):
            next_layers = 0
            if look_ahead and number < len(outline.passes):
                next_layers = outline.passes[number].planned.recipe.layers
            plans = self.extended(plans, outlined, next_layers)
        return plans[0] if plans else None

    def extended(self, plans: list[Plan], outlined: CostedPass, next_layers: int) -> list[Plan]:
        """Looking ahead costs here and pays in the next pass, so each distance keeps its best."""
        best: dict[int, Plan] = {}
        for plan in plans:
            for recipe in variations(self.problem, outlined.planned.recipe, next_layers):
                if costed := self.attempt(self.state_after(plan), recipe, outlined.choices):
                    longer, rival = plan.then(costed), best.get(recipe.lookahead)
                    if rival is None or longer.cost < rival.cost:
                        best[recipe.lookahead] = longer
        return sorted(best.values(), key=lambda plan: plan.cost)

    def state_after(self, plan: Plan) -> ArrayState:
        return plan.passes[-1].planned.after if plan.passes else self.start

    def attempt(
        self, before: ArrayState, recipe: Recipe, choices: PassChoices
    ) -> CostedPass | None:
        key = before.key, recipe
        if key not in self.tried:
            plan = plan_dual_pass if recipe.arithmetic.capabilities.parity else plan_pass
            try:
                self.tried[key] = self.costed(plan(self.problem, before, recipe), choices)
            except (Overflow, Unsuitable) as obstacle:
                self.tried[key] = None
                self.note(obstacle, before)
        return self.tried[key]

    def note(self, obstacle: Overflow | Unsuitable, before: ArrayState) -> None:
        """Keep the one to report: from the latest layer, and there an overflow if there is one."""
        rank = (obstacle.layer, True) if isinstance(obstacle, Overflow) else (before.layer, False)
        if self.obstacle_rank is None or rank > self.obstacle_rank:
            self.obstacle, self.obstacle_rank = obstacle, rank

    def costed(self, planned: PlannedPass, choices: PassChoices) -> CostedPass:
        """With the cheapest source of twiddles."""
        platform = self.problem.platform
        options = [
            CostedPass(planned, choices, mode, guess_cost(planned.sweep, platform, mode))
            for mode in twiddle_modes(self.problem, choices)
            if mode == "full" or is_derivable(planned.sweep, required=bool(choices.twiddles))
        ]
        if not options:
            raise Unsuitable(NOT_GEOMETRIC)
        return min(options, key=lambda option: option.cost)


def best_plans(problems: Sequence[Problem], choices: Sequence[PassChoices]) -> list[Plan]:
    """The most promising first. If none works, raises the first problem's furthest obstacle."""
    searches = {problem: PlanSearch(problem, choices) for problem in problems}
    plans = _finalists(searches, thorough=False) or _finalists(searches, thorough=True)
    if not plans:
        raise searches[problems[0]].obstacle
    return sorted(plans, key=lambda plan: plan.cost)


def _finalists(searches: dict[Problem, PlanSearch], thorough: bool) -> list[Plan]:
    outlines = [plan for search in searches.values() for plan in search.outlines(thorough)]
    outlines.sort(key=lambda plan: plan.cost)
    plans: list[Plan] = []
    for outline in outlines:
        too_dear = outline.cost > LIMITS.outline_slack * outlines[0].cost
        if plans and (too_dear or len(plans) >= LIMITS.plans):
            break
        # The guess can favour looking ahead by less than its own error, so keep both.
        search = searches[outline.problem]
        found = (search.refined(outline, look_ahead) for look_ahead in (True, False))
        plans += dict.fromkeys(filter(None, found))
    return plans

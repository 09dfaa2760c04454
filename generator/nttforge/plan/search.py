"""Finds the best sequences of passes: first their outlines, then the details of the best few."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from nttforge.idioms.fit import Overflow
from nttforge.idioms.interface import Unsuitable
from nttforge.lower.estimate import guess_cost
from nttforge.lower.twiddles import NOT_GEOMETRIC, is_derivable
from nttforge.plan.choices import PassChoices
from nttforge.plan.passes import Memory, PlannedPass, Recipe, Task, plan_pass
from nttforge.plan.recipes import DERIVED_FROM, outline_recipes, variations

_OUTLINES = 5
_FINALISTS = 8
_OUTLINE_SLACK = 1.07


class Stage(NamedTuple):
    planned: PlannedPass
    wish: PassChoices
    twiddles: str
    cost: float  # guessed


class Plan(NamedTuple):
    cost: float
    stages: tuple[Stage, ...]

    def then(self, stage: Stage) -> "Plan":
        return Plan(self.cost + stage.cost, (*self.stages, stage))


def _cheapest(plans: Iterable[Plan]) -> list[Plan]:
    """The best few, of which no two merge the same layers with the same packing."""
    best: dict[object, Plan] = {}
    for plan in sorted(plans, key=lambda plan: plan.cost):
        recipes = (stage.planned.recipe for stage in plan.stages)
        best.setdefault(tuple((r.layers, r.arithmetic.lanes, r.layout) for r in recipes), plan)
    return list(best.values())[:_OUTLINES]


class Search:
    """`wishes` has one entry for each pass; or just one, without layers, for all of them."""

    def __init__(self, task: Task, wishes: Sequence[PassChoices]) -> None:
        self.task, self.wishes = task, wishes
        self.start = Memory.at_start(task)
        self.stages: dict[tuple[object, Recipe], Stage | None] = {}
        self.obstacle: tuple[tuple[int, bool], Overflow | Unsuitable] | None = None

    def outlines(self, thorough: bool) -> list[Plan]:
        """Merges, idioms and layouts. Each pass is planned after the best of its predecessors only,
        so the stages of an outline need not fit together until it is refined."""
        layers = len(self.task.graph.bits)
        reached: list[dict[object, list[Plan]]] = [{} for _ in range(layers + 1)]
        reached[0][None] = [Plan(0, ())]
        for layer in range(layers):
            for arrivals in reached[layer].values():
                plans = _cheapest(arrivals)
                for stage in self.next_stages(plans[0], thorough):
                    after, stores = stage.planned.after, stage.planned.recipe.arithmetic.stores
                    longer = reached[after.layer].setdefault(
                        (after.layout, after.scale, stores), []
                    )
                    longer += [plan.then(stage) for plan in plans]
        return _cheapest(plan for plans in reached[layers].values() for plan in plans)

    def next_stages(self, plan: Plan, thorough: bool) -> Iterator[Stage]:
        before = self.memory_after(plan)
        wish = self.wishes[len(plan.stages) if self.wishes[0].layers else 0]
        packed: set[object] = set()
        for recipe in outline_recipes(self.task, before, wish, thorough):
            # Where a packed idiom works, one coefficient to a register is never faster.
            step = recipe.layers, recipe.layout, recipe.scales
            outdone = step in packed and recipe.arithmetic.lanes == 1
            if outdone and not (thorough or self.task.platform.cycles_per_byte >= DERIVED_FROM):
                continue
            if stage := self.stage(before, recipe, wish):
                packed.update([step] if recipe.arithmetic.lanes > 1 and recipe.layers <= 2 else [])
                yield stage

    def refined(self, outline: Plan, look_ahead: bool) -> Plan | None:
        """The best plan with the outline's passes."""
        plans = [Plan(0, ())]
        following = [stage.planned.recipe.layers * look_ahead for stage in outline.stages[1:]]
        for sketch, next_layers in zip(outline.stages, [*following, 0], strict=True):
            longer: dict[int, Plan] = {}
            for plan in plans:
                for recipe in variations(self.task, sketch.planned.recipe, next_layers):
                    if stage := self.stage(self.memory_after(plan), recipe, sketch.wish):
                        # Looking ahead costs now and pays later, so each distance keeps its best.
                        candidate = plan.then(stage)
                        if candidate.cost < longer.setdefault(recipe.lookahead, candidate).cost:
                            longer[recipe.lookahead] = candidate
            plans = sorted(longer.values(), key=lambda plan: plan.cost)
        return plans[0] if plans else None

    def memory_after(self, plan: Plan) -> Memory:
        return plan.stages[-1].planned.after if plan.stages else self.start

    def stage(self, before: Memory, recipe: Recipe, wish: PassChoices) -> Stage | None:
        if (before.key, recipe) not in self.stages:
            try:
                found = self.with_twiddles(plan_pass(self.task, before, recipe), wish)
            except (Overflow, Unsuitable) as obstacle:
                found = None
                depth = (
                    (obstacle.layer, True)
                    if isinstance(obstacle, Overflow)
                    else (before.layer, False)
                )
                if self.obstacle is None or depth > self.obstacle[0]:
                    self.obstacle = depth, obstacle
            self.stages[before.key, recipe] = found
        return self.stages[before.key, recipe]

    def with_twiddles(self, planned: PlannedPass, wish: PassChoices) -> Stage:
        platform = self.task.platform
        modes = [wish.twiddles or "full"]
        if not wish.twiddles and platform.cycles_per_byte >= DERIVED_FROM:
            modes.append("computed")
        stages = [
            Stage(planned, wish, mode, guess_cost(planned.sweep, platform, mode))
            for mode in modes
            if mode == "full" or is_derivable(planned.sweep)
        ]
        if not stages:
            raise Unsuitable(NOT_GEOMETRIC)
        return min(stages, key=lambda stage: stage.cost)


def best_plans(tasks: Sequence[Task], wishes: Sequence[PassChoices]) -> list[tuple[Task, Plan]]:
    """The most promising first. If none works, raises the first task's furthest obstacle."""
    searches = [Search(task, wishes) for task in tasks]
    for thorough in (False, True):
        outlines = [(search, plan) for search in searches for plan in search.outlines(thorough)]
        outlines.sort(key=lambda pair: pair[1].cost)
        plans: list[tuple[Task, Plan]] = []
        for search, outline in outlines:
            if plans and (
                len(plans) >= _FINALISTS or outline.cost > _OUTLINE_SLACK * outlines[0][1].cost
            ):
                break
            # The guess can favour looking ahead by less than its own error, so keep both.
            found = (search.refined(outline, look_ahead) for look_ahead in (True, False))
            plans += [(search.task, plan) for plan in dict.fromkeys(filter(None, found))]
        if plans:
            return sorted(plans, key=lambda pair: pair[1].cost)
    obstacle = searches[0].obstacle
    raise obstacle[1] if obstacle else Unsuitable("no idiom fits these choices")

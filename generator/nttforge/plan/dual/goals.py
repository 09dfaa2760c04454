"""Where each word must lie to get through the layers to come, and how the transform ends."""

import numpy as np

from nttforge.idioms.packed.dsp_dual import WINDOW, DualBarrett, Rounding
from nttforge.idioms.packed.dual_words import Bias
from nttforge.numbers.interval import UINT16, Interval
from nttforge.numbers.lane_ranges import BOTTOM, TOP, LaneRanges
from nttforge.numbers.residues import centred
from nttforge.plan.problem import Problem

# In multiples of q: how wide a range must be for a reduced value to go through so many layers.
_ROOM_FOR_THREE_LAYERS, _ROOM_FOR_ONE_LAYER = 7.5, 5


def twist_bias(problem: Problem, idiom: DualBarrett) -> Bias | None:
    """What takes the twist's products into the contract; None if they are too wide, or absent."""
    if problem.graph.twist is None:
        return None
    q, final = idiom.q, problem.ensures
    gives = idiom.gives(WINDOW, centred(-problem.graph.twist, q), Rounding.UP, floors=True)
    # The bottom lane must not borrow. The register with the modulus can serve as a bias of (q, -q).
    bottom = gives.lane(BOTTOM).bias_into(final & UINT16, q)
    top = gives.lane(TOP).bias_into(final, q, centre=-q)
    return None if bottom is None or top is None else (bottom, top)


def goals_up_to(problem: Problem, idiom: DualBarrett, first: int, end: int) -> list[LaneRanges]:
    """By word, before each layer from `first`: what needs no bias or reduction until layer `end`.

    A word takes a product in each layer, until one multiplies it. Only then must it be in the
    window, so its goal is the window less those products.
    """
    graph = problem.graph
    words = np.arange(graph.ring.n // 2)
    goal = _at_the_end(problem) if end == len(graph.bits) else WINDOW
    goals = [goal[np.zeros_like(words)]]
    for layer in reversed(range(first, end)):
        is_last, bit = layer + 1 == len(graph.bits), 1 << graph.bits[layer] - 1
        w = centred(-graph.twiddles[layer][::2], idiom.q)
        t = idiom.gives(WINDOW, w, Rounding.UP if is_last else Rounding.NEAREST, floors=is_last)
        takes_t = goals[0][words & ~bit].less(t) & goals[0][words | bit].less(-t)
        goals.insert(0, WINDOW.where((words & bit > 0)[:, np.newaxis], takes_t))
    return goals


def _at_the_end(problem: Problem) -> LaneRanges:
    """Where the last layer's results should lie."""
    if problem.graph.twist is not None:
        return WINDOW
    q, final = problem.site.q, problem.ensures

    def of_lane(window: Interval) -> Interval:
        if (final & window).width >= _ROOM_FOR_THREE_LAYERS * q:
            return final & window
        if final.width >= _ROOM_FOR_ONE_LAYER * q:  # a bias will take it into the contract
            return final.shifted(final.bias_towards(window, q)) & window
        return window  # every result is to be reduced

    return LaneRanges.of(of_lane(WINDOW.lane(BOTTOM)), of_lane(WINDOW.lane(TOP)))

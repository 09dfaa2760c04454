"""Why a schedule's choices leave no recipe at all for a pass."""

from nttforge.idioms.catalogue import idioms_at
from nttforge.idioms.interface import Unsuitable
from nttforge.plan.choices import PassChoices
from nttforge.plan.problem import ArrayState, Problem
from nttforge.plan.recipes import allowed_idioms


def why_no_recipe(problem: Problem, before: ArrayState, choices: PassChoices) -> Unsuitable:
    idioms = allowed_idioms(problem, choices)
    if not idioms:
        return Unsuitable(_why_no_idiom(problem, choices))
    if all(idiom.capabilities.parity for idiom in idioms) and problem.graph.butterfly != "ct":
        return Unsuitable(f'packed {idioms[0].method} products need "ct" butterflies')
    last = before.layer + (choices.layers or 1) - 1
    layers = f"layer {last}" if last == before.layer else f"layers {before.layer}-{last}"
    return Unsuitable(f"in {layers}, butterflies pair the entries that would share a register")


def _why_no_idiom(problem: Problem, choices: PassChoices) -> str:
    site = problem.site
    if choices.packed and all(idiom.lanes == 1 for idiom in idioms_at(site)):
        if site.entries_fill_words:
            return f"a {8 * site.entry_bytes}-bit entry fills a register, so none can be packed"
        if not site.aligned:
            return "packed entries are loaded as words, so the arrays must be aligned to 4 bytes"
        return "q is too large for packed entries: a 16-bit lane has no room for their sums"
    if choices.twiddles and allowed_idioms(problem, choices._replace(twiddles=None)):
        return f'no idiom that fits the other choices can work with "{choices.twiddles}" twiddles'
    packing = {True: "packed ", False: "unpacked ", None: ""}[choices.packed]
    return f"there is no {packing}{choices.multiply or 'scalar'} idiom for these entries"

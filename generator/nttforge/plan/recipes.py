"""The recipes worth trying for the next pass, within what the schedule has fixed."""

from collections.abc import Iterator
from itertools import product

from nttforge.idioms.catalogue import arithmetics
from nttforge.idioms.interface import Arithmetic
from nttforge.idioms.vector.transpose import lane_places
from nttforge.plan.choices import PassChoices
from nttforge.plan.passes import Layout, Memory, Recipe, Task

_SCALARS_TRIED = 3
DERIVED_FROM = 0.5  # cycles per byte
_UNIFORM_FROM, _ONLY_UNIFORM_FROM = 0.5, 10  # cycles per byte


def allowed_idioms(task: Task, wish: PassChoices) -> list[Arithmetic]:
    platform = task.platform
    every = arithmetics(platform.machine, task.graph.ring.q, task.entry_bytes, platform.align >= 4)
    found = [
        idiom
        for idiom in every
        if wish.multiply in (None, idiom.family)
        if wish.packed in (None, idiom.lanes > 1)
        if idiom.derivable or wish.twiddles in (None, "full")
    ]
    if wish.twiddles == "full" or (not wish.twiddles and platform.cycles_per_byte < DERIVED_FROM):
        # A twin that only adds room for derived twiddles has nothing to offer.
        first = {(idiom.description, idiom.stores): idiom for idiom in found[::-1]}
        return [idiom for idiom in found if idiom in first.values() or not idiom.derivable]
    if wish.twiddles in ("shared", "half"):
        # Each family encodes the powers in its own way, and there is to be one table.
        return [idiom for idiom in found if idiom.family == found[0].family]
    return found


def outline_recipes(
    task: Task, before: Memory, wish: PassChoices, thorough: bool
) -> Iterator[Recipe]:
    """Merges, idioms and layouts, packed idioms first. Slow ones are left out unless `thorough`."""
    graph = task.graph
    left = len(graph.bits) - before.layer
    idioms = allowed_idioms(task, wish)
    for_speed = task.platform.cycles_per_byte < DERIVED_FROM
    if not thorough and for_speed and idioms and idioms[0].transposes:
        idioms = [idiom for idiom in idioms if idiom.transposes]
    elif not thorough:
        scalars = [idiom for idiom in idioms if idiom.lanes == 1]
        idioms = [idiom for idiom in idioms if idiom not in scalars[_SCALARS_TRIED:]]
    uniform = task.platform.cycles_per_byte >= _ONLY_UNIFORM_FROM
    for layers, idiom in product([wish.layers] if wish.layers else _merges(task, left), idioms):
        if idiom.pairs and (layers == 1 or task.barrett is not None):
            continue
        if idiom.needs_parity and graph.butterfly != "ct":
            continue
        for layout, lane_bits in _arrangements(task, before, layers, idiom, idioms):
            for scales in _scale_choices(task, before, left - layers):
                lookahead = min(left - layers, 2) if task.barrett is None else 0
                yield Recipe(layers, idiom, lane_bits, layout, lookahead, scales, uniform)


def variations(task: Task, recipe: Recipe, next_layers: int) -> Iterator[Recipe]:
    """The recipe, with each way to leave room for the next pass and to share templates."""
    lookaheads = range(1) if task.barrett is not None else range(min(next_layers, 3) + 1)
    undecided = _UNIFORM_FROM <= task.platform.cycles_per_byte < _ONLY_UNIFORM_FROM
    for lookahead, uniform in product(lookaheads, [False, True] if undecided else [recipe.uniform]):
        yield recipe._replace(lookahead=lookahead, uniform=uniform)


def _merges(task: Task, left: int) -> list[int]:
    """Two layers suit every core. Three spill on a small one, so they only even out a count."""
    platform, first = task.platform, left == len(task.graph.bits)
    roomy = len(platform.machine.banks["core"].work) > 8
    single = platform.cycles_per_byte >= _UNIFORM_FROM or task.barrett is not None or left == 1
    merges = [1] * single + [2] + [3] * (roomy or first or left % 2 == 1)
    return [layers for layers in merges if layers <= left]


def _scale_choices(task: Task, before: Memory, layers_after: int) -> list[bool]:
    """A scale costs a product of one value in each group, or nothing if that was to be reduced."""
    if before.scale == 1:
        return [False]
    if layers_after == 0 or task.graph.butterfly == "ct":
        return [True]
    return [False, True] if layers_after <= 3 else [False]


def _arrangements(
    task: Task, before: Memory, layers: int, idiom: Arithmetic, idioms: list[Arithmetic]
) -> Iterator[tuple[Layout, tuple[int, ...]]]:
    """The layout to store in, and the index bits that tell the lanes apart."""
    bits, end = task.graph.bits, before.layer + layers
    layouts = [task.identity if end == len(bits) else before.layout]
    # Lanes share their twiddles only while a layer has yet to pair them. If the first layer does,
    # a bit of the last pass takes over the place inside the word until then.
    paired_first = before.layer == 0 and bits[0] == 0 and task.graph.butterfly == "ct"
    if paired_first and end + 2 < len(bits) and idioms[0].lanes == 2:
        gathers = any(other.gathers for other in idioms)
        layouts += [_swapped(task.identity, bits[-1 if gathers else -2])]
    for layout in layouts:
        if idiom.lanes == 1:
            yield layout, ()
            continue
        if idiom.transposes:
            taken = [layout[bit] for bit in bits[before.layer : end]]
            places = lane_places(idiom.lanes, taken, len(layout))
            if places and layout == before.layout:
                yield layout, tuple(map(layout.index, places))
            continue
        count = idiom.lanes.bit_length() - 1
        stored, loaded = (
            tuple(map(order.index, range(count))) for order in (layout, before.layout)
        )
        if not set(stored) & set(bits[before.layer : end]) and (idiom.gathers or stored == loaded):
            yield layout, stored


def _swapped(identity: Layout, bit: int) -> Layout:
    return tuple({0: bit, bit: 0}.get(place, place) for place in identity)

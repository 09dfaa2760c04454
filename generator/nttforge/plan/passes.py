"""Plans one pass: sorts its groups into cases, and writes each case's template."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nttforge.backend.order.pressure import in_order_of, peak_pressure
from nttforge.backend.platform import Platform
from nttforge.idioms.fit import Overflow
from nttforge.idioms.interface import Arithmetic, Unsuitable
from nttforge.idioms.scope import DATA, Scope, Slot
from nttforge.ir.builder import Builder
from nttforge.lower.sweep import Sweep, Template, Twiddles
from nttforge.numbers.bits import Numbers, move_bits, spread
from nttforge.numbers.interval import Interval
from nttforge.plan.graph import Graph
from nttforge.plan.network import Case, Content, Network, Shape

Layout = tuple[int, ...]  # where each index bit lies in memory
_MOST_CASES = 8
_POINTERS_AND_CONSTANTS = 4


@dataclass(frozen=True, eq=False)
class Task:
    """A transform to plan."""

    graph: Graph
    platform: Platform
    entry_bytes: int
    requires: Interval
    ensures: Interval
    barrett: frozenset[int] | None = None

    @cached_property
    def arrays(self) -> tuple[Twiddles, ...]:
        twist = (
            np.ones(self.graph.ring.n, np.int64) if self.graph.twist is None else self.graph.twist
        )
        return tuple(map(Twiddles, (*self.graph.twiddles, twist)))

    @cached_property
    def identity(self) -> Layout:
        return tuple(range(self.graph.ring.n.bit_length() - 1))


class Recipe(NamedTuple):
    """The choices that decide a pass's templates."""

    layers: int
    arithmetic: Arithmetic
    lane_bits: tuple[int, ...]
    layout: Layout  # in which it stores
    lookahead: int = 0  # later layers to leave room for
    scales: bool = False
    uniform: bool = False  # one template for all groups


@dataclass(frozen=True, eq=False)
class Memory:
    """What the array holds between two passes."""

    layer: int
    layout: Layout
    scale: int  # still to be applied
    contents: tuple[Content, ...]
    content_at: Numbers  # by index
    history: tuple[int, ...]  # the largest magnitude at the input, and after each layer so far

    @staticmethod
    def at_start(task: Task) -> "Memory":
        everywhere = np.zeros(task.graph.ring.n, dtype=np.int64)
        contents, history = ((task.requires, ""),), (task.requires.magnitude,)
        return Memory(0, task.identity, task.graph.scale, contents, everywhere, history)

    @cached_property
    def key(self) -> tuple[object, ...]:
        return self.layer, self.layout, self.scale, self.contents, self.content_at.tobytes()

    @property
    def hull(self) -> Interval:
        ranges = [bound for bound, _ in self.contents]
        return Interval(min(r.low for r in ranges), max(r.high for r in ranges))


@dataclass(frozen=True, eq=False)
class PlannedPass:
    recipe: Recipe
    before: Memory
    after: Memory
    sweep: Sweep
    cases: list[tuple[Network, Numbers]]  # each with the indices of its groups

    @property
    def reductions(self) -> int:
        """How many coefficients are reduced."""
        counts = (len(network.fitter.reductions) * len(bases) for network, bases in self.cases)
        return sum(counts) * self.recipe.arithmetic.lanes


def plan_pass(task: Task, before: Memory, recipe: Recipe) -> PlannedPass:
    """Raises Overflow or Unsuitable if the recipe cannot work."""
    graph, n = task.graph, task.graph.ring.n
    if not all(recipe.arithmetic.reads(form) for _, form in before.contents):
        raise Unsuitable("it cannot read what the pass before it stores")
    shape = _shape(task, before, recipe)
    inside = sum(shape.bits) | max(shape.lanes) | max(shape.copies)
    free = tuple(sorted(before.layout[bit] for bit in task.identity if not inside >> bit & 1))
    index_at = np.argsort(move_bits(np.arange(n), before.layout))
    positions = spread(free)

    cases, templates, shapes = [], list[Template](), dict[object, int]()
    template_at, content_at = np.zeros(n, np.int64), np.zeros(n, np.int64)
    contents: dict[Content, int] = {}
    for case, members in _cases(task, before, recipe, shape, index_at[positions]):
        bases = index_at[positions[members]]
        code = Builder(task.platform.machine, recipe.arithmetic.bank)
        scope = Scope(code, graph.ring.q, task.entry_bytes, task.platform.align >= 4)
        network = Network(scope, recipe.arithmetic, shape, case)
        try:
            network.write()
        except Overflow as overflow:
            overflow.index |= int(bases[0])
            overflow.history = before.history + _peaks([network])
            raise
        cases.append((network, bases))
        template = _template(network)
        number = shapes.setdefault(template.shape, len(shapes))
        if number < len(templates):
            templates[number] = templates[number].widened(template)
        else:
            templates.append(template)
        template_at[positions[members]] = number
        for index, content in network.results.items():
            content_at[bases | index] = contents.setdefault(content, len(contents))

    scale = 1 if recipe.scales else before.scale
    end, history = before.layer + recipe.layers, before.history + _peaks([n for n, _ in cases])
    after = Memory(end, recipe.layout, scale, tuple(contents), content_at, history)
    addresses = {DATA: np.arange(n, dtype=np.int64) * task.entry_bytes}
    sweep = Sweep(
        graph.ring.q, free, addresses, tuple(templates), template_at, index_at, task.arrays
    )
    return PlannedPass(recipe, before, after, sweep, cases)


def _peaks(networks: list[Network]) -> tuple[int, ...]:
    peaks: dict[int, int] = {}
    for (layer, _), bound in (entry for network in networks for entry in network.bounds.items()):
        peaks[layer] = max(peaks.get(layer, 0), bound.magnitude)
    return tuple(peaks[layer] for layer in sorted(peaks))


def _template(network: Network) -> Template:
    """In the order that was walked, unless going by layers needs fewer registers."""
    walked = Template.of(network.scope)
    machine = network.scope.code.machine
    room = len(machine.banks[network.arithmetic.bank].work) - _POINTERS_AND_CONSTANTS
    coefficients = 1 << len(network.shape.bits)
    if coefficients >= room or not network.butterflies:
        return walked  # going by layers keeps every coefficient live
    if (peak := peak_pressure(walked.ops)) <= room:
        return walked
    layered = in_order_of(walked.ops, network.by_layers())
    return Template.of(network.scope, layered) if peak_pressure(layered) < peak else walked


def _shape(task: Task, before: Memory, recipe: Recipe) -> Shape:
    graph, end = task.graph, before.layer + recipe.layers
    bits = graph.bits[before.layer : end]
    moved = [bit for bit in task.identity if before.layout[bit] != recipe.layout[bit]]
    copies = tuple(bit for bit in moved if bit not in (*bits, *recipe.lane_bits))
    indices = spread((*bits, *recipe.lane_bits, *copies))

    def offsets(layout: Layout) -> dict[int, int]:
        places = move_bits(indices, layout) * task.entry_bytes
        return dict(zip(indices.tolist(), places.tolist(), strict=True))

    is_last, twisted = end == len(graph.bits), graph.twist is not None
    return Shape(
        butterfly=graph.butterfly,
        first_layer=before.layer,
        bits=tuple(1 << bit for bit in bits),
        lanes=tuple(spread(recipe.lane_bits).tolist()),
        copies=tuple(spread(copies).tolist()),
        reads=offsets(before.layout),
        writes=offsets(recipe.layout),
        masks=tuple(array.mask for array in task.arrays),
        twists=twisted and (is_last if graph.butterfly == "ct" else before.layer == 0),
        scale=before.scale if recipe.scales else 1,
        final=task.ensures if is_last else None,
        barrett=task.barrett,
        lookahead=recipe.lookahead,
        later_bits=sum(1 << bit for bit in graph.bits[end:]),
        twist_follows=twisted,
    )


def _cases(
    task: Task, before: Memory, recipe: Recipe, shape: Shape, bases: Numbers
) -> list[tuple[Case, Numbers]]:
    """Each case, with its members as places in `bases`."""
    indices, end = list(shape.reads), before.layer + recipe.layers
    slots = [
        Slot(layer, offset)
        for layer in range(before.layer, end)
        for offset in sorted({index & shape.masks[layer] for index in indices})
        if task.barrett is None and task.arrays[layer].values[offset] == 1
    ]
    column = bases[:, np.newaxis]
    flags = [task.arrays[layer].values[bases | offset] == 1 for layer, offset in slots]
    ahead = sum(1 << bit for bit in task.graph.bits[end : end + recipe.lookahead])
    looks = recipe.lookahead > 0 and task.graph.butterfly == "ct"
    flags += [((bases | copy) & ahead == 0) & looks for copy in shape.copies]
    if recipe.uniform:
        flags = [
            flag * 0 + (flag.all() if i < len(slots) else flag.any())
            for i, flag in enumerate(flags)
        ]
    parity = np.zeros_like(bases)
    if recipe.arithmetic.needs_parity:
        parity = np.array([(base & shape.later_bits).bit_count() % 2 for base in bases.tolist()])
    flag_rows = np.column_stack([*flags, parity]).astype(np.int64)
    content_rows = before.content_at[column | np.array(indices)]

    classes = _classes(np.column_stack([flag_rows, content_rows]))
    if recipe.uniform or len(classes) > _MOST_CASES:
        classes = _classes(flag_rows)
    cases = []
    for members in classes:
        row, rows = flag_rows[members[0]].tolist(), content_rows[members]
        contents = {
            index: _hull([before.contents[number] for number in set(numbers)])
            for index, numbers in zip(indices, rows.T.tolist(), strict=True)
        }
        trivial = frozenset(slot for slot, flag in zip(slots, row, strict=False) if flag)
        feeding = frozenset(
            c for c, flag in zip(shape.copies, row[len(slots) :], strict=False) if flag
        )
        cases.append((Case(contents, trivial, feeding, bool(row[-1])), np.array(members)))
    return cases


def _classes(rows: Numbers) -> list[list[int]]:
    classes: dict[bytes, list[int]] = {}
    for number, row in enumerate(rows):
        classes.setdefault(row.tobytes(), []).append(number)
    return list(classes.values())


def _hull(contents: list[Content]) -> Content:
    bound, form = contents[0]
    for other, other_form in contents[1:]:
        if other_form != form:
            raise Unsuitable("groups that share a template hold their lanes differently")
        bound |= other
    return bound, form

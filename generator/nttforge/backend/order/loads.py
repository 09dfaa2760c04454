"""Orders instructions for a core on which a run of loads is pipelined."""

from collections.abc import Collection, Sequence

from nttforge.ir.nodes import CORE, Const, Item, Loop, Node, Op, Remark, reads, writes

_FURTHEST_MOVE = 48
_REUSED_WITHIN = 64  # operations; a constant that recurs this soon is worth its register


def cluster_loads(
    nodes: Sequence[Node], room: int, resident: Collection[Item], live_out: Collection[Item]
) -> list[Node]:
    """Move each load up to the run of loads before it, while at most `room` registers are live.

    Needs SSA form. `resident` values have registers of their own and are not counted. Preserves
    the order of accesses that could touch the same bytes, and of all other operations.
    """
    ordered: list[Node] = []
    live_after: list[int] = []
    for node, live in zip(nodes, _pressure(nodes, resident, live_out), strict=True):
        place = _place(node, ordered, live_after, room) if _is_load(node) else len(ordered)
        if place < len(ordered):
            live = live_after[place - 1] + 1
            live_after[place:] = [count + 1 for count in live_after[place:]]
        ordered.insert(place, node)
        live_after.insert(place, live)
    start = 0
    while start < len(ordered):
        end = next((i for i in range(start, len(ordered)) if not _is_load(ordered[i])), start)
        if end > start:
            _tidy_run(ordered, start, end, room - live_after[end - 1])
        start = end + 1
    return ordered


def _is_load(node: Node) -> bool:
    return isinstance(node, Op) and node.access is not None and not node.access.writes


def _is_store(node: Node) -> bool:
    return isinstance(node, Op) and node.access is not None and node.access.writes


def _may_pass(load: Node, other: Node) -> bool:
    assert isinstance(load, Op)
    assert load.access
    if not isinstance(other, Op):
        return isinstance(other, Remark)
    conflicts = other.access and other.access.conflicts_with(load.access)
    return not conflicts and not any(result in load.operands for result in other.results)


def _place(load: Node, ordered: list[Node], live_after: list[int], room: int) -> int:
    for place in range(len(ordered), max(len(ordered) - _FURTHEST_MOVE, 0), -1):
        before = ordered[place - 1]
        if live_after[place - 1] >= room or not _may_pass(load, before):
            break
        if _is_load(before):
            return place
    return len(ordered)


def _tidy_run(nodes: list[Node], start: int, end: int, spare: int) -> None:
    """Avoid the stalls around a run of loads: between memories, and straight after a store."""
    run = [node for node in nodes[start:end] if isinstance(node, Op)]
    if not all(_may_pass(load, other) for load in run for other in run):
        return
    pointers = list(dict.fromkeys(load.operands[0] for load in run))
    run.sort(key=lambda load: pointers.index(load.operands[0]))
    nodes[start:end] = run
    first = start
    while first > 0 and _is_store(nodes[first - 1]):
        first -= 1
    last = nodes[first - 1] if 0 < first < start else None
    if not isinstance(last, Op) or last.access or not last.results:
        return
    # The last computation goes between the stores and the loads; its own store waits for them.
    stores = nodes[first:start]
    late = [store for store in stores if not set(last.results).isdisjoint(reads(store))]
    early = [store for store in stores if store not in late]
    free = all(_may_pass(load, node) for load in run for node in (*late, last))
    if free and len(late) <= spare:
        nodes[first - 1 : end] = [*early, last, *run, *late]


def _pressure(
    nodes: Sequence[Node], resident: Collection[Item], live_out: Collection[Item]
) -> list[int]:
    """How many registers are in use after each node, or needed to fetch for the next."""
    written = {value for node in nodes for value in writes(node)}
    # What a loop keeps outside the registers is fetched for each use. Outside loops nothing is
    # resident, and constants stay for as long as they recur.
    parked = {item for item in live_out if item not in written}
    keep_constants_for = 0 if resident else _REUSED_WITHIN

    def counts(item: Item) -> bool:
        moved_resident = not isinstance(item, Const) and item.base in resident
        return item.bank == CORE and item not in resident and not moved_resident

    live = {item for item in live_out if counts(item) and item not in parked}
    next_use: dict[Item, int] = {}
    pressure = [0] * len(nodes)
    for index in reversed(range(len(nodes))):
        node = nodes[index]
        pressure[index] += len(live)
        live.difference_update(writes(node))
        for item in filter(counts, reads(node) if not isinstance(node, Loop) else ()):
            if not isinstance(item, Const) and item not in parked:
                live.add(item)
                continue
            again = next_use.get(item, index)
            kept = range(index, again - 1) if again - index <= keep_constants_for else ()
            for at in (*kept, index - 1) if index else kept:
                pressure[at] += 1
            next_use[item] = index
    return pressure

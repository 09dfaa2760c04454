"""Orders instructions for a core on which a run of loads is pipelined."""

from collections.abc import Sequence

from nttforge.backend.order.dependences import Dag, Room
from nttforge.ir.machine import Machine
from nttforge.ir.nodes import Const, Item, Loop, Node, Op, Operand, reads, writes

_FURTHEST_MOVE = 48
_REUSED_WITHIN = 64  # operations; a constant that recurs this soon is worth its register


def cluster_loads(dag: Dag, machine: Machine, room: Room) -> list[Node]:
    """Move each load up to the run of loads before it, as far as there is room."""
    clusters = _Clusters(dag, room.registers)
    for index, live in enumerate(_pressure(dag.nodes, room)):
        clusters.add(index, live)
    clusters.tidy()
    return [dag.nodes[index] for index in clusters.order]


class _Clusters:
    def __init__(self, dag: Dag, registers: int) -> None:
        self.needs, self.registers = dag.needs, registers
        self.ops = {index: node for index, node in enumerate(dag.nodes) if isinstance(node, Op)}
        accesses = [(index, op.access) for index, op in self.ops.items() if op.access]
        self.loads = {index for index, access in accesses if not access.writes}
        self.stores = {index for index, access in accesses if access.writes}
        self.order: list[int] = []
        self.live_after: list[int] = []  # registers, for each position in `order`

    def add(self, index: int, live: int) -> None:
        position = self.behind_a_load(index) if index in self.loads else None
        if position is None or position == len(self.order):
            self.order.append(index)
            self.live_after.append(live)
        else:
            self.order.insert(position, index)
            self.live_after[position:] = [count + 1 for count in self.live_after[position - 1 :]]

    def behind_a_load(self, load: int) -> int | None:
        """The position after the latest load, if this one can get there."""
        end = len(self.order)
        for position in range(end, max(end - _FURTHEST_MOVE, 0), -1):
            before = self.order[position - 1]
            if self.live_after[position - 1] >= self.registers or before in self.needs[load]:
                break
            if before in self.loads:
                return position
        return None

    def tidy(self) -> None:
        """Avoid stalls at each run of loads: between memories, and straight after a store."""
        start = 0
        while start < len(self.order):
            end = start
            while end < len(self.order) and self.order[end] in self.loads:
                end += 1
            if end == len(self.order):
                return
            run = self.order[start:end]
            if run and not self.any_needs(run, run):
                self.order[start:end] = self.by_pointer(run)
                self.part_from_stores(start, end)
            start = end + 1

    def any_needs(self, loads: Sequence[int], others: Sequence[int]) -> bool:
        return not all(self.needs[load].isdisjoint(others) for load in loads)

    def overwrites(self, store: int, earlier: int) -> bool:
        """No kernel writes through two pointers that may be the same, so only one is checked."""
        same_pointer = self.ops[store].operands[0] is self.ops[earlier].operands[0]
        return same_pointer and earlier in self.needs[store]

    def by_pointer(self, run: Sequence[int]) -> list[int]:
        groups: dict[Operand, list[int]] = {}
        for load in run:
            groups.setdefault(self.ops[load].operands[0], []).append(load)
        return [load for group in groups.values() for load in group]

    def part_from_stores(self, start: int, end: int) -> None:
        """Put the last computation between the stores and the loads. Its own stores go last."""
        first = start
        while first > 0 and self.order[first - 1] in self.stores:
            first -= 1
        if first in (0, start):
            return
        last = self.order[first - 1]
        if last not in self.ops or self.ops[last].access or not self.ops[last].results:
            return
        stores, run = self.order[first:start], self.order[start:end]
        late = [store for store in stores if last in self.needs[store]]
        early = [store for store in stores if store not in late]
        spare = self.registers - self.live_after[end - 1]
        if len(late) > spare or self.any_needs(run, [last, *late]):
            return
        if not any(self.overwrites(store, other) for store in early for other in late):
            self.order[first - 1 : end] = [*early, last, *run, *late]


def _pressure(nodes: Sequence[Node], room: Room) -> list[int]:
    """How many registers are in use after each node, or needed to fetch for the next."""
    resident = room.resident
    # What a loop keeps outside the registers is fetched for each use. Outside loops nothing is
    # resident, and constants stay for as long as they recur.
    parked = room.live_out.difference(*map(writes, nodes))
    keep_constants_for = 0 if resident else _REUSED_WITHIN

    def counts(item: Item) -> bool:
        if item.bank != room.bank or item in resident:
            return False
        return isinstance(item, Const) or item.base not in resident

    live = set(filter(counts, room.live_out - parked))
    next_use: dict[Item, int] = {}
    pressure = [0] * len(nodes)
    for index in reversed(range(len(nodes))):
        node = nodes[index]
        pressure[index] += len(live)
        live.difference_update(writes(node))
        if isinstance(node, Loop):
            continue
        for item in filter(counts, reads(node)):
            if not isinstance(item, Const) and item not in parked:
                live.add(item)
                continue
            if index > 0:
                pressure[index - 1] += 1
            again = next_use.get(item, index)
            if again - index <= keep_constants_for:
                for between in range(index, again - 1):
                    pressure[between] += 1
            next_use[item] = index
    return pressure

"""Register allocation: furthest next use within a block, and a searched home across a loop."""

from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice

from nttforge.backend.allocate.home_search import Search, Trial
from nttforge.backend.allocate.homes import (
    Homes,
    Tenant,
    Tiers,
    assign_homes,
    candidate_tiers,
    homes_as_left,
    passing_data,
    rank_tenants,
)
from nttforge.backend.allocate.place import place_op
from nttforge.backend.allocate.recolour import is_cramped, rename, share_out_parking
from nttforge.backend.allocate.state import NEVER, Place, Policy, RegisterFile, family
from nttforge.backend.order.loads import cluster_loads
from nttforge.ir.cost import count_spills, estimate
from nttforge.ir.machine import Line, Machine, Repeat
from nttforge.ir.nodes import (
    CORE,
    Const,
    Function,
    Item,
    Loop,
    Node,
    Op,
    Remark,
    Value,
    read_in_every_turn,
    reads,
    writes,
)


@dataclass(frozen=True)
class Allocated:
    lines: list[Line]  # with the prologue and the epilogue
    registers: frozenset[str]
    workspace_offset: int  # from the stack pointer


def allocate(function: Function, machine: Machine, policy: Policy) -> Allocated:
    """Needs SSA form with resolved addresses. Raises OutOfRegisters if the policy is too tight."""
    state = RegisterFile.empty(machine, policy, function.scratch_bytes)
    for argument, register in zip(function.arguments, machine.arguments, strict=False):
        state.put(argument, register)
    state.written.clear()
    live_out = [] if function.result is None else [function.result]
    _Allocator().block(function.body, state, live_out, resident=())
    if function.result is not None:
        state.settle([(function.result, machine.arguments[0])])
    lines = rename(state.lines, state, set(machine.arguments[: len(live_out)]))
    usable = {r for bank in machine.banks.values() for r in (*bank.work, *bank.park)}
    stack_bytes = state.frame_bytes + function.workspace_bytes
    prologue, epilogue = machine.frame(state.written, usable - policy.banned, stack_bytes)
    return Allocated([*prologue, *lines, *epilogue], frozenset(state.written), state.frame_bytes)


class _Allocator:
    def __init__(self) -> None:
        self.tiers: dict[Loop, Tiers] = {}

    def block(
        self,
        nodes: Sequence[Node],
        state: RegisterFile,
        live_out: Collection[Item],
        resident: Collection[Item],
    ) -> None:
        if "loads" in state.machine.orderings:
            taken = {*state.locked, *state.kept_for}
            room = sum(register not in taken for register in state.pools[CORE].work)
            nodes = cluster_loads(nodes, room, resident, live_out)
        read = [list(dict.fromkeys(reads(node))) for node in nodes]
        uses: dict[Item, deque[int]] = {}
        for index, items in enumerate([*read, list(live_out)]):
            for item in items:
                uses.setdefault(item, deque()).append(index)
        now = 0

        def next_use(item: Item) -> int:
            ahead = uses.get(item)
            return ahead[0] - now + 1 if ahead else NEVER

        state.next_use = next_use
        _hint_backwards(nodes, state)
        for item in [item for item in state.places if item not in uses]:
            state.forget(item)
        for now, node in enumerate(nodes):
            dying = [item for item in read[now] if len(uses[item]) == 1]
            if isinstance(node, Op):
                _make_room_for_run(nodes, now, state)
                place_op(node, state, dying)
            elif isinstance(node, Loop):
                self.loop(node, state, dying)
            else:
                state.lines.append(node)
            for item in read[now]:
                uses[item].popleft()
            for item in (*dying, *writes(node)):
                if not uses.get(item):
                    state.forget(item)

    def loop(self, loop: Loop, state: RegisterFile, dying: Sequence[Item]) -> None:
        invariants = read_in_every_turn(loop)
        bystanders = [
            item
            for item, places in state.places.items()
            if places and isinstance(item, Value) and item not in invariants and item not in dying
            if state.next_use(item) != NEVER
        ]
        pairs: list[tuple[Item, Item]] = [(c.current, c.first) for c in loop.carried]
        pairs += [(item, item) for item in (*invariants, *bystanders)]
        nested = any(isinstance(node, Loop) for node in loop.body)
        tenants = rank_tenants(loop, pairs, state)
        turn = (self.outer_turn if nested else self.inner_turn)(loop, tenants, state)

        outer = dict(pairs)
        saved = state.hints, state.avoided, state.kept_for
        state.locked = set()
        state.settle([(outer[item], place) for item, place in turn.homes])
        state.lines += [*_legend(turn.homes), Repeat(loop.count, turn.state.lines)]
        state.hints, state.avoided, state.kept_for = saved
        state.locked = set()
        for place in list(state.holder):
            state.clear(place)
        last: dict[Item, Item] = {carried.current: carried.next for carried in loop.carried}
        for item, place in turn.homes:
            state.put(last.get(item, item), place)
        state.written |= turn.state.written
        state.frame_bytes = max(state.frame_bytes, turn.state.frame_bytes)

    def inner_turn(self, loop: Loop, tenants: list[Tenant], state: RegisterFile) -> Trial:
        search = Search(lambda homes: self.turn(loop, homes, state, lock=True), tenants, state)
        if loop not in self.tiers or not search.improves(self.tiers[loop]):
            self.tiers[loop] = search.over_tiers()
        return search.refined()

    def outer_turn(self, loop: Loop, tenants: list[Tenant], state: RegisterFile) -> Trial:
        """Keep each value where the inner loops leave it, so that little moves between turns."""
        rows = list(islice(candidate_tiers(tenants, state), len(tenants) + 1))
        first = assign_homes(tenants, rows[-1][-1], state)
        probe = self.run_body(loop, first, state, lock=False)
        last: dict[Item, Item] = {carried.current: carried.next for carried in loop.carried}
        homes: dict[Item, Place] = {}
        for item in (tenant.item for tenant in tenants):
            places = sorted(probe.places.get(last.get(item, item), ()), key=_slots_last)
            if free := [place for place in places if place not in homes.values()]:
                homes[item] = free[0]
        for name, pool in state.pools.items():
            # Settling and the test pass values through work registers.
            crowd = [i for i, place in homes.items() if i.bank == name and place in pool.work]
            for item in crowd[max(len(pool.work) - 2, 0) :]:
                del homes[item]
        for item in (tenant.item for tenant in tenants):
            if item not in homes and isinstance(item, Value):
                homes[item] = probe.free_slot(item.bank, list(homes.values()))
        return self.turn(loop, list(homes.items()), state, lock=False)

    def run_body(self, loop: Loop, homes: Homes, outer: RegisterFile, lock: bool) -> RegisterFile:
        assert loop.test
        state = outer.fork(homes)
        following: dict[Item, Item] = {c.current: c.next for c in loop.carried}
        resident: list[Item] = []
        for item, place in homes:
            state.hints[following.get(item, item)] = state.hints[item] = place
            state.avoided.add(place)
            if lock and item not in following:
                state.locked.add(place)
            elif lock and family(item) is not item and place in state.working:
                state.kept_for[place] = family(item)
            else:
                continue
            if place in state.working:
                resident += [item, family(item)]
        live_out = [item for item, _ in _homes_before_test(loop, homes)]
        # What waits outside the work registers takes none of the room, but for a moment.
        passing = passing_data(loop)
        for item, place in homes if lock else ():
            if place not in state.working and item in following and item not in passing:
                resident += [item, family(item)]
        needed = dict.fromkeys([*live_out, *reads(loop.test)])
        self.block(loop.body, state, needed, resident)
        return state

    def turn(self, loop: Loop, homes: Homes, outer: RegisterFile, lock: bool) -> Trial:
        assert loop.test
        state = self.run_body(loop, homes, outer, lock)
        settled = _homes_before_test(loop, homes)
        left = homes_as_left(loop, homes, state) if lock else homes
        state.settle(settled)
        # The test comes after every move that could change the flags.
        counters = [(item, place) for item, place in settled if item in loop.test.operands]
        for result, (counter, place) in zip(loop.test.results, counters, strict=False):
            state.locked.remove(place)
            state.hints[result] = place
            place_op(loop.test, state, [counter])
            state.settle([(result, place)])
        if not loop.test.results:
            place_op(loop.test, state, [])
        lines = state.lines
        if lock and count_spills(lines):
            kept = {place for _, place in homes}
            lines = share_out_parking(lines, state.fork(homes, state.written), kept)
        return Trial(homes, state, estimate(lines, state.machine).cycles, left)


def _homes_before_test(loop: Loop, homes: Homes) -> Homes:
    assert loop.test
    following: dict[Item, Item] = {
        c.current: c.next for c in loop.carried if c.next not in loop.test.results
    }
    return [(following.get(item, item), place) for item, place in homes]


def _make_room_for_run(nodes: Sequence[Node], now: int, state: RegisterFile) -> None:
    """Spill before a run of stepping loads, as a spill between two would keep them from merging."""
    first = nodes[now]
    assert isinstance(first, Op)
    if not first.access or len(first.results) != 2 or state.policy.budget is not None:
        return
    moved, loaded = first.results
    if moved.base is None or loaded.role in state.pins or not is_cramped(state.machine):
        return
    busy: list[Place] = [state.fetch(reads(first)[0], [])]
    room = sum(r not in busy and state.is_open_to(loaded, r) for r in state.pools[loaded.bank].work)
    for node in nodes[now : now + room]:
        if not isinstance(node, Op) or node.name != first.name:
            break
        busy.append(state.take(loaded, busy))


def _slots_last(place: Place) -> bool:
    return isinstance(place, int)


def _hint_backwards(nodes: Sequence[Node], state: RegisterFile) -> None:
    """A value that is updated in place wants the register that its successor must end up in."""
    for node in reversed(nodes):
        if isinstance(node, Op) and node.results and node.results[0] in state.hints:
            source = node.operands[0] if node.operands else None
            if isinstance(source, Value) and source.bank == node.results[0].bank:
                is_address = node.access is not None and node.results[0].base is None
                if not is_address:
                    state.hints.setdefault(source, state.hints[node.results[0]])


def _legend(homes: Homes) -> list[Remark]:
    def label(item: Item) -> str:
        if isinstance(item, Const) and item.meaning:
            return f"{item.name} {item.meaning.expression}"
        if isinstance(item, Const) and isinstance(item.value, int):
            number = str(item.value) if item.value < 1 << 16 else f"{item.value:#x}"
            return f"{item.name} ({number})" if item.name else number
        return item.name or "kept for later"

    entries = [f"{place} = {label(item)}" for item, place in homes if isinstance(place, str)]
    return [Remark("   ".join(entries[i : i + 3])) for i in range(0, len(entries), 3)]

"""Walks a function's blocks and loops, and allocates each."""

from collections.abc import Collection, Sequence
from functools import partial

from nttforge.backend.allocate.home_search import AllocatedTurn, HomeSearch, HomeTrial
from nttforge.backend.allocate.homes import (
    LoopProfile,
    LoopValue,
    Quota,
    assign_homes,
    candidate_quotas,
    carried_data,
    counted_by_test,
    homes_after_inner_loops,
    homes_as_left,
    successors,
)
from nttforge.backend.allocate.place import forms_for, place_op
from nttforge.backend.allocate.spills import reassign_spills
from nttforge.backend.allocate.state import NEVER, Allocated, Homes, Place, Pools, RegisterFile
from nttforge.backend.allocate.uses import BlockUses, NodeUses
from nttforge.backend.order.dependences import Dag, Ordering, Room, dependences
from nttforge.ir.cost import count_spills, estimate
from nttforge.ir.machine import Instruction, Repeat
from nttforge.ir.nodes import (
    CORE,
    Const,
    Function,
    Item,
    Loop,
    Op,
    Remark,
    Value,
    base_pointer,
    reads,
)


def allocate(function: Function, pools: Pools, ordering: Ordering | None) -> Allocated:
    """Needs SSA form with resolved addresses. `ordering` is applied to each block in each trial."""
    registers = pools.machine.arguments
    state = RegisterFile(pools, list(zip(function.arguments, registers, strict=False)))
    state.written.clear()  # the caller wrote the arguments
    results = [] if function.result is None else [function.result]
    allocator = _Allocator(function, pools, ordering)
    allocator.block(allocator.uses(None, state, results, resident=()), state)
    returned = list(zip(results, registers, strict=False))
    state.settle(returned)
    return state.allocated(register for _, register in returned)


class _Allocator:
    def __init__(self, function: Function, pools: Pools, ordering: Ordering | None) -> None:
        self.function, self.pools, self.ordering = function, pools, ordering
        self.machine = pools.machine
        # A body is allocated many times: in each trial, and twice for each loop around it.
        self.dags: dict[Loop | None, Dag] = {}
        self.blocks: dict[tuple[Loop | None, Room], BlockUses] = {}
        self.profiles: dict[Loop, LoopProfile] = {}
        self.trials: dict[tuple[Loop, Homes], HomeTrial] = {}
        self.quotas: dict[Loop, Quota] = {}

    def uses(
        self,
        loop: Loop | None,
        state: RegisterFile,
        live_out: Collection[Item],
        resident: Collection[Item],
    ) -> BlockUses:
        """The body of a loop, or of the function, in the order that suits the free registers."""
        nodes = loop.body if loop else self.function.body
        room = Room(CORE, 0, live_out=frozenset(live_out))
        if self.ordering:
            taken = {*state.locked, *state.prefers.reserved}
            free = sum(register not in taken for register in self.pools.work[CORE])
            room = room._replace(registers=free, resident=frozenset(resident))
        if (loop, room) not in self.blocks:
            if self.ordering:
                if loop not in self.dags:
                    self.dags[loop] = dependences(nodes, self.machine)
                nodes = tuple(self.ordering(self.dags[loop], self.machine, room))
            self.blocks[loop, room] = BlockUses(nodes, live_out, self.machine)
        return self.blocks[loop, room]

    def block(self, uses: BlockUses, state: RegisterFile) -> None:
        state.next_reader = dict(uses.first_reader)
        # A value that is updated in place wants the register that its successor must end up in.
        hints = state.prefers.hints
        for result, source in uses.updates:
            if result in hints:
                hints.setdefault(source, hints[result])
        for item in [item for item in state.places if item not in uses.first_reader]:
            state.forget(item)
        merges_transfers = self.machine.merges_transfers
        for index, (node, forms, next_reader, dying, unread) in enumerate(uses.nodes):
            state.now = index
            if isinstance(node, Op):
                if merges_transfers and _is_stepping_load(node):
                    _make_room_for_loads(node, uses.nodes, state)
                place_op(node, forms, state, dying)
            elif isinstance(node, Loop):
                self.loop(node, state, dying)
            else:
                assert isinstance(node, Remark)
                state.lines.append(node)
            state.next_reader.update(next_reader)
            for value in unread:
                state.forget(value)

    def loop(self, loop: Loop, state: RegisterFile, dying: Sequence[Item]) -> None:
        outer: dict[Item, Item] = {carried.current: carried.first for carried in loop.carried}
        outer |= {item: item for item in (*loop.invariants, *_live_through(state, dying))}
        if loop not in self.profiles:
            self.profiles[loop] = LoopProfile(loop, self.machine)
        values = self.profiles[loop].ranked(outer)
        if any(isinstance(node, Loop) for node in loop.body):
            homes, code, branch = self.outer_turn(loop, values, state)
        else:
            homes, code, branch = self.inner_turn(loop, values, state)

        state.enter_loop([(outer[item], place) for item, place in homes])
        state.lines += [*_legend(homes), Repeat(loop.turns, code.lines, branch)]
        state.written |= code.written
        state.frame_bytes = max(state.frame_bytes, code.frame_bytes)

        # Afterwards, only the homes hold anything.
        for place in list(state.holder):
            state.clear(place)
        following = successors(loop)
        for item, place in homes:
            state.put(following.get(item, item), place)
        for item in dying:
            state.forget(item)

    def inner_turn(self, loop: Loop, values: list[LoopValue], state: RegisterFile) -> AllocatedTurn:
        search = HomeSearch(partial(self.trial, loop), values, state)
        if loop not in self.quotas or not search.improves(self.quotas[loop]):
            self.quotas[loop] = search.best_quota()
        return search.refined().turn

    def outer_turn(self, loop: Loop, values: list[LoopValue], state: RegisterFile) -> AllocatedTurn:
        """Allocate the body once to see where the inner loops leave each value, and then again."""
        fewest_registers = list(candidate_quotas(values, self.pools))[-1][-1]
        first = assign_homes(values, fewest_registers, state)
        homes = homes_after_inner_loops(loop, values, self.body(loop, first, innermost=False))
        return self.close(loop, homes, self.body(loop, homes, innermost=False))

    def trial(self, loop: Loop, homes: Homes) -> HomeTrial:
        """A turn of an innermost loop, with what it will cost."""
        if (loop, homes) not in self.trials:
            state = self.body(loop, homes, innermost=True)
            as_left = homes_as_left(loop, homes, state)
            turn = self.close(loop, homes, state)
            code, spills = turn.code, count_spills(turn.code.lines)
            if spills and self.machine.reassigns_spills:
                code = reassign_spills(code, self.pools)
            cycles = estimate(code.lines, self.machine).cycles
            self.trials[loop, homes] = HomeTrial(turn, cycles, spills, as_left)
        return self.trials[loop, homes]

    def body(self, loop: Loop, homes: Homes, innermost: bool) -> RegisterFile:
        state = RegisterFile(self.pools, homes)
        following = successors(loop)
        for item, place in homes:
            state.prefers.hints[following.get(item, item)] = state.prefers.hints[item] = place
            state.prefers.homes.add(place)
        resident = _hold_homes(loop, homes, state) if innermost else []
        counted = counted_by_test(loop)
        live_out = [item for item, _ in _homes_before_test(loop, homes)]
        live_out += [item for op in loop.test for item in reads(op) if item not in counted]
        self.block(self.uses(loop, state, live_out, resident), state)
        return state

    def close(self, loop: Loop, homes: Homes, state: RegisterFile) -> AllocatedTurn:
        """End a turn. The test comes after every move that could change the flags."""
        settled = _homes_before_test(loop, homes)
        state.settle(settled)
        for op in loop.test:
            forms = forms_for(op, self.machine)
            if not op.results:
                place_op(op, forms, state, [])
                continue
            (result,) = op.results
            counter, home = next((item, place) for item, place in settled if item in op.operands)
            state.locked.remove(home)
            state.prefers.hints[result] = home
            place_op(op, forms, state, [counter])
            state.settle([(result, home)])
        branch = state.lines.pop()
        assert isinstance(branch, Instruction)
        return AllocatedTurn(homes, state.allocated(place for _, place in homes), branch)


def _live_through(state: RegisterFile, dying: Sequence[Item]) -> list[Item]:
    """The values that are held before a loop and read after it."""
    return [
        item
        for item, places in state.places.items()
        if places and isinstance(item, Value) and item not in dying
        if state.next_use(item) != NEVER
    ]


def _hold_homes(loop: Loop, homes: Homes, state: RegisterFile) -> list[Item]:
    """Keep others out of the homes of invariants, and out of the work registers of pointers.

    Gives the values that need none of the remaining work registers, or need one only for a moment.
    """
    carried, data = successors(loop), carried_data(loop)
    resident: list[Item] = []
    for item, place in homes:
        in_work, base = place in state.pools.all_work, base_pointer(item)
        if item not in carried:
            state.locked.add(place)
            is_resident = in_work
        elif in_work and base is not item:
            state.prefers.reserved[place] = base
            is_resident = True
        else:
            is_resident = not in_work and item not in data
        if is_resident:
            resident += [item, base]
    return resident


def _homes_before_test(loop: Loop, homes: Homes) -> Homes:
    counted = counted_by_test(loop)
    following = {item: last for item, last in successors(loop).items() if last not in counted}
    return [(following.get(item, item), place) for item, place in homes]


def _is_stepping_load(op: Op) -> bool:
    """Its results are the moved pointer and the loaded word."""
    return op.access is not None and len(op.results) == 2


def _make_room_for_loads(first: Op, nodes: Sequence[NodeUses], state: RegisterFile) -> None:
    """Spill before a run of stepping loads, as a spill between two would keep them from merging."""
    pools, loaded = state.pools, first.results[1]
    if pools.budget is not None or loaded.role in pools.pins:
        return
    busy: list[Place] = [state.fetch(reads(first)[0], [])]
    room = sum(r not in busy and state.is_open_to(loaded, r) for r in pools.work[loaded.bank])
    for node, *_ in nodes[state.now : state.now + room]:
        if not isinstance(node, Op) or node.name != first.name:
            break
        busy.append(state.take(loaded, busy))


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

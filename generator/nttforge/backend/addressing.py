"""Moves pointers so that every offset can be encoded, and gives each loop its test."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from nttforge.ir.builder import Builder
from nttforge.ir.machine import Machine
from nttforge.ir.nodes import STACK, Carried, Const, Function, Item, Loop, Node, Op, Value, ops_in

# Costs in tenths of a cycle. A step too far for an immediate also ties up a register, and less so
# if it goes between two windows, since those distances recur.
_NEAR_STEP, _WINDOW_STEP, _FAR_STEP, _MERGED_ACCESS = 10, 14, 19, -6
_ROUTES_KEPT = 6
_POINTER = Value()


class Visit(NamedTuple):
    """Needs the pointer somewhere in [lowest, highest]."""

    lowest: int
    highest: int
    offset: int
    moves_by: int = 0  # how far a loop leaves the pointer from where it found it
    may_step: int = 0  # how far a stepping access would move it
    follows_like: bool = False  # the operation before is the same, on the word before


class Stop(NamedTuple):
    position: int
    stepping: bool


def resolve_addresses(function: Function, machine: Machine) -> Function:
    """Needs offsets from each pointer's start. Preserves the order of all operations."""
    code = Builder(machine)
    _Addressing(machine).body(function.body, code, {}, {})
    return replace(function, body=tuple(code.nodes))


def countdown(turns: Item) -> Carried:
    return Carried(turns, Value("turns left", "counter"), Value("turns left", "counter"))


class _Addressing:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.entries: dict[tuple[Loop, Value], int] = {}

    def body(
        self,
        nodes: Sequence[Node],
        code: Builder,
        at: dict[Value, tuple[Value, int]],
        goals: dict[Value, int],
    ) -> None:
        """Rewrite `nodes`. `at` holds each pointer's latest value and position, and is updated."""
        routes = {}
        for pointer in _pointers(nodes):
            start = at.setdefault(pointer, (pointer, 0))[1]
            visits = self.visits(nodes, pointer)
            routes[pointer] = iter(_route(self.machine, visits, start, goals.get(pointer))[1])
        for node in nodes:
            if isinstance(node, Loop):
                for pointer in _pointers([node]):
                    _move(code, at, pointer, next(routes[pointer]).position)
                self.loop(node, code, at)
            elif isinstance(node, Op) and node.access and node.access.pointer is not STACK:
                self.access(node, code, at, next(routes[node.access.pointer]))
            elif isinstance(node, Op) and node.name == "address":
                code.nodes.append(Op("stack_address", node.results, node.operands))
            else:
                code.nodes.append(node)
        for pointer, goal in goals.items():
            _move(code, at, pointer, goal)

    def access(self, op: Op, code: Builder, at: dict[Value, tuple[Value, int]], stop: Stop) -> None:
        assert op.access
        pointer, offset, size, _ = op.access
        _move(code, at, pointer, stop.position)
        current = at[pointer][0]
        if op.name == "address":
            code.add(current, offset - stop.position)
            code.nodes[-1] = _last_op(code)._replace(results=op.results)
        elif stop.stepping:
            moved = _moved(pointer)
            name = self.machine.memory[op.name].stepping or ""
            operands = (current, *op.operands[2:])
            code.nodes.append(Op(name, (moved, *op.results), operands, op.note, op.access))
            at[pointer] = moved, offset + size
        else:
            operands = (current, offset - stop.position, *op.operands[2:])
            code.nodes.append(op._replace(operands=operands))

    def loop(self, loop: Loop, code: Builder, at: dict[Value, tuple[Value, int]]) -> None:
        advance = dict(loop.advance)
        outside = _pointers([loop])
        moving = [p for p in outside if p in advance or not self.stays(loop, p, at[p][1])]
        inside = {p: (_moved(p), at[p][1]) if p in moving else at[p] for p in outside}
        starts = dict(inside)
        turn = Builder(self.machine)
        self.body(loop.body, turn, inside, {p: at[p][1] + advance.get(p, 0) for p in moving})
        carried = [*loop.carried, *(Carried(at[p][0], starts[p][0], inside[p][0]) for p in moving)]
        uses = Counter(op.access.pointer for op in ops_in(loop.body) if op.access)
        lead = max((p for p in moving if p in advance), key=uses.__getitem__, default=None)
        if lead is None or loop.countdown:
            counter = loop.countdown or countdown(Const(loop.count))
            carried.append(counter)
            test = Op("count_down", (counter.next,), (counter.current,))
        else:
            end = Value(f"end of {lead.name}", "counter")
            code.add(at[lead][0], loop.count * advance[lead])
            code.nodes[-1] = _last_op(code)._replace(results=(end,))
            test = Op("compare", (), (inside[lead][0], end))
        code.nodes.append(Loop(loop.count, tuple(turn.nodes), (), tuple(carried), test))
        for pointer in moving:
            at[pointer] = inside[pointer][0], at[pointer][1] + loop.count * advance.get(pointer, 0)

    def stays(self, loop: Loop, pointer: Value, position: int) -> bool:
        visits = self.visits(loop.body, pointer)
        stops = _route(self.machine, visits, position, None)[1]
        return all(stop == (position, False) for stop in stops) and not any(
            visit.moves_by for visit in visits
        )

    def visits(self, nodes: Sequence[Node], pointer: Value) -> tuple[Visit, ...]:
        found = []
        previous: Node | None = None
        for node in nodes:
            if isinstance(node, Loop) and pointer in _pointers([node]):
                entry = self.entry(node, pointer)
                travel = node.count * dict(node.advance).get(pointer, 0)
                found.append(Visit(entry, entry, entry, travel))
            elif isinstance(node, Op) and node.access and node.access.pointer is pointer:
                found.append(self.visit(node, previous))
            previous = node
        return tuple(found)

    def visit(self, op: Op, previous: Node | None) -> Visit:
        assert op.access
        offset, size = op.access.offset, op.access.size
        if op.name == "address":
            return Visit(offset - (1 << 20), offset + (1 << 20), offset)
        memory = self.machine.memory[op.name]
        follows = (
            isinstance(previous, Op)
            and previous.name == op.name
            and previous.access == op.access._replace(offset=offset - size)
        )
        step = size if memory.stepping else 0
        return Visit(offset - memory.reach[-1], offset - memory.reach[0], offset, 0, step, follows)

    def entry(self, loop: Loop, pointer: Value) -> int:
        """Where the pointer should stand at the top of the loop."""
        if (loop, pointer) not in self.entries:
            visits = self.visits(loop.body, pointer)
            advance = dict(loop.advance).get(pointer, 0)
            first, last = visits[0], visits[-1]
            windows = _windows(visits)
            choices = [windows[first.offset], first.offset, windows[last.offset] - advance]
            self.entries[loop, pointer] = min(
                choices, key=lambda start: _route(self.machine, visits, start, start + advance)[0]
            )
        return self.entries[loop, pointer]


def _pointers(nodes: Sequence[Node]) -> list[Value]:
    """The pointers that `nodes` go through, but for those that a loop among them makes itself."""
    found: dict[Value, None] = {}
    for node in nodes:
        if isinstance(node, Op) and node.access and node.access.pointer is not STACK:
            found[node.access.pointer] = None
        elif isinstance(node, Loop):
            own = {result for op in ops_in(node.body) for result in op.results}
            own.update(carried.current for carried in node.carried)
            found.update((p, None) for p in _pointers(node.body) if p not in own)
    return list(found)


def _moved(pointer: Value) -> Value:
    return Value(pointer.name, pointer.role, base=pointer)


def _last_op(code: Builder) -> Op:
    last = code.nodes[-1]
    assert isinstance(last, Op)
    return last


def _move(code: Builder, at: dict[Value, tuple[Value, int]], pointer: Value, to: int) -> None:
    current, position = at[pointer]
    if to != position:
        moved = _moved(pointer)
        code.add(current, to - position, "stride")
        code.nodes[-1] = _last_op(code)._replace(results=(moved,))
        at[pointer] = moved, to


def _windows(visits: Sequence[Visit]) -> dict[int, int]:
    """Cover the offsets with as few pointer positions as will reach them all."""
    lowest: dict[int, int] = {}
    for visit in visits:
        lowest[visit.offset] = max(visit.lowest, lowest.get(visit.offset, visit.lowest))
    windows: dict[int, int] = {}
    start = min(lowest)
    for offset in sorted(lowest):
        start = start if start >= lowest[offset] else offset
        windows[offset] = start
    return windows


@cache
def _is_near(machine: Machine, distance: int) -> bool:
    return machine.encodes("add", _POINTER, distance) or machine.encodes("sub", _POINTER, -distance)


_Trail = tuple[Stop, "_Trail"] | None


def _route(
    machine: Machine, visits: Sequence[Visit], start: int, goal: int | None
) -> tuple[int, list[Stop]]:
    """The cheapest positions from which to make the visits, by dynamic programming."""
    windows = _windows(visits)
    bases = set(windows.values())

    def step(origin: int, to: int) -> int:
        if origin == to:
            return 0
        if _is_near(machine, to - origin):
            return _NEAR_STEP
        return _WINDOW_STEP if origin in bases and to in bases else _FAR_STEP

    routes: dict[int, tuple[int, _Trail]] = {start: (0, None)}
    for visit in visits:
        size = visit.may_step or 1
        places = (windows[visit.offset], visit.offset, visit.lowest)
        extended: dict[int, tuple[int, _Trail]] = {}
        for origin, (spent, trail) in routes.items():
            for to in (origin, *places):
                if not visit.lowest <= to <= visit.highest or (visit.offset - to) % size:
                    continue
                cost = spent + step(origin, to)
                options = [(to + visit.moves_by, cost, False)]
                if visit.may_step and to == visit.offset:
                    merges = visit.follows_like and to == origin and trail and trail[0].stepping
                    options.append((to + size, cost + (_MERGED_ACCESS if merges else 0), True))
                for after, total, stepping in options:
                    if after not in extended or total < extended[after][0]:
                        extended[after] = total, (Stop(to, stepping), trail)
        routes = dict(sorted(extended.items(), key=lambda entry: entry[1][0])[:_ROUTES_KEPT])
    total, trail = min(
        ((spent + (0 if goal is None else step(at, goal)), t) for at, (spent, t) in routes.items()),
        key=lambda route: route[0],
    )
    stops = []
    while trail:
        stop, trail = trail
        stops.append(stop)
    return total, stops[::-1]

"""Where a pointer should stand for each of its accesses, so that it moves as little as it can."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from nttforge.ir.machine import Machine
from nttforge.ir.nodes import ADDRESS, STACK, Node, Op, Value

_ROUTES_KEPT = 6
_ANYWHERE = 1 << 20  # an address can be computed from this far away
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
    """How a visit is made."""

    position: int
    stepping: bool


class Route(NamedTuple):
    """A last stop, and the route up to it."""

    cost: int  # in tenths of a cycle
    position: int = 0
    stepping: bool = False
    before: "Route | None" = None  # None if there is no stop yet

    @property
    def stops(self) -> list[Stop]:
        found, route = [], self
        while route.before:
            found.append(Stop(route.position, route.stepping))
            route = route.before
        return found[::-1]


def routed_pointer(op: Op) -> Value | None:
    """The pointer of an access, if it may have to move. That of an indexed access must not move."""
    if op.access and op.access.pointer is not STACK and isinstance(op.operands[1], int):
        return op.access.pointer
    return None


def visit_of(op: Op, previous: Node | None, machine: Machine) -> Visit:
    assert op.access
    offset, size = op.access.offset, op.access.size
    if op.name == ADDRESS:
        return Visit(offset - _ANYWHERE, offset + _ANYWHERE, offset)
    mode = machine.memory[op.name]
    follows = (
        isinstance(previous, Op)
        and previous.name == op.name
        and previous.access == op.access._replace(offset=offset - size)
    )
    step = size if mode.stepping else 0
    return Visit(offset - mode.reach[-1], offset - mode.reach[0], offset, 0, step, follows)


def _windows(visits: Sequence[Visit]) -> dict[int, int]:
    """For each offset, one of as few pointer positions as will reach them all."""
    lowest: dict[int, int] = {}
    for visit in visits:
        lowest[visit.offset] = max(visit.lowest, lowest.get(visit.offset, visit.lowest))
    positions: dict[int, int] = {}
    start = min(lowest)
    for offset in sorted(lowest):
        if start < lowest[offset]:
            start = offset
        positions[offset] = start
    return positions


class Router:
    """Finds cheap routes through one list of visits, by dynamic programming with a narrow beam."""

    def __init__(self, machine: Machine, visits: Sequence[Visit]) -> None:
        self.machine, self.visits = machine, visits
        self.windows = _windows(visits)
        self.window_starts = set(self.windows.values())
        self.routes_from: dict[int, dict[int, Route]] = {}

    def cheapest(self, start: int, goal: int | None = None) -> Route:
        if start not in self.routes_from:
            routes = {start: Route(0)}
            for visit in self.visits:
                routes = self.extended(routes, visit)
            self.routes_from[start] = routes
        finished = (
            route if goal is None else route._replace(cost=route.cost + self.move_cost(end, goal))
            for end, route in self.routes_from[start].items()
        )
        return min(finished, key=lambda route: route.cost)

    def extended(self, routes: dict[int, Route], visit: Visit) -> dict[int, Route]:
        """The best few routes after one more visit, by where each leaves the pointer."""
        lowest, highest, offset, moves_by, may_step, follows_like = visit

        def reaches(position: int) -> bool:
            return lowest <= position <= highest and (offset - position) % (may_step or 1) == 0

        usual = [p for p in dict.fromkeys((self.windows[offset], offset, lowest)) if reaches(p)]
        best: dict[int, tuple[int, int, bool, Route]] = {}  # the fields of a Route
        for origin, route in routes.items():
            for position in (origin, *usual) if reaches(origin) else usual:
                end, cost = position + moves_by, route.cost + self.move_cost(origin, position)
                if end not in best or cost < best[end][0]:
                    best[end] = cost, position, False, route
                if may_step and position == offset:
                    end = position + may_step
                    if follows_like and position == origin and route.stepping:
                        cost += self.machine.timing.merged_access_tenths
                    if end not in best or cost < best[end][0]:
                        best[end] = cost, position, True, route
        kept = sorted(best, key=lambda end: best[end][0])[:_ROUTES_KEPT]
        return {end: Route._make(best[end]) for end in kept}

    def move_cost(self, origin: int, to: int) -> int:
        if origin == to:
            return 0
        timing = self.machine.timing
        if _is_near(self.machine, to - origin):
            return timing.near_step_tenths
        if origin in self.window_starts and to in self.window_starts:
            return timing.window_step_tenths
        return timing.far_step_tenths


@cache
def _is_near(machine: Machine, distance: int) -> bool:
    return machine.encodes("add", _POINTER, distance) or machine.encodes("sub", _POINTER, -distance)

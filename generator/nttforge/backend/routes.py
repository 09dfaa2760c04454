"""Where a pointer should stand for each of its accesses, so that it moves as little as it can."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from nttforge.ir.machine import Machine
from nttforge.ir.nodes import Value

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
    """How a visit is made."""

    position: int
    stepping: bool


class Route(NamedTuple):
    cost: int  # in tenths of a cycle
    last: Stop | None = None
    before: "Route | None" = None

    @property
    def stops(self) -> list[Stop]:
        found, route = [], self
        while route.last and route.before:
            found.append(route.last)
            route = route.before
        return found[::-1]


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
        best: dict[int, Route] = {}
        for origin, route in routes.items():
            for end, cost, stop in self.ways(origin, route, visit):
                if end not in best or cost < best[end].cost:
                    best[end] = Route(cost, stop, route)
        return dict(sorted(best.items(), key=lambda entry: entry[1].cost)[:_ROUTES_KEPT])

    def ways(self, origin: int, route: Route, visit: Visit) -> Iterator[tuple[int, int, Stop]]:
        """Each way to make the visit: where the pointer ends up, the total cost, and the stop."""
        lowest, highest, offset, moves_by, may_step, follows_like = visit
        for position in dict.fromkeys((origin, self.windows[offset], offset, lowest)):
            if not lowest <= position <= highest or (offset - position) % (may_step or 1):
                continue
            cost = route.cost + self.move_cost(origin, position)
            yield position + moves_by, cost, Stop(position, stepping=False)
            if may_step and position == offset:
                if follows_like and position == origin and route.last and route.last.stepping:
                    cost += self.machine.timing.merged_access_tenths
                yield position + may_step, cost, Stop(position, stepping=True)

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

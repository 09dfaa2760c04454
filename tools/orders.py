"""Finds the instruction orders that the generator keeps on file: `make orders`.

It takes about four minutes, and finds the same each time.
"""

from collections.abc import Sequence
from typing import NamedTuple

from nttcheck.spec.cores import CORES, Target
from nttforge.backend.allocate.state import Policy
from nttforge.backend.compile import compile_function
from nttforge.backend.order.schedule import Effort, in_orders, searched_orders
from nttforge.backend.order.stored import FILE, StoredOrder, as_file, key_of
from nttforge.backend.platform import SIZE, SPEED, Platform
from nttforge.backend.reorder import cycles_of, in_better_orders
from nttforge.ir.nodes import Function, Loop, Node
from nttforge.kernels.symmetric.kinds import KeccakPermute


class Search(NamedTuple):
    """For the loop of Keccak's permutation."""

    core: str
    goal: str
    tries: int  # each goes on from the best that real allocation has confirmed
    steps_per_task: int

    @property
    def platform(self) -> Platform:
        rate = SIZE if self.goal == "size" else SPEED
        return Platform(Target(CORES[self.core]), Policy(), cycles_per_byte=rate)

    @property
    def function(self) -> Function:
        kind = KeccakPermute()
        (function,) = kind.variants(self.platform, kind.contract(self.platform, True)).values()
        return function


# For size, and on Armv6-M, a long search finds no more than the usual one.
SEARCHES = (Search("cortex-m4", "speed", tries=5, steps_per_task=1000),)


def loop_body(function: Function) -> Sequence[Node]:
    (loop,) = (node for node in function.body if isinstance(node, Loop))
    return loop.body


def found_order(search: Search) -> list[int]:
    function, platform = search.function, search.platform
    best = start = compile_function(function, platform.machine, platform.policy)
    order = list(range(len(loop_body(function))))
    for seed in range(search.tries):
        effort = Effort(per_cycle=search.steps_per_task, per_task=search.steps_per_task, seed=seed)
        body, room = in_orders(function.body, {0: order}), best.allocations[0].room
        if found := searched_orders(body, {0: room}, platform.machine, effort):
            further = [order[index] for index in found[0]]
            tried = in_better_orders(start, {0: further}, platform)
            if cycles_of(tried.lines, platform.machine) < cycles_of(best.lines, platform.machine):
                best, order = tried, further
        cycles = cycles_of(best.lines, platform.machine)
        print(f"{search.core}, {search.goal}: about {cycles:,.0f} cycles", flush=True)
    return order


def stored(search: Search) -> StoredOrder:
    purpose = f"Keccak-f[1600] for {search.goal}, found on {search.core}"
    return StoredOrder(key_of(loop_body(search.function)), purpose, found_order(search))


if __name__ == "__main__":
    FILE.write_text(as_file([stored(search) for search in SEARCHES]))

"""Searches for better orders of a compiled function's instructions, and allocates it again.

Only the chosen code of a kernel comes here, so the trials that rank plans never pay for it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from nttforge.backend.allocate.state import OutOfRegisters, Pools
from nttforge.backend.compile import Compiled, compiled_in_order, starting_order
from nttforge.backend.order.schedule import (
    USUAL,
    Effort,
    Orders,
    in_orders,
    searched_orders,
    stored_orders_for,
)
from nttforge.backend.platform import Platform
from nttforge.ir.cost import count_joins, estimate
from nttforge.ir.machine import Line, Machine, Repeat


def reordered(start: Compiled, platform: Platform, effort: Effort = USUAL) -> Compiled:
    """Never worse than `start`, whatever the search believed."""
    if not start.allocations:
        return start
    body = starting_order(start.lowered, platform.machine)
    stored = stored_orders_for(body)
    rooms = {
        block: each.room for block, each in enumerate(start.allocations) if block not in stored
    }
    found = searched_orders(body, rooms, platform.machine, effort)
    return in_better_orders(start, {**stored, **found}, platform) if stored or found else start


def in_better_orders(start: Compiled, orders: Orders, platform: Platform) -> Compiled:
    """With those of the orders that prove better once registers are allocated."""
    function, machine = start.lowered, platform.machine
    body = starting_order(function, machine)
    pools = Pools(machine, platform.policy, function.scratch_bytes)
    before = list(_cycles_by_block(start.lines, machine))
    best = start
    for _ in range(2):  # the second time without the blocks that came out worse
        if not orders:
            break
        try:
            tried = compiled_in_order(function, in_orders(body, orders), pools, start.allocations)
        except OutOfRegisters:
            break
        if _is_better(tried, best, platform):
            best = tried
        after = list(_cycles_by_block(tried.lines, machine))
        if all(after[block] <= before[block] for block in orders):
            break
        orders = {block: order for block, order in orders.items() if after[block] < before[block]}
    return best


def _cycles_by_block(lines: Sequence[Line], machine: Machine) -> Iterator[float]:
    """Of one run, without the loops inside it. Those come before it."""
    for line in lines:
        if isinstance(line, Repeat):
            yield from _cycles_by_block(line.body, machine)
    yield cycles_of([line for line in lines if not isinstance(line, Repeat)], machine)


def cycles_of(lines: Sequence[Line], machine: Machine) -> float:
    return machine.laid_out_cycles(lines) or estimate(lines, machine).cycles - count_joins(lines)


def _is_better(new: Compiled, old: Compiled, platform: Platform) -> bool:
    """It may not buy fewer stalls with more cycles, nor cycles with bytes where flash is dear."""
    machine = platform.machine
    unstalled = replace(machine, timing=replace(machine.timing, load_after_store=0))
    if cycles_of(new.lines, unstalled) > cycles_of(old.lines, unstalled):
        return False
    new_size, old_size = platform.code_bytes(new.lines), platform.code_bytes(old.lines)
    if platform.compact and new_size > old_size:
        return False
    gain = cycles_of(old.lines, machine) - cycles_of(new.lines, machine)
    return gain > platform.cycles_per_byte * (new_size - old_size)

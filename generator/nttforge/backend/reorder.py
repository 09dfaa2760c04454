"""Searches for better orders of a compiled function's instructions, and allocates it again.

It is the last thing that is done to a kernel, so the trials that only rank plans never pay for it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from nttforge.backend.allocate.state import OutOfRegisters, Pools
from nttforge.backend.compile import Compiled, compiled_in_order, starting_order
from nttforge.backend.order.schedule import USUAL, Effort, Orders, better_orders, in_orders
from nttforge.backend.platform import Platform
from nttforge.ir.cost import count_joins, estimate
from nttforge.ir.machine import Line, Machine, Repeat


def reordered(start: Compiled, platform: Platform, effort: Effort = USUAL) -> Compiled:
    """Never worse than `start`, whatever the search believed."""
    if not start.allocations:
        return start
    function, machine = start.lowered, platform.machine
    body = starting_order(function, machine)
    pools = Pools(machine, platform.policy, function.scratch_bytes)
    before = list(_cycles_by_block(start.lines, machine))
    orders: Orders = better_orders(body, [each.room for each in start.allocations], machine, effort)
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
    yield _cycles([line for line in lines if not isinstance(line, Repeat)], machine)


def _cycles(lines: Sequence[Line], machine: Machine) -> float:
    return estimate(lines, machine).cycles - count_joins(lines)


def _is_better(new: Compiled, old: Compiled, platform: Platform) -> bool:
    """It may not buy fewer stalls with more cycles, nor cycles with bytes where flash is dear."""
    machine = platform.machine
    unstalled = replace(machine, timing=replace(machine.timing, load_after_store=0))
    if _cycles(new.lines, unstalled) > _cycles(old.lines, unstalled):
        return False
    new_size, old_size = (
        sum(line.size for line in machine.lay_out(each.lines, "", platform.compact))
        for each in (new, old)
    )
    if platform.compact and new_size > old_size:
        return False
    gain = _cycles(old.lines, machine) - _cycles(new.lines, machine)
    return gain > platform.cycles_per_byte * (new_size - old_size)

"""The back end's passes, in order."""

from dataclasses import dataclass

from nttforge.backend.addressing import resolve_addresses
from nttforge.backend.allocate.driver import allocate
from nttforge.backend.allocate.state import Policy
from nttforge.backend.order.latency import hide_latencies
from nttforge.ir.cost import Cost, count_spills, estimate
from nttforge.ir.machine import Line, Machine
from nttforge.ir.nodes import Function, Table


@dataclass(frozen=True)
class Compiled:
    """A function on real registers. `Machine.lay_out` turns its lines into assembly."""

    lines: list[Line]
    tables: tuple[Table, ...]
    registers: frozenset[str]
    spills: int
    cost: Cost  # tables included
    lowered: Function  # what it was compiled from, for `explain`
    workspace_offset: int = 0  # from the stack pointer


def compile_function(function: Function, machine: Machine, policy: Policy) -> Compiled:
    ordered = hide_latencies(function, machine)
    allocated = allocate(resolve_addresses(ordered, machine), machine, policy)
    tables = Cost(0, sum(table.size for table in function.tables))
    return Compiled(
        lines=allocated.lines,
        tables=function.tables,
        registers=allocated.registers,
        spills=count_spills(allocated.lines),
        cost=estimate(allocated.lines, machine).plus(tables),
        lowered=function,
        workspace_offset=allocated.workspace_offset,
    )

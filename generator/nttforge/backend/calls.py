"""A function that calls a subroutine, which other kernels of its unit may call too."""

import hashlib
from dataclasses import replace

from nttforge.backend.allocate.state import Allocated, Pools
from nttforge.backend.compile import Compiled, Subroutine, allocated_body, framed
from nttforge.backend.platform import Platform
from nttforge.ir.cost import Cost
from nttforge.ir.nodes import Const, Function

_NAME_DIGITS = 8


def may_call(platform: Platform) -> bool:
    """A call, with its veneer, writes registers that a schedule may have set aside."""
    return platform.policy.banned.isdisjoint(platform.machine.call("").writes)


def subroutine(
    stem: str, purpose: str, compiled: Compiled, platform: Platform, callers: int
) -> Subroutine:
    """It is named by its code, so kernels that were compiled apart agree on the name."""
    laid_out = platform.machine.lay_out(compiled.lines, "", platform.compact)
    digest = hashlib.sha256(repr(laid_out).encode()).hexdigest()
    return Subroutine(f"{stem}_{digest[:_NAME_DIGITS]}", purpose, compiled, callers)


def compile_caller(
    before: Function, callee: Subroutine, table: Const, after: Function, platform: Platform
) -> Compiled:
    """after(callee(before(...), table)), as one function. Needs `may_call`.

    Only its result outlives the call, so the two sides are allocated apart, and share a frame.
    """
    machine, inside = platform.machine, callee.compiled
    pools = Pools(machine, platform.policy, max(before.scratch_bytes, after.scratch_bytes))
    first, last = allocated_body(before, pools), allocated_body(after, pools)
    call = machine.call(callee.name)
    code = Allocated(
        [*first.lines, *machine.materialise(machine.arguments[1], table), call, *last.lines],
        last.live_out,
        first.written | last.written | pools.usable.intersection(call.writes),
        max(first.frame_bytes, last.frame_bytes),
    )
    own = Function(before.arguments, (*before.body, *after.body), (*before.tables, *after.tables))
    caller = framed(own, code, pools)
    return replace(
        caller,
        spills=caller.spills + inside.spills,
        cost=caller.cost.plus(Cost(inside.cost.cycles)),
        lowered=replace(own, body=(*before.body, *inside.lowered.body, *after.body)),
        subroutines=(callee,),
    )


def charged_bytes(compiled: Compiled, platform: Platform, shared: bool = True) -> float:
    """Its code as it is laid out, its tables, and each subroutine, or its share if `shared`."""
    own = platform.code_bytes(compiled.lines) + sum(table.size for table in compiled.tables)
    called = ((s.compiled, s.callers if shared else 1) for s in compiled.subroutines)
    return own + sum(charged_bytes(each, platform) / callers for each, callers in called)


def weighed(compiled: Compiled, platform: Platform, shared: bool = True) -> float:
    """Its cycles, and its `charged_bytes` at the rate of `optimize`."""
    return compiled.cost.cycles + platform.cycles_per_byte * charged_bytes(
        compiled, platform, shared
    )

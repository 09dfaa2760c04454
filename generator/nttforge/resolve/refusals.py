"""Turns what stopped the generator into an error in the schedule's own terms."""

from nttcheck.errors import BadInput, CheckFailed, UserError
from nttforge import dsl
from nttforge.backend.allocate.state import OutOfRegisters
from nttforge.dsl.arguments import where
from nttforge.idioms.catalogue import idioms_at
from nttforge.idioms.fit import Overflow
from nttforge.idioms.interface import Unsuitable
from nttforge.kernels.kind import RingRequest
from nttforge.kernels.ring.arrays import Arrays

_HOW = ("twiddles", "packed", "multiply", "merge", "butterfly", "unroll")
_LOOSEN = "widen the output's range, or narrow the input's."


def refusal(
    obstacle: Overflow | Unsuitable | OutOfRegisters, kernel: dsl.Kernel, request: RingRequest
) -> UserError:
    fixed = [name for name in _HOW if getattr(kernel, name, None) is not None]
    leave_out = f"leave out {' or '.join(fixed)}, to have it chosen for you." if fixed else ""
    at = where(kernel, fixed[0] if fixed else None)
    symbol, machine = request.contract.symbol, request.platform.machine
    if isinstance(obstacle, Overflow):
        return _overflow(obstacle, kernel, request, leave_out)
    if isinstance(obstacle, OutOfRegisters):
        fix = "merge fewer layers, unroll less, or give the allocator more registers."
        why = f"{str(obstacle).capitalize()}."
        return BadInput(f"{symbol} does not fit the registers", where=at, why=why, fix=fix)
    idioms = idioms_at(Arrays(request).site)
    offered = dict.fromkeys(f"packed {x.method}" if x.lanes > 1 else x.method for x in idioms)
    why = f"{str(obstacle).capitalize()}.\nFor q = {request.ring.q}, {machine.name} has: "
    return BadInput(
        f"{symbol} cannot be built as the schedule asks",
        where=at,
        why=f"{why}{', '.join(offered)}.",
        fix=leave_out or _LOOSEN,
    )


def _overflow(
    overflow: Overflow, kernel: dsl.Kernel, request: RingRequest, leave_out: str
) -> CheckFailed:
    reach, limit = overflow.reach, overflow.limit
    worst = reach.high if reach.high - limit.high >= limit.low - reach.low else reach.low
    why = [f"a[{overflow.index}] can reach {worst}; {overflow.need} {limit}."]
    if overflow.history:
        bounds = ", ".join(str(bound) for bound in overflow.history)
        why.append(f"The bound at the input and after each layer so far: {bounds}.")
    if not isinstance(kernel, dsl.Transform):
        message = f"{request.contract.symbol} can overflow"
        return CheckFailed(message, where=where(kernel), why=why, fix=_LOOSEN)
    name = "inverse NTT" if isinstance(kernel, dsl.InverseNtt) else "forward NTT"
    layer = max(overflow.layer, 0)
    fix = leave_out or _LOOSEN
    if kernel.barrett is not None:
        fix = "leave barrett out to have reductions placed for you."
        if layer not in kernel.barrett:
            fix = f"add layer {layer} or an earlier one to barrett, or {fix}"
    message = f"layer {layer} of the {name} can overflow"
    return CheckFailed(message, where=where(kernel, "barrett"), why=why, fix=fix)

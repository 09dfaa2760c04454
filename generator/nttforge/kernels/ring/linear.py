"""Add, Sub, Reduce and Scale."""

from functools import partial

from nttcheck.spec.contract import Buffer
from nttforge.backend.routine import Routine
from nttforge.idioms.fit import Fitter
from nttforge.idioms.interface import Arithmetic, Cells, Held, Twiddle, Unsuitable, Use
from nttforge.idioms.scope import Factor, Scope
from nttforge.kernels.ring.entries import POINTERS, cheapest_loops, orders_differ
from nttforge.kernels.ring.job import Job, bounds, write_function
from nttforge.kernels.ring.reverse import reversal_loops


def linear_routine(job: Job, unroll: int | None) -> Routine:
    kernel = job.kernel
    idiom, loops = cheapest_loops(job, unroll, [partial(_write, job)])
    summary = {
        "add": "r = a + b",
        "sub": "r = a - b",
        "reduce": "a = a",
        "scale": f"a = {kernel.factor} a",
    }[kernel.computes] + f" mod {job.ring.q}"
    sweeps = [(summary, loops)]
    first = kernel.buffers[0]
    if first.requires and first.ensures and first.requires.order != first.ensures.order:
        sweeps += [("bit reversal", swaps) for swaps in reversal_loops(job, None)]
    arguments = tuple(POINTERS[buffer.name] for buffer in kernel.buffers)
    method = f"{idiom.lanes} to a register, {loops.unroll} registers to a turn"
    return Routine(kernel, write_function(job, arguments, sweeps), summary, method)


def _write(job: Job, scope: Scope, idiom: Arithmetic) -> int:
    if orders_differ(job) and job.ring.block < idiom.lanes:
        raise Unsuitable("neighbours part ways between the two orders")
    kernel, fitter = job.kernel, Fitter(scope, idiom, may_reduce=True)
    result = kernel.buffers[0]
    offsets = tuple(range(0, idiom.lanes * job.entry_bytes, job.entry_bytes))

    def operand(buffer: Buffer) -> Held:
        assert buffer.requires
        assert result.ensures
        x = Held(bounds(buffer.requires), cells=Cells(POINTERS[buffer.name], offsets))
        factor = kernel.factor * result.ensures.scale * pow(buffer.requires.scale, -1, job.ring.q)
        if factor % job.ring.q == 1:
            return x
        x = fitter.fit(x, [idiom.window(x)], 0, 0, "a product takes at most")
        twiddle = Twiddle((Factor((), factor),) * idiom.lanes)
        return idiom.product(scope, [(x, twiddle)], Use(stored=len(kernel.inputs) == 1))

    x, *others = map(operand, kernel.inputs)
    for y in others:
        x, y = fitter.make_addable(x, y, idiom.holds, 0, 0)
        x = idiom.add_sub(scope, x, y, Use())[kernel.computes == "sub"]
    final = bounds(result.ensures)
    x = fitter.fit(x, [final], 0, 0, "the contract allows")
    idiom.store(scope, x, Cells(POINTERS[result.name], offsets), final)
    return idiom.lanes

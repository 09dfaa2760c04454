"""Add, Sub, Reduce and Scale."""

from abc import abstractmethod
from dataclasses import replace
from functools import partial
from typing import ClassVar

from nttcheck.spec.contract import Buffer, Kernel
from nttforge import dsl
from nttforge.backend.routine import Routine
from nttforge.dsl import arguments
from nttforge.idioms.fit import Fitter
from nttforge.idioms.interface import Arithmetic, Cells, Held, Twiddle, Unsuitable, Use
from nttforge.idioms.scope import Factor, Scope
from nttforge.kernels.contracts import Contracts
from nttforge.kernels.ring.entries import POINTERS, cheapest_loops, orders_differ
from nttforge.kernels.ring.job import Job, bounds, write_function
from nttforge.kernels.ring.kind import RingKind, Written
from nttforge.kernels.ring.reverse import reversal_loops


class Linear(RingKind[Written]):
    """Entry by entry: a multiple of one operand, or the sum or difference of two."""

    subtracts: ClassVar[bool] = False

    @abstractmethod
    def formula(self, kernel: Kernel) -> str:
        """For the header, such as "r = a + b"."""

    def factor(self, kernel: Kernel) -> int:
        return 1

    def routine(self, job: Job) -> Routine:
        kernel = job.kernel
        write = partial(_write, job, self.factor(kernel), self.subtracts)
        idiom, loops = cheapest_loops(job, job.choices.unroll, [write])
        summary = f"{self.formula(kernel)} mod {job.ring.q}"
        sweeps = [(summary, loops)]
        first = kernel.buffers[0]
        if first.requires and first.ensures and first.requires.order != first.ensures.order:
            sweeps += [("bit reversal", swaps) for swaps in reversal_loops(job, None)]
        pointers = tuple(POINTERS[buffer.name] for buffer in kernel.buffers)
        method = f"{idiom.lanes} to a register, {loops.unroll} registers to a turn"
        return Routine(kernel, write_function(job, pointers, sweeps), summary, method)


class _Sum(Linear[dsl.TwoOperands]):
    def contract(self, written: dsl.TwoOperands, defaults: Contracts) -> Kernel:
        declared = defaults.declare(written, self.computes)
        a, b = defaults.operands(written)
        r = defaults.condition(written, "output", replace(a, range=a.dtype.range))
        return defaults.two_operands(written, declared, (r, a, b))

    def formula(self, kernel: Kernel) -> str:
        return "r = a - b" if self.subtracts else "r = a + b"


class Add(_Sum):
    written, computes = dsl.Add, "add"


class Sub(_Sum):
    written, computes = dsl.Sub, "sub"
    subtracts = True


class Reduce(Linear[dsl.Reduce]):
    written, computes = dsl.Reduce, "reduce"

    def contract(self, written: dsl.Reduce, defaults: Contracts) -> Kernel:
        declared, spectrum = defaults.declare(written, self.computes), defaults.spectrum
        before = defaults.condition(written, "input", replace(spectrum, range=spectrum.dtype.range))
        canonical = replace(before, range=(0, defaults.ring.q - 1))
        return defaults.in_place(declared, before, defaults.condition(written, "output", canonical))

    def formula(self, kernel: Kernel) -> str:
        return "a = a"


class Scale(Linear[dsl.Scale]):
    written, computes = dsl.Scale, "scale"

    def contract(self, written: dsl.Scale, defaults: Contracts) -> Kernel:
        declared = defaults.declare(written, self.computes)
        factor = arguments.of_type(written, "factor", written.factor, int, "3") % defaults.ring.q
        if factor == 0:
            raise arguments.error(written, "factor", "the factor is 0 mod q", "use another factor.")
        before = defaults.condition(written, "input", defaults.spectrum)
        reduced = replace(before, range=defaults.below_q(before.dtype))
        after = defaults.condition(written, "output", reduced)
        return defaults.in_place(replace(declared, factor=factor), before, after)

    def formula(self, kernel: Kernel) -> str:
        return f"a = {self.factor(kernel)} a"

    def factor(self, kernel: Kernel) -> int:
        return kernel.factor


def _write(job: Job, multiple: int, subtracts: bool, scope: Scope, idiom: Arithmetic) -> int:
    if orders_differ(job) and job.ring.block < idiom.lanes:
        raise Unsuitable("neighbours part ways between the two orders")
    kernel, fitter = job.kernel, Fitter(scope, idiom, may_reduce=True)
    result = kernel.buffers[0]
    offsets = tuple(range(0, idiom.lanes * job.entry_bytes, job.entry_bytes))

    def operand(buffer: Buffer) -> Held:
        assert buffer.requires
        assert result.ensures
        x = Held(bounds(buffer.requires), cells=Cells(POINTERS[buffer.name], offsets))
        factor = multiple * result.ensures.scale * pow(buffer.requires.scale, -1, job.ring.q)
        if factor % job.ring.q == 1:
            return x
        x = fitter.fit(x, [idiom.window(x)], 0, 0, "a product takes at most")
        twiddle = Twiddle((Factor((), factor),) * idiom.lanes)
        return idiom.product(scope, [(x, twiddle)], Use(stored=len(kernel.inputs) == 1))

    x, *others = map(operand, kernel.inputs)
    for y in others:
        x, y = fitter.make_addable(x, y, idiom.holds, 0, 0)
        total, difference = idiom.add_sub(scope, x, y, Use())
        x = difference if subtracts else total
    final = bounds(result.ensures)
    x = fitter.fit(x, [final], 0, 0, "the contract allows")
    idiom.store(scope, x, Cells(POINTERS[result.name], offsets), final)
    return idiom.lanes

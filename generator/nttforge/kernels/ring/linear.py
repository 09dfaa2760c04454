"""Add, Sub, Reduce and Scale."""

from abc import abstractmethod
from dataclasses import replace
from functools import partial
from typing import ClassVar

from nttcheck.spec.contract import Kernel
from nttforge import dsl
from nttforge.backend.routine import Routine
from nttforge.dsl import arguments
from nttforge.idioms.fit import Fitter
from nttforge.idioms.interface import Arithmetic, Held, NextUse, Twiddle, Unsuitable
from nttforge.idioms.scope import Factor, Scope
from nttforge.kernels.contracts import Contracts
from nttforge.kernels.kind import RingRequest
from nttforge.kernels.ring.arrays import Array, Arrays
from nttforge.kernels.ring.entries import cheapest_loops
from nttforge.kernels.ring.function import bounds, write_function
from nttforge.kernels.ring.kind import DslKernel, RingKind
from nttforge.kernels.ring.reverse import reversal_loops


class Linear(RingKind[DslKernel]):
    """Entry by entry: a multiple of one operand, or the sum or difference of two.

    The scales and orders of the contract are seen to here. A subclass states only what it computes.
    """

    subtracts: ClassVar[bool] = False

    @abstractmethod
    def formula(self, kernel: Kernel) -> str:
        """For the header, such as "r = a + b"."""

    def factor(self, kernel: Kernel) -> int:
        """What every operand is multiplied by."""
        return 1

    def routine(self, request: RingRequest) -> Routine:
        kernel, arrays = request.contract, Arrays(request)
        write = partial(self._write_group, request, arrays)
        idiom, loops = cheapest_loops(request, arrays, [write])
        summary = f"{self.formula(kernel)} mod {request.ring.q}"
        sweeps = [(summary, loops)]
        if arrays.result.order != arrays.result.after.order:  # in place, so it takes more passes
            sweeps += [("bit reversal", swaps) for swaps in reversal_loops(request, arrays, None)]
        method = f"{idiom.lanes} to a register, {loops.unroll} registers to a turn"
        return Routine(kernel, write_function(request, arrays.pointers, sweeps), summary, method)

    def _write_group(
        self, request: RingRequest, arrays: Arrays, scope: Scope, idiom: Arithmetic
    ) -> int:
        """One register of results."""
        if arrays.orders_differ and request.ring.block < idiom.lanes:
            raise Unsuitable("the arrays differ in order, so one register's lanes would scatter")
        q, result, lanes = request.ring.q, arrays.result, range(idiom.lanes)
        fitter = Fitter(scope, idiom, may_reduce=True)

        def operand(array: Array) -> Held:
            x = array.entries(lanes)
            rescaling = result.after.scale * pow(array.before.scale, -1, q)
            factor = self.factor(request.contract) * rescaling
            if factor % q == 1:
                return x
            twiddle = Twiddle((Factor((), factor),) * idiom.lanes)
            use = NextUse(stored=len(arrays.inputs) == 1)
            return idiom.product(scope, [(fitter.fit_operand(x), twiddle)], use)

        x, *others = map(operand, arrays.inputs)
        for y in others:
            x, y = fitter.make_addable(x, y, idiom.holds, 0, 0)
            total, difference = idiom.add_sub(scope, x, y, NextUse())
            x = difference if self.subtracts else total
        final = bounds(result.after)
        x = fitter.fit(x, [final], 0, 0, "the contract allows")
        idiom.store(scope, x, result.cells(lanes), final)
        return idiom.lanes


class _AddOrSub(Linear[dsl.TwoOperands]):
    def contract(self, written: dsl.TwoOperands, defaults: Contracts) -> Kernel:
        declared = defaults.declare(written, self.computes)
        a, b = defaults.operands(written)
        r = defaults.condition(written, "output", replace(a, range=a.dtype.range))
        return defaults.two_operands(written, declared, (r, a, b))

    def formula(self, kernel: Kernel) -> str:
        return "r = a - b" if self.subtracts else "r = a + b"


class Add(_AddOrSub):
    written, computes = dsl.Add, "add"


class Sub(_AddOrSub):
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
        factor = arguments.of_type(written, "factor", written.factor, int, "3") % defaults.ring.q
        if factor == 0:
            raise arguments.error(written, "factor", "the factor is 0 mod q", "use another factor.")
        declared = defaults.declare(written, self.computes, factor=factor)
        before = defaults.condition(written, "input", defaults.spectrum)
        reduced = replace(before, range=defaults.below_q(before.dtype))
        after = defaults.condition(written, "output", reduced)
        return defaults.in_place(declared, before, after)

    def formula(self, kernel: Kernel) -> str:
        return f"a = {self.factor(kernel)} a"

    def factor(self, kernel: Kernel) -> int:
        return kernel.parameters["factor"]

"""What each kernel promises. Nothing here depends on how it is computed."""

from collections.abc import Sequence
from dataclasses import replace

from nttcheck.spec.contract import DTYPES, ORDERS, Buffer, Condition, Dtype, Kernel, Ring
from nttcheck.spec.reader import MAX_TERMS
from nttforge import dsl
from nttforge.dsl import arguments
from nttforge.dsl.arguments import error, of_type

KINDS: dict[type[dsl.Kernel], str] = {
    dsl.Ntt: "ntt",
    dsl.InverseNtt: "invntt",
    dsl.BitReverse: "bitrev",
    dsl.Pointwise: "pointwise",
    dsl.Add: "add",
    dsl.Sub: "sub",
    dsl.Reduce: "reduce",
    dsl.Scale: "scale",
}
MAX_BLOCK = 32  # a base multiplication is unrolled, and grows with the square of this
MAX_PRODUCTS = 1 << 17  # the proof follows every one
_OTHER_ORDER = {"natural": "bitrev", "bitrev": "natural"}
Range = tuple[int, int]


class Contracts:
    def __init__(self, ring: Ring, align: int, prefix: str, kernels: Sequence[dsl.Kernel]) -> None:
        self.ring, self.align, self.prefix = ring, align, prefix
        self.dtype = DTYPES["int16" if ring.q < 1 << 15 else "int32"]
        first = next((kernel for kernel in kernels if isinstance(kernel, dsl.Ntt)), None)
        self.coefficients, self.spectrum = self._forward(first or dsl.Ntt())

    def of(self, kernel: dsl.Kernel) -> Kernel:
        computes = KINDS[type(kernel)]
        name = (
            computes if kernel.name is None else arguments.identifier(kernel, "name", kernel.name)
        )
        bare = Kernel(f"{self.prefix}_{name}", computes, (), where=arguments.where(kernel))
        if isinstance(kernel, dsl.TwoOperands):
            return self._two_operands(kernel, bare)
        if isinstance(kernel, dsl.Scale):
            factor = of_type(kernel, "factor", kernel.factor, int, "3")
            if factor % self.ring.q == 0:
                raise error(kernel, "factor", "the factor is 0 mod q", "use another factor.")
            bare = replace(bare, factor=factor % self.ring.q)
        before, after = self._in_place(kernel)
        return replace(bare, arguments=(self._buffer("a", before, after),))

    def _forward(self, kernel: dsl.Ntt) -> tuple[Condition, Condition]:
        dtype = self._dtype(self._poly(kernel, "output")) or self.dtype
        before = self._condition(kernel, "input", Condition(dtype, self._below_q(dtype)))
        whole = Condition(before.dtype, before.dtype.range, _OTHER_ORDER[before.order])
        return before, self._condition(kernel, "output", whole)

    def _in_place(self, kernel: dsl.Kernel) -> tuple[Condition, Condition]:
        spectrum = self.spectrum
        if isinstance(kernel, dsl.Ntt):
            return self._forward(kernel)
        if isinstance(kernel, dsl.BitReverse):
            dtype = self._dtype(kernel) or spectrum.dtype
            return Condition(dtype, dtype.range), Condition(dtype, dtype.range, "bitrev")
        if isinstance(kernel, dsl.InverseNtt):
            # It takes a product as well as a transform, so that the plain round trip is safe.
            low, high = self._below_q(spectrum.dtype)
            either = min(low, spectrum.range[0]), max(high, spectrum.range[1])
            before = self._condition(kernel, "input", replace(spectrum, range=either))
            undoes = before.order == spectrum.order
            order = self.coefficients.order if undoes else _OTHER_ORDER[before.order]
            whole = Condition(before.dtype, before.dtype.range, order)
            return before, self._condition(kernel, "output", whole)
        reduces = isinstance(kernel, dsl.Reduce)
        usual = replace(spectrum, range=spectrum.dtype.range) if reduces else spectrum
        before = self._condition(kernel, "input", usual)
        narrow = (0, self.ring.q - 1) if reduces else self._below_q(before.dtype)
        return before, self._condition(kernel, "output", replace(before, range=narrow))

    def _two_operands(self, kernel: dsl.TwoOperands, bare: Kernel) -> Kernel:
        given = kernel.input
        pair = given if isinstance(given, tuple | list) and len(given) == 2 else (given, given)
        a, b = (self._condition(kernel, "input", self.spectrum, poly) for poly in pair)
        multiplies = isinstance(kernel, dsl.Pointwise)
        usual = replace(a, range=self._below_q(a.dtype) if multiplies else a.dtype.range)
        r = self._condition(kernel, "output", usual)
        if isinstance(kernel, dsl.Pointwise):
            terms = arguments.number(kernel, "terms", kernel.terms, 1, MAX_TERMS)
            bare = replace(bare, accumulate=arguments.switch(kernel, "accumulate"), terms=terms)
            if self.ring.block > MAX_BLOCK:
                message = f"Pointwise multiplies blocks of at most {MAX_BLOCK} coefficients"
                why = f"After {self.ring.layers} layers, a block has {self.ring.block}."
                raise error(kernel, None, message, "use more layers, or a smaller n.", why)
            if (products := self.ring.n * self.ring.block * terms) > MAX_PRODUCTS:
                message = f"Pointwise takes at most {MAX_PRODUCTS:,} products, not {products:,}"
                raise error(kernel, "terms", message, "use fewer terms, or more layers.")
        if a.dtype.size != b.dtype.size:
            message = f"{a.dtype.name} and {b.dtype.name} differ in size"
            raise error(kernel, "input", message, "use one size for all of a kernel's arrays.")
        shareable = bare.terms == 1 and not bare.accumulate
        inputs = {"a": a, "b": b}
        return replace(
            bare,
            arguments=(
                self._buffer("r", r if bare.accumulate else None, r),
                *(self._buffer(name, held, None, bare.terms) for name, held in inputs.items()),
            ),
            aliases=tuple(
                ("r", name) for name, x in inputs.items() if shareable and x.order == r.order
            ),
        )

    def _buffer(
        self, name: str, requires: Condition | None, ensures: Condition | None, polynomials: int = 1
    ) -> Buffer:
        first = requires or ensures
        assert first
        align, length = max(self.align, first.dtype.size), polynomials * self.ring.n
        return Buffer(name, first.dtype, align, length, requires, ensures)

    def _below_q(self, dtype: Dtype) -> Range:
        return max(1 - self.ring.q, dtype.range[0]), self.ring.q - 1

    def _poly(self, kernel: dsl.Kernel, argument: str, given: object = None) -> dsl.Poly | None:
        given = getattr(kernel, argument) if given is None else given
        return None if given is None else of_type(kernel, argument, given, dsl.Poly, "Poly(...)")

    def _dtype(self, node: dsl.Poly | dsl.BitReverse | None) -> Dtype | None:
        name = node and arguments.optional_choice(node, "dtype", ("int16", "uint16", "int32"))
        if node and name and DTYPES[name].size < self.dtype.size:
            message = f"{name} is too narrow for q = {self.ring.q}"
            raise error(node, "dtype", message, 'use "int32" from q = 2^15 up.')
        return DTYPES[name] if name else None

    def _condition(
        self, kernel: dsl.Kernel, argument: str, usual: Condition, given: object = None
    ) -> Condition:
        """`usual`, with whatever the kernel's Poly says instead."""
        poly, q = self._poly(kernel, argument, given), self.ring.q
        if poly is None:
            return replace(usual, where=arguments.where(kernel))
        dtype = self._dtype(poly) or usual.dtype
        if argument == "output" and dtype.size != usual.dtype.size:
            message = f"{usual.dtype.name} and {dtype.name} differ in size"
            raise error(poly, "dtype", message, "use one size for all of a kernel's arrays.")
        low, high = dtype.range if usual.range == usual.dtype.range else usual.range
        bounds = max(low, dtype.range[0]), min(high, dtype.range[1])
        if poly.range is not None:
            bounds = _range(poly)
            if poly.dtype is None and bounds[0] < 0:
                dtype = dtype if dtype.signed else self.dtype
        if not dtype.range[0] <= bounds[0] <= bounds[1] <= dtype.range[1]:
            fix = f"stay within {list(dtype.range)}, or change the dtype."
            raise error(poly, "range", f"the range {list(bounds)} does not fit {dtype.name}", fix)
        if argument == "output" and bounds[1] - bounds[0] < q - 1:
            message = f"the range {list(bounds)} cannot hold every residue mod {q}"
            raise error(poly, "range", message, f"allow at least {q} values, like (0, {q - 1}).")
        scale = usual.scale if poly.scale is None else of_type(poly, "scale", poly.scale, int, "1")
        if scale % q == 0:
            raise error(poly, "scale", "a scale cannot be 0 mod q", "use 1 for plain values.")
        order = arguments.optional_choice(poly, "order", ORDERS) or usual.order
        return Condition(dtype, bounds, order, scale % q, arguments.where(poly))


def _range(poly: dsl.Poly) -> Range:
    given: object = poly.range
    if isinstance(given, tuple | list) and [type(bound) for bound in given] == [int, int]:
        low, high = given
        if low <= high:
            return low, high
    message = f"range cannot be {arguments.shown(given)}"
    raise error(poly, "range", message, "write range=(low, high); both ends are included.")


def product_chain(
    schedule: dsl.Schedule, kernels: Sequence[Kernel], prefix: str
) -> tuple[str, ...]:
    """The kernels that multiply two polynomials, in order, if the schedule has them."""
    if schedule.chain is not None:
        names = [kernel.symbol.removeprefix(f"{prefix}_") for kernel in kernels]
        listed = arguments.listed(schedule, "chain", '["ntt", "pointwise", "invntt"]')
        return tuple(f"{prefix}_{arguments.choice(schedule, 'chain', n, names)}" for n in listed)
    first = {kernel.computes: kernel for kernel in reversed(kernels)}
    if not {"ntt", "pointwise", "invntt"} <= first.keys():
        return ()
    product, wanted = first["pointwise"].buffers[0].ensures, first["invntt"].buffers[0].requires
    reverses = "bitrev" in first and product and wanted and product.order != wanted.order
    steps = ("ntt", "pointwise", *(["bitrev"] if reverses else []), "invntt")
    return tuple(first[step].symbol for step in steps)

"""Pointwise in whole registers, with each block's product written out."""

from collections.abc import Iterator
from enum import Enum, auto
from functools import partial
from itertools import product

from nttforge.idioms.interface import Arithmetic, Held
from nttforge.idioms.products.operands import Operands
from nttforge.idioms.products.sums import Product, ProductSum, Summing
from nttforge.idioms.scope import Scope
from nttforge.kernels.ring.block_products import ZETA, BlockProducts
from nttforge.kernels.ring.entries import Group, Scalars, Writer, scalar_choices
from nttforge.kernels.ring.function import bounds
from nttforge.numbers.interval import INT32, Interval, hull

_MOST_KEPT = 4  # registers of each operand that are worth holding from one output to the next


class _ZetaOn(Enum):
    """X^d = zeta, so the products of degree d and more need that factor. Where it is applied."""

    SUM = auto()  # their sum
    OPERAND = auto()  # b's entries, first
    PAIR = auto()  # the same, and the next block, whose zeta is the negative, subtracts them


def scalar_writers(products: BlockProducts) -> Iterator[Writer]:
    """The sweep's only twiddle array must hold each block's zeta."""
    site, block = products.arrays.site, products.ring.block
    whole = bounds(products.a.before) * bounds(products.b.before)
    outgrows = not whole.scaled(block * products.terms).within(INT32.inset(products.ring.q << 1))
    choices = scalar_choices(products.request, products.arrays)
    for scalars, piece_bits, zeta_on in product(
        choices, products.piece_sizes, _zeta_places(products)
    ):
        duals = scalars.words and site.machine.has("smlald")
        how = Summing(piece_bits, packs=duals and zeta_on is not _ZetaOn.SUM)
        yield partial(_write, products, scalars, how, zeta_on)
        if duals and outgrows and block * products.terms > 2:
            yield partial(_write, products, scalars, how._replace(packs=True, widens=True), zeta_on)


def _zeta_places(products: BlockProducts) -> Iterator[_ZetaOn]:
    yield _ZetaOn.SUM
    block, arrays = products.ring.block, products.arrays
    residues = Interval.around_zero(products.ring.q)
    # If the product with zeta is wider than b, it may need pieces that b does not.
    suits = bounds(products.b.before).width >= residues.high or not products.needs_pieces(residues)
    if block > 1 and products.terms == 1 and suits:
        yield _ZetaOn.OPERAND
        if block == 2 and arrays.leading.order == "bitrev" and not arrays.orders_differ:
            yield _ZetaOn.PAIR


def _write(
    products: BlockProducts,
    scalars: Scalars,
    how: Summing,
    zeta_on: _ZetaOn,
    scope: Scope,
    idiom: Arithmetic,
) -> Group:
    operands = scalars.operands(scope, idiom)
    writer = _BlockWriter(products, operands, how, zeta_on)
    entries = max(products.ring.block, 2 if scalars.words else 1)
    starts = (0, entries) if zeta_on is _ZetaOn.PAIR else (0,)
    results = [x for start in starts for x in writer.write(range(start, start + entries))]
    reach = hull(x.range for x in results)
    return Group(len(results), reach, products.scales_with(writer.cheap_factors))


class _BlockWriter:
    def __init__(
        self, products: BlockProducts, operands: Operands, how: Summing, zeta_on: _ZetaOn
    ) -> None:
        self.products, self.operands, self.how, self.zeta_on = products, operands, how, zeta_on
        self.zeta_times: dict[Held, Held] = {}  # b's entries, times zeta
        self.cheap_factors: tuple[int, ...] = ()

    def write(self, indices: range) -> list[Held]:
        """One block, or the two entries of a word."""
        products, operands = self.products, self.operands
        if len(indices) <= 2:
            results = self.outputs(indices)
            operands.store(results, products.r.cells(indices))
            return results
        reloads = len(indices) * products.terms > _MOST_KEPT * (2 if self.how.packs else 1)
        # r may be a or b. The first output reads all of both, but may not be the last to do so.
        waits = reloads and bool(products.request.contract.aliases)
        results = []
        for index in indices:
            if reloads:
                operands.forget()
            results += self.outputs(range(index, index + 1))
            if index % 2 and not waits:
                operands.store(results[-2:], products.r.cells((index - 1, index)))
        if waits:
            operands.store(results, products.r.cells(indices))
        return results

    def outputs(self, indices: range) -> list[Held]:
        products = self.products
        wrapped = {index: ProductSum(self.operands, self.how) for index in indices}
        totals = {index: ProductSum(self.operands, self.how) for index in indices}
        for first, index in product(products.polynomials, indices):
            terms, unwrapped = self.terms(first + index), index % products.ring.block + 1
            if self.zeta_on is _ZetaOn.SUM:
                wrapped[index].add_all(terms[unwrapped:])
                totals[index].add_all(terms[:unwrapped])
            else:
                sign = 1 if index < products.ring.block else -1
                with_zeta = [Product(x, self.times_zeta(y), sign) for x, y, _ in terms[unwrapped:]]
                totals[index].add_all(terms[:unwrapped] + with_zeta)
        results = []
        for index, total in totals.items():
            # Nothing wraps into a block's last entry.
            if self.zeta_on is _ZetaOn.SUM and (index + 1) % products.ring.block:
                total.add_multiple(wrapped[index], ZETA, products.factor)
            addend = products.r.entries([index]) if products.accumulates else None
            results.append(total.result(products.factor, products.final, addend))
            self.cheap_factors = total.cheap_factors
        return results

    def times_zeta(self, y: Held) -> Held:
        if y not in self.zeta_times:
            self.zeta_times[y] = self.operands.times(y, ZETA)
        return self.zeta_times[y]

    def terms(self, index: int) -> list[Product]:
        """Each entry of a's block, with the entry of b's that takes its product to `index`."""
        a, b, block = self.products.a, self.products.b, self.products.ring.block
        degree = index % block
        start = index - degree
        return [
            Product(a.entries([start + i]), b.entries([start + (degree - i) % block]))
            for i in range(block)
        ]

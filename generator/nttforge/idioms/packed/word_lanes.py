"""Two unsigned coefficients to a register on a core without lanes: low + 2^16 high, as one integer.

Sums and differences take one instruction for both. The lanes are parted only to be multiplied.
"""

from dataclasses import replace

from nttforge.idioms.interface import Arithmetic, Cells, Held, Terms, Twiddle, Use
from nttforge.idioms.scalar.plantard import BiasedPlantard
from nttforge.idioms.scalar.scalar import outputs
from nttforge.idioms.scope import Factor, Scope
from nttforge.ir.nodes import Const, Item
from nttforge.numbers.interval import INT32, UINT16, Interval

_BOTH = 0x10001
_SIGN = 0x8000
_ONE = Twiddle((Factor(), Factor()))


class WordLanes(Arithmetic):
    family = "plantard"
    description = "packed sums, biased plantard products"
    lanes = 2
    gathers = True
    holds = UINT16

    def __init__(self, multiplier: BiasedPlantard) -> None:
        self.multiplier, self.q = multiplier, multiplier.q
        self.accepts, self.centre = multiplier.accepts, multiplier.centre
        self.stores = Interval(self.accepts.low, multiplier.ceiling)
        self.growth = (self.q + 1) // 2

    def room(self, use: Use) -> Interval:
        return INT32 if use.apart else self.holds

    def window(self, x: Held) -> Interval:
        apart = len(x.registers) == 2 or (x.cells and not x.cells.fill_a_word)
        return self.accepts if apart else self.accepts & self.holds

    def _loaded(self, scope: Scope, x: Held) -> Held:
        if x.cells is None:
            return x
        pointer, offsets = x.cells
        stored = x.unbiased_range
        if not x.cells.fill_a_word:
            loaded = {at: scope.load_entry(pointer, at, stored) for at in _nearest(scope, offsets)}
            return Held(x.range, tuple(loaded[at] for at in offsets), owed=x.owed)
        word = scope.load(pointer, offsets[0], "32")
        if stored.low >= 0:
            return Held(x.range, (word,), owed=x.owed)
        word = scope.code.op("eor", word, self._signs(scope), note="signed lanes, plus 32768")
        return Held(x.range, (word,), owed=x.owed - _SIGN)

    def _signs(self, scope: Scope) -> Const:
        return scope.code.const(_SIGN * _BOTH, "signs")

    def _joined(self, scope: Scope, x: Held) -> Held:
        x = self._loaded(scope, x)
        if len(x.registers) == 1:
            return x
        low, high = x.registers
        return replace(x, registers=(scope.code.shifted("add", low, high, "lsl", 16),))

    def _paid(self, scope: Scope, x: Held) -> Held:
        if not x.owed:
            return x
        amount = x.owed * (_BOTH if len(x.registers) == 1 else 1)
        registers = tuple(scope.code.add(r, amount, "bias") for r in x.registers)
        scope.describe(registers[-1], "biased", x.range)
        return Held(x.range, registers)

    def _parted(self, scope: Scope, x: Held) -> Held:
        """Needs packed lanes within [0, 65535]."""
        x = self._paid(scope, self._loaded(scope, x))
        if len(x.registers) == 2:
            return x
        code, (word,) = scope.code, x.registers
        return Held(x.range, (code.op("uxth", word), code.op("lsr", word, 16)))

    def settle(self, scope: Scope, x: Held, use: Use) -> Held:
        x = self._loaded(scope, x)
        if not use.apart:
            return self._paid(scope, self._joined(scope, x))
        if len(x.registers) == 1 and not x.range.within(self.holds):
            bias = x.range.bias_into(self.holds, self.q, self.centre)
            assert bias is not None, "the planner keeps every value narrow enough for a lane"
            return self._paid(scope, self._parted(scope, x.biased(bias)).biased(-bias))
        return self._parted(scope, x)

    def product(self, scope: Scope, terms: Terms, use: Use) -> Held:
        ((x, w),) = terms
        code, multiplier = scope.code, self.multiplier
        lanes = list(zip(self._parted(scope, x).registers, w.lanes, strict=True))
        gives = Interval(0, self.q - 1) if use.stored else multiplier.gives(x.range)

        def multiply(lane: Item, factor: Factor) -> Item:
            if use.stored:
                return multiplier.canonical(scope, lane, factor)
            return multiplier.multiply(scope, [(lane, factor)])

        registers: tuple[Item, ...] = (multiply(*lanes[0]),)
        if not use.apart and x.range.low >= multiplier.lowest_operand(16):
            # The high product appears in the top half, just where it is wanted.
            top = multiplier.scaled_residue(scope, *lanes[1], "lsr" if use.stored else "asr", 16)
            top = code.op("and", top, code.const(0xFFFF << 16, "mask"))
            registers = (code.op("add", registers[0], top),)
        else:
            registers += (multiply(*lanes[1]),)
        product = Held(gives, registers)
        product = product if use.apart else self._joined(scope, product)
        scope.describe(product.registers[-1], "products", gives)
        return product

    def add_sub(self, scope: Scope, a: Held, b: Held, use: Use) -> tuple[Held, Held]:
        a, b = self._loaded(scope, a), self._loaded(scope, b)
        if len(a.registers) != len(b.registers):
            a, b = (
                self.settle(scope, x, use) if use.apart else self._joined(scope, x) for x in (a, b)
            )
        elif not use.apart:
            a, b = self._joined(scope, a), self._joined(scope, b)
        totals, differences = [], []
        for x, y in zip(a.registers, b.registers, strict=True):
            totals.append(scope.code.op("add", x, y))
            differences.append(scope.code.op("sub", x, y))
        return outputs(scope, a, b, tuple(totals), tuple(differences))

    def reduce(self, scope: Scope, x: Held, target: Interval) -> Held | None:
        signed_word = x.cells and x.cells.fill_a_word and x.unbiased_range.low < 0
        owed = x.owed - (_SIGN if signed_word else 0)
        lanes = x.range.shifted(-owed)
        rebias = 0 if lanes.within(self.holds) else lanes.bias_into(self.holds, self.q)
        if rebias is None:
            return None
        lanes, owed = lanes.shifted(rebias), owed - rebias
        rough = self._without_top_bits(lanes).shifted(owed)
        needs_rough = x.range.bias_into(self.window(x), self.q) is None
        bias = rough.bias_into(self.accepts & self.holds, self.q, self.centre)
        cheap = rough.bias_into(target, self.q, self.centre)
        exact = self._exact_reduction(target)
        if cheap is None and (exact is None or (needs_rough and bias is None)):
            return None
        x = self._loaded(scope, x)
        with scope.code.about("reduce"):
            if cheap is not None or needs_rough:
                word = self._paid(scope, replace(self._joined(scope, x), owed=rebias)).registers[0]
                x = Held(rough, (self._drop_top_bits(scope, word),), owed=owed)
                scope.describe(x.registers[0], "same residues", x.unbiased_range)
            if cheap is not None:
                return x.biased(cheap)
            assert exact
            if not x.range.within(self.window(x)):
                x = x.biased(x.range.bias_into(self.window(x), self.q, self.centre) or 0)
            use, bias = exact
            return self.product(scope, [(x, _ONE)], use).biased(bias)

    def _exact_reduction(self, target: Interval) -> tuple[Use, int] | None:
        """A product with 1, canonical or centred, and the bias that takes it into `target`."""
        for stored, gives in (
            (True, Interval(0, self.q - 1)),
            (False, self.multiplier.gives(target)),
        ):
            bias = 0 if gives.within(target) else gives.bias_into(target, self.q, self.centre)
            if bias is not None:
                return Use(stored=stored), bias
        return None

    def _without_top_bits(self, lanes: Interval) -> Interval:
        shift = max(self.q.bit_length(), 12)
        step = (1 << shift) // self.q * self.q
        pieces = [
            (lanes & Interval(top << shift, (top + 1 << shift) - 1)).shifted(-top * step)
            for top in range(lanes.low >> shift, (lanes.high >> shift) + 1)
        ]
        return Interval(min(piece.low for piece in pieces), max(piece.high for piece in pieces))

    def _drop_top_bits(self, scope: Scope, word: Item) -> Item:
        """Each lane's top bits estimate its quotient, and one multiplication serves both."""
        code, shift = scope.code, max(self.q.bit_length(), 12)
        step = (1 << shift) // self.q * self.q
        tops = code.op("and", word, code.const((0xFFFF >> shift << shift) * _BOTH, "tops"))
        multiple = scope.modulus() if step == self.q else code.const(step, "barrett")
        return code.multiply_subtract(code.op("lsr", tops, shift), multiple, word)

    def store(self, scope: Scope, x: Held, cells: Cells, final: Interval | None) -> str:
        code, (pointer, offsets) = scope.code, cells
        x = self._loaded(scope, x)
        if len(x.registers) == 2 and not cells.fill_a_word:
            lanes = dict(zip(offsets, self._paid(scope, x).registers, strict=True))
            for offset in _nearest(scope, offsets):
                code.store(pointer, offset, lanes[offset], "16")
            return ""
        wraps = x.range.low < 0
        (word,) = self._paid(scope, self._joined(scope, x).biased(_SIGN * wraps)).registers
        if wraps:
            word = code.op("eor", word, self._signs(scope), note="back to signed lanes")
        if cells.fill_a_word:
            code.store(pointer, offsets[0], word)
        else:
            code.store(pointer, offsets[0], word, "16")
            code.store(pointer, offsets[1], code.op("lsr", word, 16), "16")
        return ""


def _nearest(scope: Scope, offsets: tuple[int, ...]) -> list[int]:
    """In the order that moves the pointer least."""
    return sorted(offsets, key=lambda offset: abs(offset - scope.code.last_offset))

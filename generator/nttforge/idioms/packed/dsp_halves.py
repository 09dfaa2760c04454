"""One coefficient to a register, but neighbours are used straight from the word that they share.

The DSP extension multiplies either half of a register, so such a value needs no load of its own.
"""

from collections.abc import Sequence
from dataclasses import replace

from nttforge.idioms.interface import Arithmetic, Cells, Held, NextUse, Terms
from nttforge.idioms.packed.dsp_lanes import LanePlantard
from nttforge.idioms.scalar.plantard import RoundedPlantard
from nttforge.idioms.scalar.scalar import Scalar, outputs
from nttforge.idioms.scope import Scope
from nttforge.idioms.site import Site
from nttforge.ir.machine import Machine
from nttforge.ir.nodes import COEFFICIENT, Item
from nttforge.ir.operations import EXTEND16
from nttforge.numbers.interval import INT16, Interval

_LOW, _HIGH = "low half", "high half"  # of the register; the other half is of no concern


class _EitherPlantard(RoundedPlantard):
    """A deferred product may yet be written for one half of a word, and then it is not rounded."""

    def gives(self, operand: Interval) -> Interval:
        return Interval.around_zero((self.q + 1) // 2)


class DspHalves(Scalar):
    method = RoundedPlantard.method

    def __init__(self, machine: Machine, q: int, terms: int) -> None:
        self.plantard = _EitherPlantard(machine, q, terms)
        self.one_lane = LanePlantard(machine, q)
        super().__init__(self.plantard, entry_bytes=2)
        self.capabilities = self.capabilities._replace(unreduced=False)  # it would be no shorter

    @classmethod
    def variants(cls, site: Site) -> Sequence[Arithmetic]:
        if not site.entries_share_words:
            return []
        return [cls(site.machine, site.q, terms) for terms in (2, 1)]

    def register(self, scope: Scope, x: Held, addend: Item | None = None) -> Item:
        if x.lane_format:
            (word,) = x.registers
            if x.lane_format == _LOW:
                return scope.once(EXTEND16, word)
            return scope.once("asr", word, 16)
        operands = [operand for operand, _ in x.terms]
        if not _are_halves(operands):
            return super().register(scope, x, addend)
        if cells := _one_word(operands):
            word = scope.load(cells.pointer, cells.offsets[0], "32")
        else:
            word = scope.once("pkhbt", operands[0].registers[0], operands[1].registers[0], 16)
        low, high = (w.lanes[0] for _, w in x.terms)
        return self.plantard.multiply_halves(scope, word, low, high, addend)

    def product(self, scope: Scope, terms: Terms, use: NextUse) -> Held:
        """Operands that are still in memory stay there, until it is clear how best to load them."""
        operands = [x for x, _ in terms]
        if _are_halves(operands) or all(x.cells and not x.owed for x in operands):
            return Held(self.plantard.gives(operands[0].range), terms=tuple(terms))
        return super().product(scope, terms, use)

    def add_sub(self, scope: Scope, a: Held, b: Held, use: NextUse) -> tuple[Held, Held]:
        code = scope.code
        results = (a.unbiased_range + b.unbiased_range) | (a.unbiased_range - b.unbiased_range)
        if not results.within(INT16):
            return super().add_sub(scope, a, b, use)
        if self.capabilities.pairs and (cells := _one_word([a, b])):
            word = scope.load(cells.pointer, cells.offsets[0], "32")
            both = code.op("sasx", word, word, role=COEFFICIENT, note="sum and difference")
            high = Held(a.range + b.range, (both,), lane_format=_HIGH)
            return high, Held(a.range - b.range, (both,), lane_format=_LOW)
        cells = _one_word([a, b.terms[0][0]]) if len(b.terms) == 1 else None
        if cells and self.one_lane.is_available():
            # a is the word's low half, and the product's operand is its high half.
            x: Item = scope.load(cells.pointer, cells.offsets[0], "32")
            twiddle = scope.constant(self.plantard.encoding, b.terms[0][1].lanes[0])
            fraction = code.op("smlawt", twiddle, x, code.const(self.one_lane.rounding, "rounding"))
            total: Item = code.op("smlawb", scope.modulus(), fraction, x)
        elif a.lane_format == _LOW and b.terms:
            (x,) = a.registers
            total = self.register(scope, b, addend=x)
        elif b.lane_format == _HIGH:
            x, (sums,) = self.register(scope, a), b.registers
            total = code.op("add_asr", x, sums, 16)
            return outputs(scope, a, b, (total,), (code.op("sub_asr", x, sums, 16),))
        else:
            return super().add_sub(scope, a, b, use)
        difference = code.op("rsb_lsl", total, x, 1)
        first, second = outputs(scope, a, b, (total,), (difference,))
        return replace(first, lane_format=_LOW), replace(second, lane_format=_LOW)

    def store(self, scope: Scope, x: Held, cells: Cells) -> None:
        if x.lane_format == _LOW:  # a halfword store ignores the other half
            x = replace(x, lane_format="")
        super().store(scope, x, cells)


def _one_word(values: list[Held]) -> Cells | None:
    """The word whose signed halves are the two values, if they are still in memory like that."""
    cells = [x.cells for x in values if x.cells and not x.owed and x.range.within(INT16)]
    if len(cells) != 2 or cells[0].pointer is not cells[1].pointer:
        return None
    word = cells[0]._replace(offsets=cells[0].offsets + cells[1].offsets)
    return word if word.fill_a_word else None


def _are_halves(values: list[Held]) -> bool:
    in_low_halves = len(values) == 2 and all(x.lane_format == _LOW and not x.owed for x in values)
    return in_low_halves or _one_word(values) is not None

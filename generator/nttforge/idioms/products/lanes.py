"""Plantard's products of the signed halves of words, summed and reduced once, on the DSP extension.

A word times a half gives s, the top 16 bits of a fraction. Then s q = 2^16 k + e, where k is the
residue, and the error e must lie in [0, 2^16).
"""

from collections.abc import Sequence
from typing import NamedTuple

from nttforge.idioms.products.fractions import nearest_error, nearest_fraction
from nttforge.idioms.scope import Factor, Scope
from nttforge.ir.nodes import Item, Value
from nttforge.numbers.interval import INT16, UINT16, Interval

_HALF = 1 << 16


class LaneSum(NamedTuple):
    factors: tuple[Factor, ...]
    rounding: int  # added to the fraction: it moves the error, and takes `moved` off the residue
    moved: int  # added to the result
    gives: Interval

    def emit(self, scope: Scope, halves: Sequence[tuple[Item, str]]) -> Value:
        """From a register and its half, "b" or "t", for each factor. It lands in a top half."""
        code = scope.code
        # Only the low half of a fraction is read, so the top half of this constant is free for q.
        constants = code.const(scope.q << 16 | self.rounding % _HALF, "modulus")
        fraction: Item = constants
        for (word, half), factor in zip(halves, self.factors, strict=True):
            fraction = code.op(f"smlaw{half}", nearest_fraction(scope, factor), word, fraction)
        if self.moved:
            return code.op("smlabt", fraction, constants, code.const(self.moved << 16, "middle"))
        return code.op("smulbt", fraction, constants)


def lane_sum(terms: Sequence[tuple[Interval, Factor]], q: int, target: Interval) -> LaneSum | None:
    """For operands in these ranges, with a result within `target`; if the conditions hold."""
    if q > INT16.high or not all(x.within(INT16) for x, _ in terms):
        return None
    scaled = Interval(0, 0)
    for x, factor in terms:  # each product drops under 1, which is under q of error
        scaled += x * nearest_error(factor, q) - UINT16.scaled(q)
    unrounded = Interval.of_quotient(scaled.low, scaled.high, _HALF)
    for moved in (0, (target.low + target.high) // 2):
        error = unrounded.shifted(moved * _HALF % q)
        if (more := error.bias_into(UINT16, q)) is None:
            continue
        error = error.shifted(more)
        residue = INT16.scaled(q) - error
        gives = Interval.of_quotient(residue.low, residue.high, _HALF).shifted(moved)
        if gives.within(target):
            rounding = (error.low - unrounded.low - moved * _HALF) // q
            return LaneSum(tuple(factor for _, factor in terms), rounding, moved, gives)
    return None

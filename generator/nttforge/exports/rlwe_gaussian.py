"""A discrete Gaussian as exact binary fractions, and the tables of its two samplers."""

from dataclasses import dataclass
from decimal import Decimal, localcontext
from functools import cached_property
from itertools import accumulate, product
from math import pi, sqrt

UNFINISHED = 0x80  # as in rlwe256_knuth_yao.c


@dataclass(frozen=True)
class Gaussian:
    """Of magnitudes: the sign is drawn apart, so each but zero counts twice."""

    width: Decimal  # sigma * sqrt(2 pi)
    cut: int  # in sigmas
    precision: int  # bits of each probability

    @property
    def bound(self) -> int:
        return int(self.cut * float(self.width) / sqrt(2 * pi))

    @cached_property
    def weights(self) -> list[int]:
        """Probabilities times 2^precision, rounded down. Zero takes what that leaves over."""
        with localcontext(prec=self.precision):  # decimal digits, so with plenty to spare
            rate = _pi() / self.width**2
            heights = [2 * (-rate * k * k).exp() for k in range(1, self.bound + 1)]
            total = 1 + sum(heights)
            others = [int(height / total * 2**self.precision) for height in heights]
        return [2**self.precision - sum(others), *others]

    def threshold_limbs(self, bits: int, count: int) -> list[list[int]]:
        """The cumulative probabilities below 1, each as `count` limbs, lowest first."""
        padding = bits * count - self.precision
        return [
            [(threshold << padding >> bits * limb) % 2**bits for limb in range(count)]
            for threshold in accumulate(self.weights[:-1])
        ]

    @cached_property
    def columns(self) -> list[int]:
        """For each level of the Knuth-Yao tree, a one bit for each magnitude with a leaf there."""
        return [
            sum((weight >> digit & 1) << row for row, weight in enumerate(self.weights))
            for digit in reversed(range(self.precision))
        ]

    def look_up_table(self, start: int, levels: int) -> list[int]:
        """Where `levels` random bits lead, from each distance that a walk can have at `start`."""
        distances = 1
        for column in self.columns[:start]:
            distances = 2 * distances - column.bit_count()
        return [
            self._walk(start, distance, bits)
            for distance in range(distances)
            for bits in product((0, 1), repeat=levels)
        ]

    def _walk(self, start: int, distance: int, bits: tuple[int, ...]) -> int:
        for column, bit in zip(self.columns[start:], bits, strict=False):
            leaves = [row for row in range(self.bound + 1) if column >> row & 1]
            distance = 2 * distance + bit
            if distance < len(leaves):
                return leaves[distance]
            distance -= len(leaves)
        return UNFINISHED + distance


def _pi() -> Decimal:
    """By Gauss and Legendre, whose every step doubles the correct digits."""
    a, b, t = Decimal(1), Decimal("0.5").sqrt(), Decimal("0.25")
    for step in range(8):
        a, b, t = (a + b) / 2, (a * b).sqrt(), t - 2**step * ((a - b) / 2) ** 2
    return (a + b) ** 2 / (4 * t)

"""A pointer's uneven steps through a loop, as the fields of one constant.

Each turn takes its step from the top of that word, and then shifts it out. The loop ends when the
word is empty, so it needs no other counter.
"""

from functools import reduce
from operator import or_
from typing import NamedTuple

SHIFT_OUT = "shift_out"  # (x, k): x shifted left by k, as the test of a loop that stops at 0
_WORD_BITS = 32


class Leaps(NamedTuple):
    word: int
    bits: int  # of a field
    scale: int  # a field counts units of 2^scale bytes
    travel: int  # in bytes, over all the turns

    @staticmethod
    def of(steps: tuple[int, ...]) -> "Leaps | None":
        """For positive steps in bytes, one between each two turns; or None if they do not fit."""
        every = reduce(or_, steps)
        # Fields that count single bytes save an instruction in each turn.
        for scale in (0, (every & -every).bit_length() - 1):
            bits = (every >> scale).bit_length()
            # The last turn's field need only keep the word from being empty, so it may be cut off.
            if (spare := _WORD_BITS - bits * len(steps)) < 1:
                continue
            fields = reduce(lambda word, step: word << bits | step >> scale, steps, 0)
            last = 1 << bits - 1 + scale
            return Leaps((2 * fields + 1) << spare - 1, bits, scale, sum(steps) + last)
        return None

    @property
    def top_field(self) -> int:
        """How far to shift the word right for it."""
        return _WORD_BITS - self.bits

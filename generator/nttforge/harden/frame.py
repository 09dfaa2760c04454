"""The words of the stack frame that the countermeasures share."""

from nttforge.ir.builder import Builder
from nttforge.ir.nodes import STACK, Item

# Offsets. The output's address is kept twice, so that no single fault can misdirect
# both the check and the clearing.
ALARM, TALLY, TO_CHECK, TO_CLEAR, SUMS = 0, 4, 8, 12, 16
MOST_BLOCKS = 16  # of a checksum; each has a word at SUMS
FRAME_BYTES = SUMS + 4 * MOST_BLOCKS


def raise_alarm_unless_zero(code: Builder, word: Item, note: str) -> None:
    alarm = code.op("orr", code.load(STACK, ALARM, note="alarm"), word, note=note)
    code.store(STACK, ALARM, alarm)

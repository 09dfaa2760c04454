"""What decides which idioms a kernel can use."""

from typing import NamedTuple

from nttforge.ir.machine import Machine


class Site(NamedTuple):
    machine: Machine
    q: int
    entry_bytes: int  # of the kernel's widest array
    aligned: bool  # its arrays start on a word boundary

    @property
    def entries_fill_words(self) -> bool:
        return 8 * self.entry_bytes == self.machine.word_bits

    @property
    def entries_share_words(self) -> bool:
        """Whether one load can fetch two neighbouring 16-bit entries."""
        return self.machine.word_bits == 32 and self.entry_bytes == 2 and self.aligned

"""Differential tests: the kernel runs in mspdebug, and the C core, too big for it, on the host."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from nttcheck.binary.image import Image
from nttcheck.binary.placement import place
from nttcheck.differential.cases import GUARD, Arena
from nttcheck.differential.harness import Reply
from nttcheck.differential.host_core import HostCore
from nttcheck.errors import BadInput
from nttcheck.isa.msp430.simulator import Simulator
from nttcheck.spec.contract import Buffer, Kernel, Ring
from nttcheck.spec.cores import Target

_STACK_BYTES = 1024


@dataclass(frozen=True)
class MspdebugHarness:
    ring: Ring
    target: Target
    core: HostCore
    chip: Simulator
    simulator: str = "mspdebug"

    def call(self, kernel: Kernel, arena: Arena, memory: bytes) -> Reply:
        """The arena ends where flash begins, and the stack lies below it."""
        layout, image = self.target.core.memory, self.chip.image
        start = (layout.flash - arena.size) // GUARD * GUARD
        free = max([layout.ram, *(s.end for s in image.segments if s.address < layout.flash)])
        if start - _STACK_BYTES < free:
            raise BadInput(
                f"the buffers of {kernel.symbol} do not fit the RAM of {self.target.name}",
                where=kernel.where,
                fix="use a smaller ring, or fewer terms.",
            )
        placement = place(image, layout, kernel)
        arguments = [
            start + arena.offset(argument) if isinstance(argument, Buffer) else word
            for argument, word in zip(kernel.arguments, placement.arguments, strict=True)
        ]
        stack_pointer = start - 2 * (len(arguments) + 1)
        finished = self.chip.call(placement.entry, arguments, stack_pointer, {start: memory})
        after = finished.memory[start : start + arena.size]
        expected = self.core.expected(kernel, arena, memory)
        return Reply(after, expected, next(iter(finished.clobbered), None))


@contextmanager
def start_in_mspdebug(
    image: Image, target: Target, ring: Ring, kernels: Sequence[Kernel], timeout: float
) -> Iterator[MspdebugHarness]:
    with tempfile.TemporaryDirectory(prefix="nttcheck-") as name:
        chip = Simulator(image, target, Path(name), timeout)
        yield MspdebugHarness(ring, target, HostCore(ring, Path(name)), chip)

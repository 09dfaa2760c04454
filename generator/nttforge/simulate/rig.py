"""One kernel in the emulator, which can be run many times and stopped anywhere."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import unicorn

from nttcheck.binary.image import Image
from nttcheck.binary.placement import place
from nttcheck.emulation.emulator import FILL, MAX_INSTRUCTIONS
from nttcheck.errors import CheckFailed
from nttcheck.isa.arm.emulator import PAGE, ThumbEmulator
from nttcheck.spec.contract import Kernel
from nttcheck.spec.cores import Target
from nttforge.numbers.bits import Numbers

_unicorn: Any = unicorn  # its classes are only partly annotated

# A stray pointer meets RAM around the buffers, as on a chip, and does not crash at once.
_RAM_AROUND = 0x4000
_CALLEE_SAVED = (*(f"r{number}" for number in range(4, 12)), "sp")

BEQ, BNE = 0xD000, 0xD100  # the 16-bit encodings, without their distance


@dataclass(frozen=True)
class Snapshot:
    """Registers and RAM at one moment."""

    registers: Any
    memory: tuple[tuple[int, bytes], ...]


class Rig:
    def __init__(self, image: Image, target: Target, kernel: Kernel) -> None:
        self.image, self.kernel = image, kernel
        self.emulator = ThumbEmulator(image, target)
        self.uc = self.emulator.uc
        self.placement = place(image, target.core.memory, kernel)
        self.return_address = target.core.memory.return_address
        self._ram = [
            (self.placement.addresses[buffer.name] - _RAM_AROUND, buffer.size + 2 * _RAM_AROUND)
            for buffer in kernel.memory
        ]
        for address, size in self._ram:
            self.emulator.write(address, bytes([FILL]) * size)
        stack = target.core.memory
        self._ram.append((stack.stack_top - stack.stack_bytes, stack.stack_bytes))
        self._protect_flash()
        self.saved: dict[str, int] = {}  # the registers at the call

    def _protect_flash(self) -> None:
        """A stray store then crashes, and cannot damage the code for later runs."""
        for segment in self.image.segments:
            for page in range(segment.address // PAGE, -(-segment.end // PAGE)):
                self.uc.mem_protect(page * PAGE, PAGE, unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)

    def draw(self, random: np.random.Generator) -> dict[str, Numbers]:
        """Inputs that the contract allows."""
        return {
            buffer.name: random.integers(*buffer.requires.range, buffer.length, endpoint=True)
            for buffer in self.kernel.buffers
            if buffer.requires
        }

    def load(self, inputs: dict[str, Numbers], random: np.random.Generator) -> None:
        """Get ready to call, with fresh bytes for a kernel that takes randomness."""
        if randomness := self.kernel.randomness:
            inputs = {**inputs, randomness.name: random.integers(0, 256, randomness.length)}
        self.saved = self.emulator.enter(self.emulator.load_kernel(self.kernel, inputs)[1])

    def remember(self) -> Snapshot:
        memory = tuple((address, self.emulator.read(address, size)) for address, size in self._ram)
        return Snapshot(self.uc.context_save(), memory)

    def go_back_to(self, start: Snapshot) -> None:
        self.uc.context_restore(start.registers)
        for address, data in start.memory:
            self.uc.mem_write(address, data)

    def run(self, start: int, instructions: int) -> bool:
        """Run at most so many instructions from this address. False if the core faults."""
        try:
            self.uc.emu_start(start | 1, self.return_address, count=instructions)
        except _unicorn.UcError:
            return False
        return True

    def run_to_the_end(self) -> None:
        """The loaded call, without a fault, and through any hooks that were just added."""
        self.uc.ctl_flush_tb()
        if not (self.run(self.placement.entry, MAX_INSTRUCTIONS) and self.returned):
            fix = "nttforge build says what is wrong with it."
            raise CheckFailed(f"{self.kernel.symbol} fails even without a fault", fix=fix)

    @property
    def returned(self) -> bool:
        return self.emulator.register("pc") == self.return_address

    @property
    def caller_is_intact(self) -> bool:
        return all(self.emulator.register(name) == self.saved[name] for name in _CALLEE_SAVED)

    def output(self) -> Numbers:
        buffer = self.kernel.buffers[0]
        data = self.uc.mem_read(self.placement.addresses[buffer.name], buffer.size)
        return np.frombuffer(data, (buffer.ensures or buffer).dtype.numpy).astype(np.int64)

    def halfword(self, address: int) -> int:
        return int.from_bytes(self.uc.mem_read(address, 2), "little")

    def instruction_bytes(self, address: int) -> int:
        return 4 if self.halfword(address) >= 0xE800 else 2

    def forward_target(self, address: int, opcode: int) -> int | None:
        """Where the instruction goes, if it is this short branch and goes forwards."""
        distance = self.halfword(address) - opcode
        return address + 4 + 2 * distance if 0 <= distance < 0x80 else None

"""Call a function in mspdebug's simulator, while a timer's handler keeps using the multiplier."""

import re
import struct
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from nttcheck.binary.image import Image, Segment, load_image
from nttcheck.binary.resources import render
from nttcheck.binary.toolchain import compile_file, link
from nttcheck.binary.tools import find_tool
from nttcheck.errors import BadInput, CheckFailed
from nttcheck.isa.msp430.decode import ARGUMENTS, GIE, MULTIPLIER, NAMES, Mode, Undefined, decode
from nttcheck.isa.msp430.emulator import changed_by_call, junk
from nttcheck.spec.cores import Target

TIMER_VECTOR = 0xFFF2
_REGISTER = re.compile(r"\( ?(PC|SP|SR|R\d+): +([0-9a-f]+)\)")


@dataclass(frozen=True)
class Finished:
    registers: Sequence[int]
    memory: bytes  # all 64 KB
    clobbered: tuple[str, ...]
    interrupts: int  # how many were served, modulo 2^16


def _swap_multipliers(memory: bytearray, code: Segment, base: int) -> None:
    """mspdebug has a multiplier only at 0x130, so absolute operands there and at `base` swap."""
    moved = {register: register - MULTIPLIER.start + base for register in MULTIPLIER}
    moved |= {there: here for here, there in moved.items()}
    address = code.address
    while address < code.end:
        try:
            instruction = decode(bytes(memory[address : address + 6]), address)
        except Undefined:
            address += 2
            continue
        places = (instruction.source, address + 2), (instruction.destination, instruction.next - 2)
        for operand, at in places:
            if operand.mode is Mode.ABSOLUTE and operand.value in moved:
                struct.pack_into("<H", memory, at, moved[operand.value])
        address = instruction.next


class Simulator:
    """Every call starts afresh from the image, in a process of its own. `folder` is for scratch."""

    def __init__(self, image: Image, target: Target, folder: Path, timeout: float = 30) -> None:
        self.image, self.folder, self.timeout = image, folder, timeout
        self._return_address = home = target.core.memory.return_address
        self._tool = find_tool("mspdebug")
        (folder / "handler.S").write_text(render("msp430_handler.S.j2"))
        compile_file(folder / "handler.S", folder / "handler.o", target)
        script = f"SECTIONS {{ .text {home:#x} : {{ *(.text) }} }}"
        link([folder / "handler.o"], script, folder / "handler.elf", target)
        handler = load_image(folder / "handler.elf")
        self._served = handler.symbol("served").address
        self._memory = bytearray(b"\xff" * (1 << 16))
        for segment in (*image.segments, *handler.segments):
            fits = segment.address >= 0x200 and segment.end <= home
            if not fits and segment not in handler.segments:
                raise BadInput(
                    f"{segment.name}, at {segment.address:#x}, does not fit the simulator",
                    why=f"The code under test may lie in 0x200-{home:#x}.",
                    fix="give the kernels' sources or objects, not a whole linked firmware.",
                )
            self._memory[segment.address : segment.end] = segment.data
        for segment in image.segments:
            if segment.executable and target.multiplier_base != MULTIPLIER.start:
                _swap_multipliers(self._memory, segment, target.multiplier_base)
        struct.pack_into("<H", self._memory, TIMER_VECTOR, handler.symbol("handler").address)
        self._start = handler.symbol("start").address

    def call(
        self,
        entry: int,
        arguments: Sequence[int],
        stack_pointer: int,
        contents: Mapping[int, bytes],
    ) -> Finished:
        """Arguments are 16-bit words, and `contents` go to their addresses first."""
        memory = bytearray(self._memory)
        for address, data in contents.items():
            memory[address : address + len(data)] = data
        # The start-up code sets the timer going, and then "returns" to the entry.
        stacked = [entry, self._return_address, *arguments[len(ARGUMENTS) :]]
        struct.pack_into(f"<{len(stacked)}H", memory, stack_pointer - 2, *stacked)
        registers = [self._start, stack_pointer - 2, GIE, 0, *map(junk, range(4, 16))]
        for number, word in zip(ARGUMENTS, arguments, strict=False):
            registers[number] = word
        (self.folder / "before.bin").write_bytes(memory[0x200:])
        output = self._run(
            "simio add hwmult multiplier",
            "simio add timer timer",
            "load_raw before.bin 0x200",
            *(f"set {number} {word:#x}" for number, word in enumerate(registers)),
            f"setbreak {self._return_address:#x}",
            "run",
            "save_raw 0x200 0xfe00 after.bin",
        )
        last = {name.lower(): int(value, 16) for name, value in _REGISTER.findall(output)}
        registers = [last.get(name, 0) for name in NAMES]
        if registers[0] != self._return_address:
            raise CheckFailed(
                "the simulated core stopped before the return",
                why=output.strip().splitlines()[-1:],
                fix="look for a stray branch, or an instruction that the core lacks.",
            )
        after = bytes(0x200) + (self.folder / "after.bin").read_bytes()
        (served,) = struct.unpack_from("<H", after, self._served)
        return Finished(registers, after, changed_by_call(registers, stack_pointer), served)

    def _run(self, *commands: str) -> str:
        try:
            return subprocess.run(
                [self._tool, "-n", "-q", "sim", *commands],
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
                timeout=self.timeout,
                check=False,
            ).stdout
        except subprocess.TimeoutExpired:
            raise CheckFailed(
                f"no answer from mspdebug in {self.timeout:g} s",
                fix="look for a loop that never ends.",
            ) from None

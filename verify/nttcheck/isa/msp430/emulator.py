"""Runs MSP430 code on numbers. It shares only the decoder with the prover, which it checks."""

from collections.abc import Callable, Sequence

from nttcheck.binary.image import Image
from nttcheck.binary.placement import entry_stack_pointer
from nttcheck.emulation.emulator import FILL, MAX_INSTRUCTIONS, Block, Call, Emulator
from nttcheck.errors import BadInput
from nttcheck.isa.msp430.decode import (
    ARGUMENTS,
    CALLEE_SAVED,
    CARRY,
    CG,
    FLAGS,
    GIE,
    JUMPS,
    MAC,
    MACS,
    MPY,
    MPYS,
    MULTIPLIER,
    NAMES,
    NEGATIVE,
    OP2,
    OVERFLOW,
    PC,
    RESHI,
    RESLO,
    SP,
    SR,
    SUMEXT,
    ZERO,
    Instruction,
    Mode,
    Operand,
    Undefined,
    decode,
    signed,
)
from nttcheck.isa.msp430.endless import EndlessLoopWatch
from nttcheck.spec.cores import Target

_UNMAPPED, _RAM, _VARIABLES, _FLASH, _MULTIPLIER = range(5)
Step = Callable[[], None]


class _Crash(Exception):
    pass


def junk(register: int) -> int:
    """What a register holds on entry, if it carries no argument."""
    return (0x9E37 * register) & 0xFFFF


class Msp430Emulator(Emulator):
    """A call starts with interrupts enabled, though none ever arrives."""

    def __init__(self, image: Image, target: Target) -> None:
        super().__init__(image, target)
        self.registers = [0] * 16
        self._bytes, self._kinds = bytearray(1 << 16), bytearray(1 << 16)
        self._free = self.memory.buffers
        self._operation = MPY
        self._blocks: dict[int, tuple[list[tuple[int, Step]], int]] = {}
        self._on_image_read: Callable[[int, int, int], None] | None = None
        base, size = target.multiplier_base, MULTIPLIER.stop - MULTIPLIER.start
        self._moved_by = base - MULTIPLIER.start
        self._kinds[base : base + size] = bytes([_MULTIPLIER]) * size
        stack = range(self.memory.stack_top - self.memory.stack_bytes, self.memory.stack_top)
        for segment in image.segments:
            meets_stack = segment.address < stack.stop and stack.start < segment.end
            if segment.end > 1 << 16 or meets_stack:
                raise BadInput(
                    f"{segment.name}, at {segment.address:#x}, does not fit the emulated chip",
                    why=f"It has 64 KB, with the stack at {stack[0]:#x}-{stack.stop:#x}.",
                    fix="give the kernels' sources or objects, not a whole linked firmware.",
                )
            if _MULTIPLIER in self._kinds[segment.address : segment.end]:
                raise BadInput(
                    f"{segment.name}, at {segment.address:#x}, covers the multiplier at {base:#x}",
                    why=f"The emulated chip keeps variables from {self.memory.ram:#x} up to it.",
                    fix="pass large arrays as arguments.",
                )
            kind = _VARIABLES if segment.writable else _FLASH
            self._bytes[segment.address : segment.end] = segment.data
            self._kinds[segment.address : segment.end] = bytes([kind]) * len(segment.data)

    def write(self, address: int, data: bytes) -> None:
        end = address + len(data)
        if end > 1 << 16 or _FLASH in self._kinds[address:end]:
            raise BadInput(
                f"the buffers do not fit the RAM of {self.target.name}",
                why=f"They may take {self.memory.flash - self.memory.buffers:,} bytes in all.",
                fix="use a smaller ring, or fewer terms.",
            )
        self._bytes[address:end] = data
        self._kinds[address:end] = self._kinds[address:end].replace(b"\0", bytes([_RAM]))

    def read(self, address: int, size: int) -> bytes:
        return bytes(self._bytes[address : address + size])

    def allocate(self, data: bytes, offset: int = 0) -> int:
        address = self._free + 16 + offset
        self.write(address, data)
        self._free = (address + len(data) + 15) // 16 * 16
        return address

    def register(self, name: str) -> int:
        return self.registers[NAMES.index(name)]

    def call(
        self,
        function: str | int,
        arguments: Sequence[int] = (),
        *,
        trace: bool = False,
        on_block: Callable[[int, int], None] | None = None,
        on_image_read: Callable[[int, int, int], None] | None = None,
        max_instructions: int = MAX_INSTRUCTIONS,
    ) -> Call:
        """Each argument is one 16-bit word: pass a long as two, the low one first."""
        entry = self.image.symbol(function).address if isinstance(function, str) else function
        registers, blocks, left = self.registers, list[Block](), max_instructions
        self._enter(entry, arguments)
        self._on_image_read = on_image_read
        try:
            while (start := registers[PC]) != self.memory.return_address:
                steps, end = self._blocks.get(start) or self._translate(start)
                if (left := left - len(steps)) < 0:
                    limit = f"{max_instructions:,} instructions"
                    raise self._fault(entry, f"did not return within {limit}")
                if trace:
                    blocks.append((start, end - start))
                if on_block:
                    on_block(start, end - start)
                for address, step in steps:
                    registers[PC] = address
                    step()
        except _Crash as crash:
            raise self._fault(entry, f"crashed: {crash}") from None
        changed = changed_by_call(registers, entry_stack_pointer(self.memory))
        return Call(registers[ARGUMENTS[0]], changed, tuple(blocks))

    def require_return(self, entry: int, arguments: Sequence[int]) -> None:
        self.call(entry, arguments, on_block=EndlessLoopWatch(self, self.registers, entry).block)

    def _enter(self, entry: int, arguments: Sequence[int]) -> None:
        memory, words = self.memory, [argument & 0xFFFF for argument in arguments]
        self.write(memory.stack_top - memory.stack_bytes, bytes([FILL]) * memory.stack_bytes)
        stacked = [memory.return_address, *words[len(ARGUMENTS) :]]
        start = entry_stack_pointer(memory)
        self.write(start, b"".join(word.to_bytes(2, "little") for word in stacked))
        self.registers[:] = entry, start, GIE, 0, *map(junk, range(4, 16))
        for register, word in zip(ARGUMENTS, words, strict=False):
            self.registers[register] = word

    def _translate(self, start: int) -> tuple[list[tuple[int, Step]], int]:
        """Steps up to the next branch, which sets pc; and the address after them."""
        steps: list[tuple[int, Step]] = []
        address = start
        while True:
            segment = self.image.segment_at(address, 2)
            try:
                if segment is None or not segment.executable or address & 1:
                    raise _Crash("control left the code")
                instruction = decode(self.read(address, 6), address)
            except (Undefined, _Crash) as error:
                self.registers[PC] = address
                unknown = isinstance(error, Undefined)
                raise _Crash(f"unknown instruction {error}" if unknown else str(error)) from None
            steps.append((address, self._step(instruction)))
            address = instruction.next
            if instruction.branches:
                return self._blocks.setdefault(start, (steps, address))

    def _load(self, address: int, width: int) -> int:
        kind = self._kinds[address]
        if kind == _UNMAPPED or address % width:
            raise _Crash(f"a load at {address:#x} is misaligned, or outside memory")
        if self._on_image_read and kind in (_VARIABLES, _FLASH):
            self._on_image_read(self.registers[PC], address, width)
        data = self._bytes
        return data[address] | data[address + 1] << 8 if width == 2 else data[address]

    def _store(self, address: int, width: int, value: int) -> None:
        kind = self._kinds[address]
        if kind in (_UNMAPPED, _FLASH) or address % width:
            raise _Crash(f"a store at {address:#x} is misaligned, or outside RAM")
        self._bytes[address] = value & 0xFF
        if width == 2 or (kind == _MULTIPLIER and not address & 1):
            self._bytes[address + 1] = value >> 8
        register = address - self._moved_by
        if kind == _MULTIPLIER and register < OP2:
            self._operation = register & ~1
        elif register == OP2:
            self._multiply()

    def _multiply(self) -> None:
        data, operation = memoryview(self._bytes)[self._moved_by :], self._operation
        is_signed = operation in (MPYS, MACS)
        total = int.from_bytes(data[operation : operation + 2], "little", signed=is_signed)
        total *= int.from_bytes(data[OP2 : OP2 + 2], "little", signed=is_signed)
        if operation in (MAC, MACS):
            total += int.from_bytes(data[RESLO : RESHI + 2], "little")
        extension = -(total >> 31 & 1) if is_signed else total >> 32
        result = total & 0xFFFF_FFFF | (extension & 0xFFFF) << 32
        data[RESLO : SUMEXT + 2] = result.to_bytes(6, "little")

    def _locator(self, instruction: Instruction, operand: Operand) -> Callable[[], int]:
        registers, number, value = self.registers, operand.register, operand.value
        if operand.mode is not Mode.STEPPING:  # r3 holds zero, for the modes without a register
            return lambda: (registers[number] + value) & 0xFFFF
        step = instruction.step(operand)

        def stepping() -> int:
            address = registers[number]
            registers[number] = (address + step) & 0xFFFF
            return address

        return stepping

    def _reader(self, instruction: Instruction) -> Callable[[], int]:
        operand, width, registers = instruction.source, instruction.width, self.registers
        mask, number, value = (1 << 8 * width) - 1, operand.register, operand.value
        if operand.is_number:
            return lambda: value & mask
        if operand.mode is Mode.REGISTER:
            return lambda: registers[number] & mask
        locate, load = self._locator(instruction, operand), self._load
        return lambda: load(locate(), width)

    def _step(self, instruction: Instruction) -> Step:
        registers, name, width = self.registers, instruction.name, instruction.width
        source, following = self._reader(instruction), instruction.next
        load, store = self._load, self._store

        def jump() -> None:
            registers[PC] = source() if taken(registers[SR]) else following

        def push() -> None:
            value = source()
            store((registers[SP] - 2) & 0xFFFF, width, following if name == "call" else value)
            registers[SP] = (registers[SP] - 2) & 0xFFFF
            if name == "call":
                registers[PC] = value

        def on_register() -> None:
            result = operation(source(), registers[number] & mask)
            if writes:
                registers[number] = result

        def on_memory() -> None:
            value, address = source(), locate()
            result = value if name == "mov" else operation(value, load(address, width))
            if writes:
                store(address, width, result)

        if name in JUMPS:
            taken = _CONDITIONS[name]
            return jump
        if name in ("push", "call"):
            return push
        destination, operation = instruction.destination, _operation(name, width, registers)
        number, mask = destination.register, (1 << 8 * width) - 1
        writes = instruction.writes and not destination.is_register(CG)
        locate = self._locator(instruction, destination)
        return on_memory if destination.in_memory else on_register


def changed_by_call(registers: Sequence[int], stack_pointer: int) -> tuple[str, ...]:
    """What a call failed to restore. It began with `junk`, interrupts on, and this sp."""
    changed = [NAMES[number] for number in CALLEE_SAVED if registers[number] != junk(number)]
    changed += ["sp"] if registers[SP] != stack_pointer + 2 else []
    changed += ["sr"] if registers[SR] & ~FLAGS != GIE else []
    return tuple(changed)


_CONDITIONS: dict[str, Callable[[int], object]] = {
    "jne": lambda status: not status & ZERO,
    "jeq": lambda status: status & ZERO,
    "jnc": lambda status: not status & CARRY,
    "jc": lambda status: status & CARRY,
    "jn": lambda status: status & NEGATIVE,
    "jge": lambda status: status & (NEGATIVE | OVERFLOW) in (0, NEGATIVE | OVERFLOW),
    "jl": lambda status: status & (NEGATIVE | OVERFLOW) in (NEGATIVE, OVERFLOW),
    "jmp": lambda status: True,
}


def _operation(name: str, width: int, registers: list[int]) -> Callable[[int, int], int]:
    """From the source and the old destination to the result. It sets the flags."""
    bits = 8 * width
    mask, sign = (1 << bits) - 1, 1 << (bits - 1)

    def flagged(result: int, carry: int, overflow: int = 0) -> int:
        status = registers[SR] & ~FLAGS
        if result & sign:
            status |= NEGATIVE
        if result == 0:
            status |= ZERO
        if carry:
            status |= CARRY
        if overflow:
            status |= OVERFLOW
        registers[SR] = status
        return result

    def add(a: int, b: int, carry: int) -> int:
        total = a + b + carry
        return flagged(total & mask, total >> bits, (a ^ total) & (b ^ total) & sign)

    def logic(result: int, overflow: int = 0) -> int:
        return flagged(result, result != 0, overflow)

    operations: dict[str, Callable[[int, int], int]] = {
        "mov": lambda a, b: a,
        "add": lambda a, b: add(a, b, 0),
        "addc": lambda a, b: add(a, b, registers[SR] & CARRY),
        "sub": lambda a, b: add(a ^ mask, b, 1),
        "subc": lambda a, b: add(a ^ mask, b, registers[SR] & CARRY),
        "and": lambda a, b: logic(a & b),
        "xor": lambda a, b: logic(a ^ b, a & b & sign),
        "bic": lambda a, b: b & ~a,
        "bis": lambda a, b: a | b,
        "rra": lambda a, b: flagged(b >> 1 | b & sign, b & 1),
        "rrc": lambda a, b: flagged(b >> 1 | (sign if registers[SR] & CARRY else 0), b & 1),
        "swpb": lambda a, b: b >> 8 | (b & 0xFF) << 8,
        "sxt": lambda a, b: logic(signed(b, 8) & mask),
    }
    return operations[{"cmp": "sub", "bit": "and"}.get(name, name)]

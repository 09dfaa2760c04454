"""Finds out that a call is endless. The emulator is too slow to wait for its limit."""

from nttcheck.emulation.emulator import Emulator, Fault
from nttcheck.isa.msp430.decode import JUMPS, Undefined, decode

_FIRST_CHECK = 1 << 12  # blocks


class EndlessLoopWatch:
    """Looks for a state that repeats, and for a block from which no path leads to a return."""

    def __init__(self, emulator: Emulator, registers: list[int], entry: int) -> None:
        self.emulator, self.registers, self.entry = emulator, registers, entry
        self._count, self._next_check = 0, _FIRST_CHECK
        self._seen: set[int] = set()
        self._saved_registers: list[int] = []
        self._saved_memory = b""

    def block(self, address: int, _size: int) -> None:
        emulator = self.emulator
        if (
            self.registers == self._saved_registers
            and emulator.read(0, 1 << 16) == self._saved_memory
        ):
            raise self._fault(address, "Here it comes back to the same registers and memory.")
        self._seen.add(address)
        self._count += 1
        if self._count == self._next_check:  # Brent's method: it finds a cycle of any length
            self._next_check *= 2
            self._saved_registers, self._saved_memory = self.registers[:], emulator.read(0, 1 << 16)
            if trapped := [start for start in self._seen if not self._may_leave(start)]:
                raise self._fault(max(trapped), "No path leads from here to a return.")

    def _may_leave(self, start: int) -> bool:
        """Whether a return or a computed jump can follow. A call is taken to come back."""
        waiting, visited = [start], set[int]()
        while waiting:
            if (address := waiting.pop()) in visited:
                continue
            visited.add(address)
            try:
                instruction = decode(self.emulator.read(address, 6), address)
            except Undefined:
                return True  # the emulator reports that, if it gets there
            jumps = instruction.branches and instruction.name != "call"
            if not jumps or (instruction.name in JUMPS and instruction.name != "jmp"):
                waiting.append(instruction.next)
            if jumps and not instruction.source.is_number:
                return True
            if jumps:
                waiting.append(instruction.source.value)
        return self.emulator.memory.return_address in visited

    def _fault(self, address: int, why: str) -> Fault:
        image = self.emulator.image
        symbol = image.symbol_at(self.entry)
        return Fault(
            f"{symbol.name if symbol else hex(self.entry)} never returns",
            where=image.location(address),
            why=why,
            fix="check the loop's exit, and the contract's arguments.",
        )

"""A run without a fault, and the faults that can be drawn along it. Time counts instructions."""

from typing import Any, NamedTuple

import numpy as np
import unicorn

from nttcheck.errors import BadInput
from nttforge.numbers.bits import Numbers
from nttforge.simulate.rig import BNE, Rig, Snapshot

_REGISTERS = (*(f"r{number}" for number in range(13)), "sp", "lr")
_CHECKPOINT = 2048  # instructions between two snapshots


class Fault(NamedTuple):
    kind: str
    time: int  # instructions that run before it
    place: str | int = 0  # a register, or the address of a byte
    bit: int = 0


class ReferenceRun:
    """On a random input: what the kernel executes and touches, and when."""

    def __init__(self, rig: Rig, random: np.random.Generator) -> None:
        self.rig = rig
        rig.load(rig.draw(random), random)
        start = rig.remember()
        self.path, self._accesses = _recorded(rig)
        self.output = rig.output()
        self._checkpoints = self._checkpoints_from(start)
        memory = rig.emulator.memory
        self._buffer_memory = range(memory.buffers, memory.stack_top - memory.stack_bytes)
        self._regions = self._touched_regions()
        self.loop_ends = _backward_branches(self.path)
        first, last = self._first_and_last_coefficient_access()
        self.final_check = self._time_of_final_check()
        self._window = range(first, (self.final_check or last) + 1)

    def address_at(self, time: int) -> int:
        return int(self.path[time])

    def replay_until(self, time: int) -> None:
        """Leave the rig just before the instruction that runs then."""
        checkpoint, rest = divmod(time, _CHECKPOINT)
        self.rig.go_back_to(self._checkpoints[checkpoint])
        if rest:
            self.rig.run(self.address_at(time - rest), rest)
            assert self.rig.emulator.register("pc") == self.address_at(time)

    def draw(self, kind: str, random: np.random.Generator) -> Fault:
        time = int(random.integers(len(self.path)))
        if kind == "register":
            register = _REGISTERS[random.integers(len(_REGISTERS))]
            return Fault(kind, time, register, int(random.integers(32)))
        if kind == "memory":
            region = self._regions[random.integers(len(self._regions))]
            return Fault(kind, time, int(random.choice(region)), int(random.integers(8)))
        if kind == "loop":
            following = np.searchsorted(self.loop_ends, time) % len(self.loop_ends)
            return Fault(kind, int(self.loop_ends[following]))
        return Fault(kind, time)

    def is_inside(self, fault: Fault) -> bool:
        """A byte of a buffer has a window of its own, from its first access to its last."""
        if fault.kind == "memory" and fault.place in self._buffer_memory:
            times = self._times_of(int(fault.place))
            return bool(times[0] < fault.time <= times[-1])
        return fault.time in self._window

    def blamed(self, fault: Fault) -> int:
        """The instruction that was hit; for a byte, the next one that touches it, if any does."""
        if fault.kind == "memory":
            times = self._times_of(int(fault.place))
            later = times[times >= fault.time]
            if len(later):
                return self.address_at(later[0])
        return self.address_at(fault.time)

    def _times_of(self, byte: int) -> Numbers:
        times, addresses, sizes = self._accesses.T
        return np.asarray(times[(addresses <= byte) & (byte < addresses + sizes)])

    def _checkpoints_from(self, start: Snapshot) -> list[Snapshot]:
        rig, checkpoints = self.rig, [start]
        rig.uc.ctl_flush_tb()  # translated code still calls the hooks that recorded the run
        rig.go_back_to(start)
        for time in range(0, len(self.path) - _CHECKPOINT, _CHECKPOINT):
            rig.run(self.address_at(time), _CHECKPOINT)
            checkpoints.append(rig.remember())
        return checkpoints

    def _touched_regions(self) -> list[Numbers]:
        """The bytes that it uses of the tables, of the buffers and of the stack, if it uses any."""
        _, addresses, sizes = self._accesses.T
        touched = np.unique(np.concatenate([addresses[sizes > i] + i for i in range(4)]))
        borders = [self._buffer_memory.start, self._buffer_memory.stop]
        regions = np.split(touched, np.searchsorted(touched, borders))
        return [region for region in regions if len(region)]

    def _first_and_last_coefficient_access(self) -> tuple[int, int]:
        kernel, placed = self.rig.kernel, self.rig.placement.addresses
        first, last = kernel.buffers[0], kernel.buffers[-1]
        start, end = placed[first.name], placed[last.name] + last.size
        times, addresses, _ = self._accesses.T
        times = times[(start <= addresses) & (addresses < end)]
        if not len(times):
            message = f"{kernel.symbol} has no work to do, so no fault can change its result"
            raise BadInput(message, fix="choose another --kernel.")
        return int(times[0]), int(times[-1])

    def _time_of_final_check(self) -> int | None:
        """Of the branch to the clearing code, which is the last forward bne to run."""
        if self.rig.kernel.returns != "status":
            return None
        times = reversed(range(len(self.path)))
        return next(time for time in times if self.rig.forward_target(self.address_at(time), BNE))


def _recorded(rig: Rig) -> tuple[Numbers, Numbers]:
    """The address of each instruction, and the time, address and size of each access."""
    path: list[int] = []
    accesses: list[tuple[int, int, int]] = []

    def on_access(_uc: Any, _kind: int, address: int, size: int, _value: int, _: None) -> None:
        accesses.append((len(path) - 1, address, size))

    hooks = [
        rig.uc.hook_add(unicorn.UC_HOOK_CODE, lambda _uc, address, *_: path.append(address)),
        rig.uc.hook_add(unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE, on_access),
    ]
    rig.run_to_the_end()
    for hook in hooks:
        rig.uc.hook_del(hook)
    return np.array(path, dtype=np.int64), np.array(accesses, dtype=np.int64, order="F")


def _backward_branches(path: Numbers) -> Numbers:
    """The times at which one is taken. A branch that only relays another does not count."""
    backwards = np.diff(path, append=path[-1] + 1) <= 0
    return np.flatnonzero(backwards & ~np.roll(backwards, 1))

"""A campaign of single faults. docs/hardening.md gives the model."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import unicorn

from nttcheck.errors import BadInput
from nttforge.simulate.rig import Numbers, Rig

KINDS = ("skip", "register", "memory", "loop")
OUTCOMES = ("harmless", "detected", "crashed", "silent")
_REGISTERS = (*(f"r{number}" for number in range(13)), "sp", "lr")
_INPUTS = 4  # each with its own randomness, and so its own order
_CHECKPOINT = 2048  # instructions
_LONGEST_RUN = 3  # a run that takes this many times too long has hung
_MOST_DRAWS = 20  # for each fault that is wanted inside the window
_BEQ, _BNE = 0xD000, 0xD100


class Fault(NamedTuple):
    kind: str
    time: int  # instructions that run before it
    place: str | int = 0  # a register, or the address of a byte
    bit: int = 0


@dataclass
class Counts:
    """`caught` are the detected runs whose result was wrong; the others were false alarms."""

    outcomes: Counter[str] = field(default_factory=Counter)
    caught: int = 0
    uncleared: int = 0  # detected, but a wrong result was left in the buffer

    def __add__(self, other: "Counts") -> "Counts":
        outcomes = self.outcomes + other.outcomes
        return Counts(outcomes, self.caught + other.caught, self.uncleared + other.uncleared)

    @property
    def unnoticed(self) -> float | None:
        """The silent share of the runs that came to an end with a wrong result."""
        wrong = self.outcomes["silent"] + self.caught
        return self.outcomes["silent"] / wrong if wrong else None


@dataclass
class Campaign:
    inside: dict[str, Counts]  # by kind
    outside: Counts = field(default_factory=Counts)
    silent: Counter[tuple[int, bool]] = field(default_factory=Counter)  # by instruction, if inside

    @property
    def total(self) -> Counts:
        return sum(self.inside.values(), Counts())


def run_campaign(
    rig: Rig, q: int, count: int, seed: int, on_kind: Callable[[str], None] = lambda kind: None
) -> Campaign:
    """At least `count` faults inside the window, and those that fall outside it on the way."""
    random = np.random.default_rng(seed)
    references = [_Reference(rig, random) for _ in range(_INPUTS)]
    kinds = [kind for kind in KINDS if kind != "loop" or len(references[0].loop_ends)]
    campaign, each = Campaign({kind: Counts() for kind in kinds}), -(-count // len(kinds))
    injector = _Injector(rig, q, references[0])
    for kind in kinds:
        on_kind(kind)
        for draw in range(_MOST_DRAWS * each):
            if campaign.inside[kind].outcomes.total() == each:
                break
            reference = references[draw % _INPUTS]
            fault = reference.draw(kind, random)
            inside = reference.is_inside(fault)
            counts = campaign.inside[kind] if inside else campaign.outside
            if injector.inject(reference, fault, counts) == "silent":
                campaign.silent[reference.blamed(fault), inside] += 1
    injector.close()
    return campaign


class _Reference:
    """A run without a fault: what it executes and touches, and when."""

    def __init__(self, rig: Rig, random: np.random.Generator) -> None:
        rig.load(rig.draw(random), random)
        start = rig.remember()
        self.path, self.accesses = _recorded(rig)
        self.output = rig.output()
        self.checkpoints = [start]
        rig.uc.ctl_flush_tb()
        rig.go_back_to(start)
        for time in range(0, len(self.path) - _CHECKPOINT, _CHECKPOINT):
            rig.run(int(self.path[time]), _CHECKPOINT)
            self.checkpoints.append(rig.remember())
        times, addresses, sizes = self.accesses.T
        touched = np.unique(np.concatenate([addresses[sizes > i] + i for i in range(4)]))
        memory = rig.emulator.memory
        stack = memory.stack_top - memory.stack_bytes
        self._data = range(memory.buffers, stack)
        regions = np.split(touched, np.searchsorted(touched, [memory.buffers, stack]))
        self._regions = [region for region in regions if len(region)]  # tables, buffers, stack
        backwards = np.diff(self.path, append=self.path[-1] + 1) <= 0
        self.loop_ends = np.flatnonzero(backwards & ~np.roll(backwards, 1))
        starts = [rig.placement.addresses[buffer.name] for buffer in rig.kernel.buffers]
        end = starts[-1] + rig.kernel.buffers[-1].size
        at_coefficients = times[(addresses >= starts[0]) & (addresses < end)]
        if not len(at_coefficients):
            message = f"{rig.kernel.symbol} has no work to do, so no fault can change its result"
            raise BadInput(message, fix="choose another --kernel.")
        self.check = _final_check(rig, self.path)
        self._window = range(at_coefficients[0], (self.check or at_coefficients[-1]) + 1)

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
        if isinstance(fault.place, int) and fault.place in self._data:
            times = self._times_of(fault.place)
            return bool(times[0] < fault.time <= times[-1])
        return fault.time in self._window

    def blamed(self, fault: Fault) -> int:
        """The instruction that was hit; for a byte, the next one that touches it, if any does."""
        times = self._times_of(int(fault.place)) if fault.kind == "memory" else np.zeros(0)
        return int(self.path[next(iter(times[times >= fault.time]), fault.time)])

    def _times_of(self, byte: int) -> Numbers:
        times, addresses, sizes = self.accesses.T
        return np.asarray(times[(addresses <= byte) & (byte < addresses + sizes)])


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


def _final_check(rig: Rig, path: Numbers) -> int | None:
    """When the branch to the clearing code is not taken."""
    if rig.kernel.returns != "status":
        return None
    times = reversed(range(len(path)))
    return next(time for time in times if _target(rig, int(path[time]), _BNE))


def _target(rig: Rig, address: int, opcode: int) -> int | None:
    """Where the instruction goes, if it is this short branch and goes forwards."""
    distance = rig.halfword(address) - opcode
    return address + 4 + 2 * distance if 0 <= distance < 0x80 else None


class _Injector:
    def __init__(self, rig: Rig, q: int, reference: _Reference) -> None:
        self.rig, self.q = rig, q
        self._before_clearing: Numbers | None = None
        self._hooks = []
        if reference.check is not None:
            clearing = _target(rig, int(reference.path[reference.check]), _BNE)
            hook = (unicorn.UC_HOOK_CODE, self._on_clearing, None, clearing, clearing)
            self._hooks.append(rig.uc.hook_add(*hook))
        rig.uc.ctl_flush_tb()

    def close(self) -> None:
        for hook in self._hooks:
            self.rig.uc.hook_del(hook)

    def inject(self, reference: _Reference, fault: Fault, counts: Counts) -> str:
        rig = self.rig
        self._before_clearing = None
        ended = self._run(reference, fault)
        output = rig.output()
        wrong = self._is_wrong(output, reference)
        if not ended:
            outcome = "crashed"
        elif rig.kernel.returns and rig.emulator.register("r0"):
            outcome = "detected"
            result = output if self._before_clearing is None else self._before_clearing
            counts.caught += self._is_wrong(result, reference)
            counts.uncleared += wrong and bool(output.any())
        else:
            outcome = "silent" if wrong else "harmless" if rig.caller_is_intact else "crashed"
        counts.outcomes[outcome] += 1
        return outcome

    def _run(self, reference: _Reference, fault: Fault) -> bool:
        rig, at = self.rig, int(reference.path[fault.time])
        checkpoint, rest = divmod(fault.time, _CHECKPOINT)
        rig.go_back_to(reference.checkpoints[checkpoint])
        if rest:
            rig.run(int(reference.path[fault.time - rest]), rest)
            assert rig.emulator.register("pc") == at
        if fault.kind == "register":
            name = str(fault.place)
            rig.emulator.set_register(name, rig.emulator.register(name) ^ 1 << fault.bit)
        elif fault.kind == "memory":
            self._flip(fault)
        else:
            # A long loop is left by a branch over the one that goes back, and over literals.
            way_out = _target(rig, int(reference.path[fault.time - 1]), _BEQ)
            at = way_out if way_out and fault.kind == "loop" else at + rig.instruction_bytes(at)
        ended = rig.run(at, _LONGEST_RUN * len(reference.path)) and rig.returned
        if fault.kind == "memory" and rig.image.segment_at(int(fault.place)):
            self._flip(fault)  # flash is not among what `go_back_to` restores
        return ended

    def _flip(self, fault: Fault) -> None:
        (byte,) = self.rig.uc.mem_read(fault.place, 1)
        self.rig.uc.mem_write(fault.place, bytes([byte ^ 1 << fault.bit]))

    def _on_clearing(self, *_: object) -> None:
        if self._before_clearing is None:
            self._before_clearing = self.rig.output()

    def _is_wrong(self, output: Numbers, reference: _Reference) -> bool:
        """Another representative of the same residue, in range, still meets the contract."""
        kernel, difference = self.rig.kernel, output - reference.output
        if kernel.moves_words:
            return bool(difference.any())
        assert kernel.buffers[0].ensures
        low, high = kernel.buffers[0].ensures.range
        return bool((difference % self.q).any() or output.min() < low or output.max() > high)

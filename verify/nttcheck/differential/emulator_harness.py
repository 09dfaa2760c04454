"""Differential tests in the checker's own emulator, which needs no program beyond the compiler."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from nttcheck.binary.image import Image
from nttcheck.binary.placement import place
from nttcheck.binary.resources import c_core
from nttcheck.binary.toolchain import build_image
from nttcheck.differential.c_core import CCore, Polynomial
from nttcheck.differential.cases import Arena
from nttcheck.differential.harness import Harness, Reply
from nttcheck.differential.host_core import HostCore
from nttcheck.emulation.emulator import emulator_for
from nttcheck.spec.contract import Buffer, Kernel, RandomArgument, Ring
from nttcheck.spec.cores import Target


class EmulatedCore(CCore):
    """The C core, built for a 32-bit target."""

    def __init__(self, ring: Ring, target: Target) -> None:
        super().__init__(ring)
        self._emulator = emulator_for(build_image([c_core() / "ring.c"], target), target)
        self._ring_address = self._emulator.allocate(self._ring.tobytes())
        self._slots = [self._emulator.allocate(bytes(4 * ring.n)) for _ in range(3)]

    def _call(self, name: str, *arguments: Polynomial | int) -> None:
        words = [self._ring_address]
        slots = iter(self._slots)
        for argument in arguments:
            if isinstance(argument, int):
                words.append(argument)
            else:
                slot = next(slots)
                self._emulator.write(slot, argument.tobytes())
                words.append(slot)
        self._emulator.call(f"ring_{name}", words)
        result = arguments[0]
        assert not isinstance(result, int)
        result[:] = np.frombuffer(self._emulator.read(self._slots[0], result.nbytes), np.uint32)


class EmulatorHarness:
    simulator = "the emulator"

    def __init__(self, image: Image, target: Target, core: CCore) -> None:
        self.ring = core.ring
        self._core = core
        self._emulator = emulator_for(image, target)
        # One for each kernel, so that its cases do not depend on which others are tested.
        self._random: dict[str, np.random.Generator] = defaultdict(lambda: np.random.default_rng(0))

    def call(self, kernel: Kernel, arena: Arena, memory: bytes) -> Reply:
        """The arena lies where buffers begin, and any random bytes follow it."""
        emulator = self._emulator
        placement, start = place(emulator.image, emulator.memory, kernel), emulator.memory.buffers
        emulator.write(start, memory)
        arguments = list(placement.arguments)
        for index, argument in enumerate(kernel.arguments):
            if isinstance(argument, Buffer):
                arguments[index] = start + arena.offset(argument)
            elif isinstance(argument, RandomArgument):
                arguments[index] = start + arena.size
                emulator.write(arguments[index], self._random[kernel.symbol].bytes(argument.random))
        call = emulator.call(placement.entry, arguments)
        expected = self._core.expected(kernel, arena, memory)
        return Reply(emulator.read(start, arena.size), expected, next(iter(call.clobbered), None))


@contextmanager
def start_in_emulator(
    image: Image, target: Target, ring: Ring, kernels: Sequence[Kernel], timeout: float
) -> Iterator[Harness]:
    """The emulator stops a call by its count of instructions, so it has no use for `timeout`."""
    if target.core.memory.word_bits == 32:
        yield EmulatorHarness(image, target, EmulatedCore(ring, target))
        return
    with tempfile.TemporaryDirectory(prefix="nttcheck-") as folder:
        yield EmulatorHarness(image, target, HostCore(ring, Path(folder)))

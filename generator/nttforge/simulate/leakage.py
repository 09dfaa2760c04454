"""Welch's t-test between a fixed input and random ones, on simulated power traces.

A trace has one sample for each instruction: the Hamming weight of what it moves to or from RAM,
plus Gaussian noise.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import unicorn
from numpy.typing import NDArray

from nttcheck.emulation.emulator import MAX_INSTRUCTIONS
from nttforge.numbers.bits import Numbers
from nttforge.simulate.rig import Rig

THRESHOLD = 4.5  # the customary limit for |t|
NOISE = 2.0  # the noise's standard deviation, in bits
STEPS = 10  # of progress

Samples = NDArray[np.float64]


def t_test(
    rig: Rig, traces: int, seed: int, on_step: Callable[[int], None] = lambda done: None
) -> Samples:
    """The t statistic of each sample. Half of the traces have the fixed input."""
    random = np.random.default_rng(seed)
    fixed, probe = rig.draw(random), _Probe(rig)
    length = probe.learn_blocks(fixed)
    sums, squares = np.zeros((2, 2, length))
    pairs = traces // 2
    for pair in range(pairs):
        starts_a_step = pair * STEPS // pairs != (pair - 1) * STEPS // pairs
        if starts_a_step:
            on_step(2 * pair)
        for group, inputs in enumerate((fixed, rig.draw(random))):
            rig.load(inputs, random)
            trace = random.normal(0, NOISE, length)
            weights = probe.trace()
            trace[: len(weights)] += weights
            sums[group] += trace
            squares[group] += trace**2
    probe.close()
    means = sums / pairs
    variances = (squares - pairs * means**2) / (pairs - 1)
    return np.asarray((means[0] - means[1]) / np.sqrt(variances.sum(axis=0) / pairs))


class _BlockLayout(NamedTuple):
    instructions: int
    accesses: Numbers  # for each in order, the number of the instruction that makes it


class _Probe:
    """Hooks only blocks and accesses, since a hook on every instruction would be too slow."""

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        # Of the latest run: what each access moved, and the address and size of each basic block.
        self.values: list[int] = []
        self.blocks: list[tuple[int, int]] = []
        self.layouts: dict[tuple[int, int], _BlockLayout] = {}
        # Only while learning: by position in `blocks`, the pc at each access.
        self._pcs: defaultdict[int, list[int]] | None = None
        ram = rig.emulator.memory.buffers, rig.emulator.memory.stack_top
        self._hooks = [
            rig.uc.hook_add(unicorn.UC_HOOK_BLOCK, self._on_block),
            rig.uc.hook_add(unicorn.UC_HOOK_MEM_READ, self._on_load, None, *ram),
            rig.uc.hook_add(unicorn.UC_HOOK_MEM_WRITE, self._on_access, None, *ram),
        ]

    def close(self) -> None:
        for hook in self._hooks:
            self.rig.uc.hook_del(hook)

    def learn_blocks(self, inputs: dict[str, Numbers]) -> int:
        """Run with the longest delays, which meets every block. Gives the number of samples."""
        rig = self.rig
        rig.emulator.enter(rig.emulator.load_kernel(rig.kernel, inputs)[1])
        self._pcs = defaultdict(list)
        rig.run_to_the_end()
        for position, block in enumerate(self.blocks):
            if block not in self.layouts:
                self.layouts[block] = self._layout(*block, self._pcs[position])
        self._pcs = None
        return sum(self.layouts[block].instructions for block in self.blocks)

    def _layout(self, start: int, size: int, pcs: list[int]) -> _BlockLayout:
        addresses, address = [], start
        while address < start + size:
            addresses.append(address)
            address += self.rig.instruction_bytes(address)
        return _BlockLayout(len(addresses), np.searchsorted(addresses, pcs).astype(np.int64))

    def trace(self) -> Samples:
        self.values, self.blocks = [], []
        self.rig.run(self.rig.placement.entry, MAX_INSTRUCTIONS)
        times, now = [], 0  # of the accesses, in instructions
        for block in self.blocks:
            instructions, accesses = self.layouts[block]
            times.append(accesses + now)
            now += instructions
        bits = np.unpackbits(np.array(self.values, dtype=np.uint32).view(np.uint8))
        weights = bits.reshape(-1, 32).sum(axis=1)
        return np.bincount(np.concatenate(times), weights, minlength=now).astype(np.float64)

    def _on_block(self, _uc: Any, address: int, size: int, _: None) -> None:
        self.blocks.append((address, size))

    def _on_load(self, uc: Any, kind: int, address: int, size: int, _value: int, _: None) -> None:
        value = int.from_bytes(uc.mem_read(address, size), "little")
        self._on_access(uc, kind, address, size, value, None)

    def _on_access(self, _uc: Any, _kind: int, _at: int, size: int, value: int, _: None) -> None:
        self.values.append(value % (1 << 8 * size))
        if self._pcs is not None:
            self._pcs[len(self.blocks) - 1].append(self.rig.emulator.register("pc"))

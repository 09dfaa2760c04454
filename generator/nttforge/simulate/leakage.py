"""Welch's t-test between a fixed input and random ones, on simulated power traces.

A trace has one sample for each instruction: the Hamming weight of what it moves to or from RAM,
plus Gaussian noise.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import unicorn
from numpy.typing import NDArray

from nttcheck.emulation.emulator import MAX_INSTRUCTIONS
from nttforge.simulate.rig import Rig

THRESHOLD = 4.5  # the customary limit for |t|
NOISE = 2.0  # its standard deviation, in bits
STEPS = 10  # of progress

Samples = NDArray[np.float64]


def t_test(
    rig: Rig, traces: int, seed: int, on_step: Callable[[int], None] = lambda done: None
) -> Samples:
    """The t statistic of each sample. Half of the traces have the fixed input."""
    random = np.random.default_rng(seed)
    fixed, probe = rig.draw(random), _Probe(rig)
    length = probe.longest(fixed)
    sums, squares = np.zeros((2, 2, length))
    pairs = traces // 2
    for pair in range(pairs):
        if pair * STEPS // pairs != (pair - 1) * STEPS // pairs:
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


class _Probe:
    """Hooks only blocks and accesses, since a hook on every instruction would be too slow."""

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self.values: list[int] = []
        self.blocks: list[tuple[int, int]] = []
        # For each block: its instructions, and which of them makes each access.
        self.layouts: dict[tuple[int, int], tuple[int, NDArray[np.int64]]] = {}
        self._sites: list[tuple[int, int]] | None = None  # while layouts are being learnt
        ram = rig.emulator.memory.buffers, rig.emulator.memory.stack_top
        self._hooks = [
            rig.uc.hook_add(unicorn.UC_HOOK_BLOCK, self._on_block),
            rig.uc.hook_add(unicorn.UC_HOOK_MEM_READ, self._on_load, None, *ram),
            rig.uc.hook_add(unicorn.UC_HOOK_MEM_WRITE, self._on_access, None, *ram),
        ]

    def close(self) -> None:
        for hook in self._hooks:
            self.rig.uc.hook_del(hook)

    def longest(self, inputs: dict[str, NDArray[np.int64]]) -> int:
        """The samples of a call with the longest delays. It meets every block."""
        rig = self.rig
        rig.emulator.enter(rig.emulator.load_kernel(rig.kernel, inputs)[1])
        self._sites = []
        rig.run_to_the_end()
        sites: dict[int, list[int]] = {}
        for visit, address in self._sites:
            sites.setdefault(visit, []).append(address)
        for visit, (start, size) in enumerate(self.blocks):
            if (start, size) not in self.layouts:
                starts = [start]
                while (following := starts[-1] + rig.instruction_bytes(starts[-1])) < start + size:
                    starts.append(following)
                places = np.searchsorted(starts, sites.get(visit, []))
                self.layouts[start, size] = len(starts), places.astype(np.int64)
        self._sites = None
        return sum(self.layouts[block][0] for block in self.blocks)

    def trace(self) -> Samples:
        self.values, self.blocks = [], []
        self.rig.run(self.rig.placement.entry, MAX_INSTRUCTIONS)
        times, now = [], 0
        for block in self.blocks:
            instructions, places = self.layouts[block]
            times.append(places + now)
            now += instructions
        bits = np.unpackbits(np.array(self.values, dtype=np.uint32).view(np.uint8))
        weights = np.bincount(np.concatenate(times), bits.reshape(-1, 32).sum(axis=1), now)
        return weights.astype(np.float64)

    def _on_block(self, _uc: Any, address: int, size: int, _: None) -> None:
        self.blocks.append((address, size))

    def _on_load(self, uc: Any, kind: int, address: int, size: int, _value: int, _: None) -> None:
        value = int.from_bytes(uc.mem_read(address, size), "little")
        self._on_access(uc, kind, address, size, value, None)

    def _on_access(self, _uc: Any, _kind: int, _at: int, size: int, value: int, _: None) -> None:
        self.values.append(value & ~(-1 << 8 * size))
        if self._sites is not None:
            self._sites.append((len(self.blocks) - 1, self.rig.emulator.register("pc")))

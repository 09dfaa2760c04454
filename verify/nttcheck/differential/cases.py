"""Test inputs, and the memory that they are laid out in."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from hypothesis import strategies

from nttcheck.spec.contract import Aliasing, Buffer, Kernel
from nttcheck.spec.evaluation import Vector

GUARD = 512  # bytes around each buffer; also the arena's alignment


@dataclass(frozen=True)
class Region:
    """One buffer, or several that are aliases of each other."""

    buffers: tuple[Buffer, ...]
    offset: int

    @property
    def range(self) -> tuple[int, int]:
        ranges = [buffer.requires.range for buffer in self.buffers if buffer.requires]
        lows, highs = zip(*(ranges or [self.buffers[0].dtype.range]), strict=True)
        return max(lows), min(highs)

    @property
    def largest(self) -> Buffer:
        return max(self.buffers, key=lambda buffer: buffer.size)


@dataclass(frozen=True)
class Arena:
    """A call's buffers between guard bytes, each aligned as promised and no better."""

    regions: tuple[Region, ...]
    size: int

    @staticmethod
    def of(kernel: Kernel, aliasing: Aliasing = ()) -> "Arena":
        groups = dict.fromkeys(tuple(kernel.same_memory(b, aliasing)) for b in kernel.buffers)
        regions, free = [], GUARD
        for group in groups:
            regions.append(Region(group, free + max(buffer.align for buffer in group)))
            end = regions[-1].offset + regions[-1].largest.size
            free = end + -end % GUARD + GUARD
        return Arena(tuple(regions), free)

    def offset(self, buffer: Buffer) -> int:
        return next(region.offset for region in self.regions if buffer in region.buffers)

    def fill(self, values: tuple[Vector, ...]) -> bytes:
        memory = bytearray(np.random.default_rng(self.size).bytes(self.size))
        for region, words in zip(self.regions, values, strict=True):
            data = words.astype(region.largest.dtype.numpy).tobytes()
            memory[region.offset : region.offset + len(data)] = data
        return bytes(memory)

    def inputs(self, values: tuple[Vector, ...]) -> Mapping[str, list[int]]:
        return {
            buffer.name: words[: buffer.length].tolist()
            for region, words in zip(self.regions, values, strict=True)
            for buffer in region.buffers
            if buffer.requires
        }


def extreme_cases(arena: Arena) -> list[tuple[Vector, ...]]:
    """Every mix of all-lowest and all-highest buffers, then both ends in stripes, then noise."""
    regions = [(np.array(r.range), np.arange(r.largest.length)) for r in arena.regions]
    cases = [
        tuple(ends[0 * index + (mix >> i & 1)] for i, (ends, index) in enumerate(regions))
        for mix in range(1 << len(regions))
    ]
    last_bit = min(len(index) for _, index in regions).bit_length() - 2
    cases += [tuple(ends[index >> bit & 1] for ends, index in regions) for bit in (0, 1, last_bit)]
    cases.append(tuple(_words(r, "uniform", i, []) for i, r in enumerate(arena.regions)))
    return cases


def drawn_cases(arena: Arena) -> strategies.SearchStrategy[tuple[Vector, ...]]:
    """Hypothesis draws a background and a few chosen words: whole polynomials shrink too slowly."""
    return strategies.tuples(*map(_drawn_words, arena.regions))


def _drawn_words(region: Region) -> strategies.SearchStrategy[Vector]:
    chosen = strategies.tuples(
        strategies.integers(0, region.largest.length - 1), strategies.integers(*region.range)
    )
    return strategies.builds(
        _words,
        strategies.just(region),
        strategies.sampled_from(("small", "uniform", "ends", "near-ends")),
        strategies.integers(0, 2**16),
        strategies.lists(chosen, max_size=8),
    )


def _words(region: Region, background: str, seed: int, chosen: list[tuple[int, int]]) -> Vector:
    (low, high), length = region.range, region.largest.length
    random = np.random.default_rng(seed)
    if background == "small":
        words = np.zeros(length, dtype=np.int64)
    elif background == "uniform":
        words = random.integers(low, high, length, endpoint=True)
    else:
        words = random.choice([low, high], length)
        if background == "near-ends":
            words += random.integers(-64, 64, length, endpoint=True)
    for index, value in chosen:
        words[index] = value
    return np.clip(words, low, high)

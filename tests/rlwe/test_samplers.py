"""The distribution: exactly in the tables, at every edge in the samplers, and statistically."""

import ctypes
import math
import random
from fractions import Fraction

import numpy as np
import pytest
from matrix import scaled
from rlwe import model
from rlwe.scripts import SCRIPTED_STREAM, blocks_at_thresholds

from firmware.images import STRICT
from nttcheck.binary.tools import run_tool
from nttforge.exports.rlwe import GAUSSIAN
from tools.benchmarks.rlwe import failure_rate

SIGMA = 11.31 / math.sqrt(2 * math.pi)


@pytest.fixture(scope="module")
def sample(rlwe_export, tmp_path_factory):
    exported, library = rlwe_export("host"), tmp_path_factory.mktemp("samplers") / "samplers.so"
    sources = [exported / f"rlwe256_{name}.c" for name in ("scan", "knuth_yao", "tables")]
    flags = [*STRICT, "-O2", "-shared", "-fPIC", f"-I{exported}"]
    result = run_tool(["gcc", *flags, *sources, SCRIPTED_STREAM, "-o", library])
    assert result.returncode == 0, result.stderr
    function = ctypes.CDLL(str(library)).sample

    def run(sampler, script):
        a = (ctypes.c_int16 * 256)()
        function(a, script, sampler == "Knuth-Yao")
        return list(a)

    return run


def test_the_models_lea_gives_the_published_block():
    key = bytes.fromhex("0f1e2d3c4b5a69788796a5b4c3d2e1f0")
    assert model.lea(key, bytes(range(16, 32))).hex() == "9fc84e3528c6c6185532c7a704648bfd"


def test_all_the_noise_of_an_encryption_is_within_2_to_the_minus_90_of_exact():
    assert GAUSSIAN.weights == model.weights()
    exact = model.heights(80)  # the rest weigh less than 2^-220
    ours = GAUSSIAN.weights + [0] * 25
    pairs = zip(exact, ours, strict=True)
    distance = sum(abs(Fraction(a, sum(exact)) - Fraction(b, 2**109)) for a, b in pairs) / 2
    assert 3 * 256 * distance < Fraction(1, 2**90)


def test_the_scan_steps_exactly_at_each_threshold(sample):
    script = blocks_at_thresholds()
    found = sample("constant time", script)
    assert found == model.scan(iter(script))
    assert set(found) == set(range(-54, 55))


def test_knuth_yao_ends_at_every_leaf_of_the_tree(sample):
    # The leaves of a level are consecutive numbers, after those that ended higher up.
    paths, reached, first = [], [0] * 55, 0
    for level in range(1, 110):
        first *= 2
        for row, weight in enumerate(model.weights()):
            if weight >> 109 - level & 1:
                paths.append((row, (first << -level % 8).to_bytes(-(-level // 8), "big")))
                first += 1
                reached[row] += 2 ** (109 - level)
    assert reached == model.weights() and first == 2**109
    generator = random.Random(0)
    for start in range(0, len(paths), 256):
        batch = (paths + paths)[start : start + 256]
        groups = (b"".join(path for _, path in batch[i : i + 8]) for i in range(0, 256, 8))
        script = b"".join(generator.randbytes(1) + group for group in groups)
        script += generator.randbytes(2048)
        found = sample("Knuth-Yao", script)
        assert sorted(map(abs, found)) == sorted(row for row, _ in batch)
        assert found == model.knuth_yao(iter(script))


@pytest.mark.parametrize("sampler", model.SAMPLERS)
def test_samples_fit_the_gaussian(sample, sampler):
    generator = random.Random(1)
    drawn = np.array(
        [sample(sampler, generator.randbytes(4096)) for _ in range(scaled(1000, 8000))]
    )
    values = np.arange(-54, 55)
    chances = np.exp(-(values**2) / (2 * SIGMA**2)) / (SIGMA * math.sqrt(2 * math.pi))
    expected = np.bincount(values.clip(-16, 16) + 16, chances) * drawn.size
    seen = np.bincount(drawn.ravel().clip(-16, 16) + 16)
    assert ((seen - expected) ** 2 / expected).sum() < 62.5  # 32 degrees of freedom, p = 0.001
    assert abs((drawn[:, 1:] * drawn[:, :-1]).mean()) < 4 * SIGMA**2 / math.sqrt(drawn.size)


def test_about_one_message_in_a_hundred_is_lost():
    assert 0.006 < failure_rate(500, 20) < 0.012

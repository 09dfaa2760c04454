"""Element-wise kernels: each reducer's ranges, their cycles, and large blocks."""

from dataclasses import replace
from itertools import product

import pytest
from generating import assembly, instructions, measured, schedule_of
from matrix import sample

from nttforge import Add, Harden, Pointwise, Poly, Reduce, Ring, Scale, Schedule, Sub
from nttforge.driver.check import require_proof
from nttforge.driver.link import assembled
from nttforge.driver.pipeline import generate

WORD, ANY, UNSIGNED = 2**32, Poly(), Poly(dtype="uint16")


def prove(schedule):
    with assembled(unit := generate(schedule, "x")) as files:
        require_proof(files)
    return unit


def cycles(kernel, **options):
    (found,) = measured(schedule_of(kernel, **options)).values()
    return found.cycles


def tight(q):
    """Every range holds just q values, so a reducer that is off by one is not proved."""
    return (0, q - 1), (-(q // 2), q // 2), (1, q), (-q - 5, -6)


REDUCTIONS = [
    (target, q, operands, Poly(range=bounds, scale=scale, dtype="int16"))
    for target, q in product(["cortex-m0", "cortex-m3", "cortex-m4"], [257, 3329, 12289, 30977])
    for operands in (ANY, UNSIGNED, Poly(range=(0, q - 1)))
    for bounds, scale in product(tight(q), [1, -pow(WORD, -1, q), pow(2, -16, q), 77])
]


@pytest.mark.parametrize(("target", "q", "operands", "result"), sample(REDUCTIONS, 6))
def test_any_scale_goes_into_any_q_values(target, q, operands, result):
    ends = {"input": operands, "output": result, "unroll": 1}
    kernels = [kind(**ends) for kind in (Pointwise, Sub, Reduce)]
    prove(Schedule(ring=Ring(q, 16, layers=3), target=target, kernels=kernels))


def peer_product():
    operands = Poly(range=(0, 4095)), Poly(range=(-14976, 14976))
    return Pointwise(input=operands, output=Poly(range=(-1664, 1664), scale=1400))


@pytest.mark.parametrize(
    ("kernel", "options", "most"),
    [
        (Pointwise(output=Poly(range=(0, 3328))), {"q": 3329, "n": 256}, 2270),
        (peer_product(), {"q": 3329, "n": 256, "target": "cortex-m3"}, 3500),
        (Add(), {"n": 1024}, 5500),
        (Reduce(), {"n": 1024}, 3800),
        (Pointwise(input=UNSIGNED), {"n": 1024, "target": "cortex-m0"}, 15700),
        (Pointwise(), {"q": 7681, "n": 256, "target": "cortex-a9"}, 800),
        (Add(), {"q": 7681, "n": 256, "target": "msp430"}, 11000),
    ],
)
def test_cycles(kernel, options, most):
    assert cycles(kernel, **options) <= most


def test_blocks_of_four_take_dual_multiplications():
    kernel = Pointwise(output=Poly(range=(-32768, 32767), scale=pow(WORD, -1, 12289)))
    schedule = Schedule(ring=Ring(12289, 1024, layers=8), target="cortex-m4", kernels=[kernel])
    assert measured(schedule)["x_pointwise"].cycles <= 11488
    prove(replace(schedule, ring=Ring(12289, 16, layers=2)))


@pytest.mark.parametrize("target", ["cortex-m0", "cortex-m4", "cortex-a9", "msp430"])
def test_a_factor_of_minus_one_takes_no_product(target):
    small = Poly(range=(-5000, 5000))
    negated = Add(input=(small, replace(small, scale=-1)))
    schedule = schedule_of(Scale(-1, input=small), negated, n=16, target=target)
    assert not [line for line in instructions(assembly(schedule)) if "mul" in line or "MPY" in line]
    prove(schedule)


LARGE_BLOCKS = [
    ("cortex-m0", Ring(5, 64), Pointwise()),
    ("cortex-m4", Ring(12289, 64, layers=2), Pointwise(output=Poly(order="natural"))),
    ("cortex-m3", Ring(8380417, 32, layers=1), Pointwise()),
    ("cortex-m4", Ring(3329, 16, layers=1), Pointwise(terms=5, accumulate=True)),
    ("msp430", Ring(7681, 32, layers=1), Pointwise()),
]


@pytest.mark.parametrize(
    ("target", "ring", "kernel"), [LARGE_BLOCKS[0], *sample(LARGE_BLOCKS[1:], 2)]
)
def test_a_large_block_is_a_loop(target, ring, kernel):
    (kernel,) = prove(Schedule(ring=ring, target=target, kernels=[kernel])).kernels
    assert kernel.code_bytes < 2000


def test_a_large_block_can_be_hardened():
    """Its copies must not meet the first run's result, nor its terms be shuffled."""
    harden = Harden(twice=True, shuffle=4)
    ring = Ring(3329, 16, layers=1)
    prove(Schedule(ring=ring, target="cortex-m3", kernels=[Pointwise(terms=5)], harden=harden))


def test_a_large_block_is_written_out_on_request():
    schedule = Schedule(
        ring=Ring(97, 16, layers=1), target="cortex-m4", kernels=[Pointwise(unroll="full", terms=5)]
    )
    assert "bne" not in assembly(schedule)

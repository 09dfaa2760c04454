"""Packed Barrett products: their ranges, the plans built on them, and the loops that they need."""

import random
import re
from itertools import pairwise, product

import numpy as np
import pytest
from foresight import is_foreseen
from generating import draw_poly, routine_of, schedule_of, unit_and_routine
from matrix import sample
from obedience import check_choices

from nttcheck.cycles.measure import measure
from nttcheck.errors import BadInput
from nttcheck.spec.cores import CORES, Target
from nttforge import Harden, InverseNtt, Ntt, Pass, Poly, Registers, Ring, Schedule
from nttforge.driver.check import require_proof
from nttforge.driver.link import assembled
from nttforge.driver.pipeline import generate
from nttforge.idioms.packed.dsp_dual import DualBarrett, Rounding
from nttforge.ir.leaps import Leaps
from nttforge.numbers.interval import INT16, Interval
from nttforge.numbers.lane_ranges import LaneRanges
from nttforge.targets import machine_for

M4, Q = "cortex-m4", 3329
PACKED = {"multiply": "barrett", "packed": True, "butterfly": "ct"}
DUAL = Pass(2, multiply="barrett", packed=True)


def within(bound, scale=1):
    return Poly(range=(-bound, bound), scale=scale)


def proved(schedule):
    """Its assembly, and the measurement of its only kernel."""
    with assembled(generate(schedule, "x")) as files:
        require_proof(files)
        (measurement,) = measure(files.image, files.contract).values()
        return files.files["x.S"], measurement


def proved_choices(schedule):
    """Those that its code was seen to obey."""
    unit, routine = unit_and_routine(schedule)
    with assembled(unit) as files:
        require_proof(files)
        return check_choices(schedule, routine, files.files["x.S"])


@pytest.mark.parametrize("q", [17, 257, Q, 6529])
@pytest.mark.parametrize("rounding, floors", list(product(Rounding, [False, True])))
def test_a_product_has_its_residues_and_keeps_to_its_range(q, rounding, floors):
    idiom, rng = DualBarrett(machine_for(Target(CORES[M4])), q), np.random.default_rng(0)
    w = np.arange(-(q // 2), q // 2 + 1)
    r = idiom.r(w, rounding)
    for lanes in (INT16, INT16), (Interval(9000, 24000), Interval(-50, 7000)):
        gives = idiom.gives(LaneRanges.of(*lanes), w, rounding, floors)
        # Near each corner, where a product is widest.
        near = [
            [x.low + rng.integers(64, size=8), x.high - rng.integers(64, size=8)] for x in lanes
        ]
        for b, t in product(*map(np.concatenate, near)):
            m = r * t + (r * b + (0 if floors else 32768) >> 16)
            total = w * b + (q * r - (w << 16)) * t - q * m.astype(np.int16).astype(np.int64)
            bottom = total.astype(np.int16).astype(np.int64)
            results = np.column_stack([bottom, total - bottom >> 16])
            assert LaneRanges(results, results).within(gives)
            assert not ((results - np.column_stack([w * b, -w * t])) % q).any()


@pytest.mark.parametrize("seed", sample(range(200), 8))
def test_drawn_contracts_are_met(seed):
    rng = random.Random(seed)
    q, n, layers = rng.choice([(97, 32, 4), (257, 64, 4), (Q, 32, 4), (Q, 64, 5), (6529, 32, 3)])
    dtype, merge = rng.choice(["int16", "int16", "uint16"]), []
    while sum(merge) < layers:
        merge.append(rng.randint(1, min(4, layers - sum(merge))))
    kernel = rng.choice([Ntt, InverseNtt])(
        input=draw_poly(rng, q, dtype, output=False),
        output=draw_poly(rng, q, dtype, output=True),
        merge=merge,
        unroll=rng.choice([None, 1]),
        **PACKED,
    )
    registers = rng.choice([None, None, Registers(budget=4), Registers(pin={"modulus": "r6"})])
    ring = Ring(q, n, layers=layers)
    schedule = Schedule(ring=ring, target=M4, kernels=[kernel], registers=registers)
    assert {"multiply", "packed"} <= proved_choices(schedule)


@pytest.mark.parametrize("kind", [Ntt, InverseNtt])
def test_listed_reductions_are_the_only_ones(kind):
    narrow = within(Q // 2)
    kernel = kind(input=narrow, output=narrow, merge=[2, 2], barrett=[1, 3], **PACKED)
    schedule = Schedule(ring=Ring(Q, 32, layers=4), target=M4, kernels=[kernel])
    assert "barrett" in proved_choices(schedule)


@pytest.mark.parametrize("barrett", [None, [1]])
@pytest.mark.parametrize("method, packed", [("plantard", True), ("montgomery", False)])
def test_they_follow_a_pass_of_another_idiom(method, packed, barrett):
    first = Pass(2, multiply=method, packed=packed)
    kernel = Ntt(merge=[first, DUAL], barrett=barrett)
    schedule = Schedule(ring=Ring(Q, 32, layers=4), target=M4, kernels=[kernel])
    assert {"multiply", "packed"} <= proved_choices(schedule)


@pytest.mark.parametrize(
    "n, choices, why",
    [
        (16, {"merge": [DUAL, 2]}, "need an incomplete transform"),
        (32, {"merge": [DUAL, Pass(2, packed=False)]}, "every later one must have them"),
        (32, {"merge": [DUAL, 2], "butterfly": "gs"}, 'need "ct" butterflies'),
    ],
)
def test_a_refusal_names_the_condition_that_fails(n, choices, why):
    schedule = Schedule(ring=Ring(Q, n, layers=4), target=M4, kernels=[Ntt(**choices)])
    with pytest.raises(BadInput) as refusal:
        generate(schedule, "x")
    assert why in str(refusal.value) and is_foreseen(schedule, refusal.value)


@pytest.mark.parametrize(
    "kernel, cycles",
    [
        (Ntt(output=within(14976)), 3600),  # pqm4's contracts, which it meets in 4,433 and 4,609
        (InverseNtt(input=within(Q // 2), output=within(Q // 2, -(2**32) % Q)), 3950),
        (Ntt(output=within(8 * Q - 1)), 3400),  # mlkem-native's
        (InverseNtt(input=Poly(range=(-32768, 32767)), output=within(8 * Q - 1, 2**16)), 4100),
    ],
)
def test_other_contracts_for_ml_kem_are_fast_without_tuning(kernel, cycles):
    _, measurement = proved(schedule_of(kernel, q=Q, n=256))
    assert measurement.cycles <= cycles


def test_the_frontier_has_no_gap():
    kernel = Ntt(merge=[2, 2, 3], **PACKED)
    schedules = (schedule_of(kernel, q=Q, n=256, optimize=rate) for rate in (0.02, 0.05, 0.2, 1))
    costs = [routine_of(schedule).compiled.cost for schedule in schedules]
    for faster, smaller in pairwise(costs):
        assert faster.cycles < smaller.cycles and smaller.size < faster.size < 1.6 * smaller.size


def test_loops_hold_no_reduction():
    routine = routine_of(schedule_of(Ntt(merge=[2, 2, 3], **PACKED), q=Q, n=256))
    assert [len(planned.sweep.codelets) for planned, _ in routine.passes] == [2, 1, 1]
    assert 0 < sum(planned.reductions for planned, _ in routine.passes) <= 16
    for planned, _ in routine.passes:
        assert not any(op.topic for codelet in planned.sweep.codelets for op in codelet.ops)


@pytest.mark.parametrize("steps", [(48, 32, 16), (12, 8, 4, 12, 4, 8, 12) * 2, (1 << 20, 3 << 20)])
def test_a_word_of_steps_gives_each_and_then_ends(steps):
    leaps = Leaps.of(steps)
    word, taken = leaps.word, []
    while word:
        taken.append(word >> leaps.top_field << leaps.scale)
        word = (word << leaps.bits) % 2**32
    assert tuple(taken[:-1]) == steps and sum(taken) == leaps.travel


def test_too_many_steps_do_not_fit_a_word():
    assert Leaps.of((4, 8, 12, 4) * 4) is None


@pytest.mark.parametrize(
    "options", [{"counters": True, "progress": True, "twice": True}, {"shuffle": 4}]
)
def test_hardened_loops_leap_unless_they_are_shuffled(options):
    kernel = Ntt(merge=[1, 2, 2], unroll=1, harden=Harden(**options), **PACKED)
    text, _ = proved(schedule_of(kernel, q=1217, n=64, optimize="size"))
    assert bool(re.search("@ next step", text)) != ("shuffle" in options)


@pytest.mark.parametrize("q, method", [(Q, "barrett"), (18433, "plantard"), (29009, "plantard")])
@pytest.mark.parametrize("kind", [Ntt, InverseNtt])
def test_packed_products_give_canonical_outputs_with_no_further_step(q, method, kind):
    canonical = Poly(range=(0, q - 1))
    kernel = kind(input=canonical, output=canonical, merge=[1, 2], multiply=method, packed=True)
    text, _ = proved(Schedule(ring=Ring(q, 16, layers=3), target=M4, kernels=[kernel]))
    assert "@ half" in text

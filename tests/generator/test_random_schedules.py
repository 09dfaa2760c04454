"""Drawn rings, contracts and choices: each builds, proves and matches, or is clearly refused."""

import random

import pytest
from generating import CORTEX_M, build_unit, built, draw_ring, draw_schedule
from matrix import sample

from nttcheck.errors import UserError
from nttforge import InverseNtt, Ntt, Pointwise, Schedule
from nttforge.driver.pipeline import generate


@pytest.mark.parametrize(
    ("target", "seed"), sample([(t, s) for t in CORTEX_M for s in range(6)], 8)
)
def test_the_plain_schedule_works_for_any_ring(target, seed):
    ring = draw_ring(random.Random(f"{target} {seed}"))
    files = built(Schedule(ring=ring, target=target, kernels=[Ntt(), InverseNtt(), Pointwise()]))
    assert files["report.json"].count('"verdict": "proved"') == 3
    assert 'chains = [["x_ntt", "x_pointwise", "x_invntt"]]' in files["contract.toml"]


@pytest.mark.parametrize("seed", sample(range(80), 20))
def test_any_contract_is_met_when_the_choices_are_open(seed):
    assert '"verdict": "proved"' in built(draw_schedule(random.Random(seed), False))["report.json"]


@pytest.mark.parametrize(
    "seeds", sample([range(start, start + 10) for start in range(0, 120, 10)], 3)
)
def test_explicit_choices_are_obeyed_or_refused(seeds):
    obeyed = 0
    for seed in seeds:
        try:
            unit = generate(draw_schedule(random.Random(seed), True), "x")
        except UserError as refusal:
            assert refusal.where and refusal.why and refusal.fix, seed
            continue
        build_unit(unit)  # what the generator accepts, the checker must
        obeyed += 1
    assert obeyed

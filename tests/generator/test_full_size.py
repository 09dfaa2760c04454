"""Schedules at n = 1024 that do not ship, but that users are promised."""

import json
import re

import pytest
from generating import built, measured, schedule_of
from matrix import ROOT, sample

from nttforge import BitReverse, InverseNtt, Ntt, Pass, Poly, Registers, Ring, Schedule, Target


def test_a_schedule_with_every_coarse_choice():
    forward = Ntt(
        input=Poly(order="bitrev", range=(0, 12288)),
        output=Poly(order="natural"),
        merge=[3, 3, 3, 1],
        butterfly="gs",
        multiply="montgomery",
        barrett=[1, 3, 5, 7, 9],
    )
    schedule = Schedule(
        ring=Ring(q=12289, n=1024, psi=7),
        target="cortex-m4",
        registers=Registers(budget=10),
        kernels=[forward, InverseNtt(), BitReverse(unroll="full")],
    )
    assert re.findall(r"Pass \d+: layers (\S+);", built(schedule)["x.S"])[:4] == [
        "0-2",
        "3-5",
        "6-8",
        "9",
    ]


def test_a_schedule_with_every_fine_choice():
    merge = [Pass(2, unroll=4), Pass(2, multiply="plantard"), 3, 3]
    schedule = Schedule(
        ring=Ring(q=12289, n=1024, psi=7),
        target=Target("cortex-m0plus", multiplier_cycles=32, execute_only=True),
        registers=Registers(low=8, high=4, pin={"modulus": "r7", "counter": "r12"}, reserve=["r9"]),
        kernels=[Ntt(name="ntt_noise", input=Poly(range=(-16, 16)), merge=merge)],
    )
    assert "void x_ntt_noise(int16_t *a);" in built(schedule)["x.h"]


@pytest.mark.parametrize("core", sample(["m4", "m0"], 1))
def test_bare_transforms_come_within_a_tenth_of_the_tuned_ones(core):
    tuned = f"newhope1024_{core}_fast"
    report = json.loads((ROOT / "generated" / tuned / "report.json").read_text())["kernels"]
    bare = measured(schedule_of(Ntt(), InverseNtt(), n=1024, target=f"cortex-{core}"))
    for name in ("ntt", "invntt"):
        assert bare[f"x_{name}"].cycles <= 1.1 * report[f"{tuned}_{name}"]["cycles"]

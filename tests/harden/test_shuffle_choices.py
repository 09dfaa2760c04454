"""What the generator chooses itself never stands in the way of a shuffle."""

import re

import pytest
from generating import assembly, built

from nttforge import BitReverse, Harden, InverseNtt, Ntt, Pointwise, Poly, Ring, Schedule, Sub


def shuffled(kernel, ring, **options):
    return Schedule(
        ring=ring, target="cortex-m4", kernels=[kernel], harden=Harden(shuffle=4), **options
    )


@pytest.mark.parametrize(
    "schedule",
    [
        shuffled(Pointwise(), Ring(97, 16)),
        shuffled(BitReverse(), Ring(97, 16), optimize=0),
        shuffled(Ntt(), Ring(3329, 16, layers=3)),
        shuffled(InverseNtt(merge=[2, 2]), Ring(97, 16), optimize="size"),
    ],
    ids=["product", "reversal", "one group", "derived twiddles"],
)
def test_a_loop_is_left(schedule):
    assert max(map(int, re.findall(r"orders: (\d+)", assembly(schedule)))) > 1


def test_the_result_is_proved():
    files = built(shuffled(Sub(input=Poly(range=(0, 1))), Ring(5, 32)))
    assert "orders: 4" in files["x.S"]

"""Choices that leave no idiom are refused with their cause."""

import pytest
from generating import schedule_of

from nttcheck.errors import BadInput
from nttforge import Ntt, Target
from nttforge.driver.pipeline import generate


@pytest.mark.parametrize(
    ("choices", "options", "argument", "cause"),
    [
        ({"packed": True}, {"q": 8380417}, "packed", "One entry fills a register"),
        ({"packed": True}, {"target": Target("cortex-m4", align=2)}, "packed", "With align=2"),
        ({"packed": True}, {"q": 32257}, "packed", "too little room"),
        ({"packed": True, "multiply": "montgomery"}, {}, "packed", "never packed"),
        ({"multiply": "plantard"}, {"q": 8380417}, "multiply", "no plantard products"),
        ({"multiply": "barrett", "twiddles": "half"}, {}, "twiddles", "ready in a table"),
    ],
)
def test_the_choice_at_fault_is_named(choices, options, argument, cause):
    with pytest.raises(BadInput) as refusal:
        generate(schedule_of(Ntt(**choices), n=16, **options), "x")
    assert cause in str(refusal.value)
    assert refusal.value.fix == f"change {argument}, or leave it out."

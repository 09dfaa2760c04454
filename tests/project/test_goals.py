"""The shipped schedules meet the goals in tools/benchmarks/goals.toml."""

import json
import tomllib

import pytest
from matrix import ROOT

SCHEDULES = tomllib.loads((ROOT / "tools/benchmarks/goals.toml").read_text())["schedules"]
TRANSFORMS = ("ntt", "invntt")


def figures(schedule):
    """Each kernel's cycles, and the flash and stack of the two transforms, from report.json."""
    report = json.loads((ROOT / "generated" / schedule / "report.json").read_text())
    kernels = {symbol.removeprefix(f"{schedule}_"): k for symbol, k in report["kernels"].items()}
    transforms = [kernels[name] for name in TRANSFORMS]
    found = {name: kernel["cycles"] for name, kernel in kernels.items()}
    # The total counts once what the transforms share.
    others = (
        k["code_bytes"] + k["table_bytes"] for name, k in kernels.items() if name not in TRANSFORMS
    )
    found["flash_bytes"] = report["flash_bytes"] - sum(others)
    found["stack_bytes"] = max(k["stack_bytes"] for k in transforms)
    return found


def ceilings(entry):
    limits = dict(entry.get("goal", {}))
    if slowdown := entry.get("slowdown"):
        other = figures(slowdown["over"])
        limits |= {name: slowdown["most"] * other[name] for name in TRANSFORMS}
    return limits


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_a_shipped_schedule_meets_its_goals(schedule):
    ours, limits = figures(schedule), ceilings(SCHEDULES[schedule])
    assert limits
    missed = {name: (ours[name], limit) for name, limit in limits.items() if ours[name] > limit}
    assert missed == {}

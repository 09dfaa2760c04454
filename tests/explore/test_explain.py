"""`nttforge explain`, on small rings."""

import json
import re
from itertools import combinations

import numpy as np
import pytest
from checking import nttforge
from generating import routine_of, schedule_of, unit_and_routine
from matrix import sample

from nttcheck.emulation.emulator import emulator_for
from nttcheck.spec.cores import CORES
from nttforge import InverseNtt, Ntt, Poly, Ring, Schedule
from nttforge.driver.link import assembled
from nttforge.driver.progress import silently
from nttforge.explain.bounds import layers_of
from nttforge.explain.picture import figure_of
from nttforge.explain.report import explain_schedule
from nttforge.resolve.loader import load_schedule

SCHEDULE = """from nttforge import *
schedule = Schedule(ring=Ring(q=12289, n=32), target="cortex-m0", kernels=[
    Ntt(input=Poly(range=(0, 12288)), output=Poly(order="natural"),
        merge=[2, Pass(3, unroll=2)], butterfly="gs", multiply="montgomery",
        barrett=[0, 1, 2, 3, 4]),
    Add(),
])
"""
FORMS = ("graph", "plan", "lowered", "allocated")


@pytest.fixture
def explain(tmp_path):
    (tmp_path / "tiny.py").write_text(SCHEDULE)
    return lambda *options: nttforge("explain", "tiny.py", *options, cwd=tmp_path)


def test_the_json_has_each_pass_and_each_form(explain):
    kernels = json.loads(explain("--json", *(f"--show={form}" for form in FORMS)).stdout)["kernels"]
    ntt = kernels["tiny_ntt"]
    assert [entry.get("layers") for entry in ntt["passes"]][:3] == [[0, 1], [2, 3, 4], None]
    assert ntt["passes"][2]["does"] == "bit reversal"
    assert [entry["multiply"] for entry in ntt["passes"][:2]] == ["montgomery"] * 2
    assert [layer["reductions"] for layer in ntt["layers"]] == [0, 16, 16, 16, 16, 16]
    assert [entry["reductions"] for entry in ntt["passes"][:2]] == [32, 48]
    for kernel in kernels.values():
        assert 0 < kernel["cycles"] - sum(entry["cycles"] for entry in kernel["passes"]) < 40
        assert sum(entry["spills"] for entry in kernel["passes"]) == kernel["spills"]
        assert all("r0" in entry["registers"] for entry in kernel["passes"][:1])
    marks = {"graph": "w = psi^", "plan": "reduced after", "lowered": "= mul", "allocated": "muls"}
    for form, mark in marks.items():
        assert any(mark in line for line in ntt["forms"][form]), form
    assert not any("tiny_add" in line for line in ntt["forms"]["allocated"])


def test_the_text_and_the_picture_cover_the_kernel_asked_for(explain, tmp_path):
    result = explain("--kernel", "ntt", "--plot", "bounds.svg")
    assert result.returncode == 0 and "tiny_add" not in result.stdout
    assert "2-4" in result.stdout and "headroom" in result.stdout
    assert (tmp_path / "bounds.svg").read_text().count("<!-- 16 reduced -->") == 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--kernel", "nt"), 'did you mean "ntt"'),
        (("--plot", "bounds.txt"), ".png"),
        (("--plot", "nowhere/bounds.png"), "folder does not exist"),
        (("--plot", "bounds.png", "--kernel", "add"), "only a transform"),
    ],
)
def test_bad_options_are_refused_before_any_work(explain, options, message):
    result = explain(*options)
    assert result.returncode == 2 and message in result.stderr and "generating" not in result.stderr


@pytest.mark.parametrize(
    ("target", "kind"),
    sample([(t, k) for t in CORES for k in (Ntt, InverseNtt)], 3),
)
def test_the_bounds_that_are_drawn_hold_for_the_real_outputs(target, kind):
    schedule = Schedule(ring=Ring(q=12289, n=32), target=target, kernels=[kind()])
    unit, routine = unit_and_routine(schedule)
    layers, random = layers_of(routine), np.random.default_rng(0)
    assert [layer.number for layer in layers] == [-1, 0, 1, 2, 3, 4]
    planned = sum(each.reductions for each, _ in routine.passes)
    assert sum(layer.reductions.sum() for layer in layers) == planned
    first, last = layers[0].stored, layers[-1].stored
    with assembled(unit) as built:
        emulator = emulator_for(built.image, built.contract.target)
        for _ in range(20):
            inputs = {"a": random.integers(first.low, first.high, endpoint=True)}
            output = emulator.run(built.contract.kernels[routine.contract.symbol], inputs)["a"]
            assert ((last.low <= output) & (output <= last.high)).all()


@pytest.mark.parametrize(
    ("target", "kernel"),
    [
        ("cortex-m4", "Reduce()"),  # it saves registers, and spills nothing
        ("cortex-m4", "Ntt(merge=[2, 2, 2], packed=True)"),
        ("cortex-m4", "Ntt(merge=[5, 1], packed=False)"),
        ("cortex-m0", "Ntt(merge=[3, 3])"),
        ("msp430", "Add()"),
    ],
)
def test_spills_have_cycles_just_where_they_are_counted_and_marked(tmp_path, target, kernel):
    file = tmp_path / "x.py"
    arguments = f'ring=Ring(12289, 64), target="{target}", kernels=[{kernel}]'
    file.write_text(f"from nttforge import *\nschedule = Schedule({arguments})")
    report = explain_schedule(load_schedule(str(file)), [], ["allocated"], None, silently)
    (facts,) = report["kernels"].values()
    marked = [line for line in facts["forms"]["allocated"] if re.search("[@;] spill", line)]
    assert facts["spills"] == len(marked) == sum(entry["spills"] for entry in facts["passes"])
    assert (facts["spills"] > 0) == (facts["by_kind"]["spills"] > 0)


def test_no_two_labels_of_the_picture_overlap():
    """Unreduced sums in whole registers dwarf a word, so its two limits nearly meet."""
    wide = Poly(range=(-32768, 32767))
    kernels = [
        InverseNtt(input=wide, merge=[5], packed=False, multiply="barrett", name="long_" * 14),
        Ntt(merge=[2, 3], multiply="plantard", packed=True),
    ]
    figure = figure_of([routine_of(schedule_of(kernel, n=32)) for kernel in kernels])
    figure.draw_without_rendering()
    labels = [*figure.legends[0].get_texts()]
    for axes in figure.axes:
        shown = [x for x in axes.get_xticklabels() if x.get_position()[0] <= 32]
        labels += [axes.title, axes.xaxis.label, *axes.texts, *axes.get_yticklabels(), *shown]
    boxes = [(x.get_text(), x.get_window_extent()) for x in labels if x.get_text()]
    assert [(a, b) for (a, one), (b, two) in combinations(boxes, 2) if one.overlaps(two)] == []

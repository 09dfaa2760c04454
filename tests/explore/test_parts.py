"""The pieces of the search, without generating anything."""

import itertools
import random
from dataclasses import replace

import pytest

from nttforge import BitReverse, Ntt, Pass, Poly, Registers, Ring, Scale, Schedule, Target
from nttforge.dsl.source import schedule_source
from nttforge.explorer import moves
from nttforge.explorer.frontier import Limits, Point, Setting, Trial, frontier, thinned
from nttforge.explorer.plot import Axis, Mark, Series, render
from nttforge.resolve.loader import load_schedule, shipped_schedules
from nttforge.resolve.schedule import resolve

RING = Ring(q=97, n=16)


def reloaded(schedule, folder):
    text = schedule_source(schedule, "A test.")
    assert max(map(len, text.splitlines())) <= 100
    (folder / "again.py").write_text(text)
    return load_schedule(str(folder / "again.py")).schedule


def test_every_shipped_schedule_survives_being_written_back(tmp_path):
    for name in shipped_schedules():
        schedule = load_schedule(name).schedule
        before, after = resolve(schedule, name), resolve(reloaded(schedule, tmp_path), name)
        assert after.platform == before.platform
        assert [r.choices for r in after.requests] == [r.choices for r in before.requests]
        assert schedule_source(reloaded(schedule, tmp_path), "") == schedule_source(schedule, "")


def test_every_kind_of_argument_survives_being_written_back(tmp_path):
    schedule = Schedule(
        ring=Ring(97, 16, psi=19, layers=4),
        target=Target("cortex-m0plus", multiplier_cycles=32, execute_only=True),
        registers=Registers(high=0, pin={"modulus": "r7"}, reserve=["r9"]),
        optimize=0.25,
        chain=[],
        kernels=[
            Ntt(input=Poly(range=(-1, 0)), barrett=[], packed=False, merge=[Pass(3, unroll=2), 1]),
            Scale(5, name="five", unroll="full"),
        ],
    )
    assert reloaded(schedule, tmp_path) == schedule


def choices_of(kernel):
    schedule = Schedule(ring=RING, target="cortex-m4", kernels=[kernel])
    return resolve(schedule, "x").requests[0].choices


def variants(written):
    chosen = {"layers": 2, "multiply": "plantard", "packed": True, "unroll": 2, "twiddles": "full"}
    outline = moves.Outline("ct", [chosen, chosen])
    kinds = (moves.other_tables, moves.other_arithmetic, moves.refinements)
    return [variant for kind in kinds for variant in kind(written, outline)]


@pytest.mark.parametrize(
    "fixed",
    [
        {"butterfly": "gs", "barrett": []},
        {"multiply": "barrett", "packed": False},
        {"unroll": 3, "twiddles": "half"},
        {"merge": [Pass(2, multiply="barrett", unroll=3), Pass(2, twiddles="half", packed=False)]},
    ],
)
def test_no_variant_changes_what_the_schedule_fixed(fixed):
    written = Ntt(name="f", input=Poly(range=(0, 5)), **fixed)
    given = choices_of(written)
    assert len(variants(written)) > 5
    for variant in variants(written):
        found = choices_of(variant)
        assert (variant.name, variant.input, variant.output) == ("f", written.input, None)
        assert given.butterfly in (None, found.butterfly)
        assert given.barrett in (None, found.barrett)
        for asked, obeyed in zip(itertools.cycle(given.passes), found.passes):
            assert all(x in (None, y) for x, y in zip(asked, obeyed, strict=True))


def test_every_open_choice_is_varied():
    found = [choices_of(variant) for variant in variants(Ntt())]
    assert {choices.butterfly for choices in found} >= {"ct", "gs"}
    assert len({choices.barrett for choices in found}) > 1
    for values in zip(*(choices.passes[0] for choices in found), strict=True):
        assert len(set(values) - {None}) > 1
    unrolls = [kernel.unroll for kernel in moves.unrollings(BitReverse(), 1024)]
    assert {1, 6, 28, 120, "full"} <= set(unrolls)
    assert not list(moves.unrollings(BitReverse(unroll=6), 1024))


def drawn_trials(seed):
    draw = random.Random(seed)
    for goal, position, _ in itertools.product(("speed", "size"), range(3), range(5)):
        figures = {key: draw.randint(1, 99) for key in ("cycles", "stack_bytes")}
        pieces = {f"kernel_{position}": draw.randint(1, 99)}
        pieces |= draw.choice([{f"own_{position}": draw.randint(1, 99)}, {"powers": 70}])
        yield Trial(Setting(goal), position, Ntt(), figures, pieces)


@pytest.mark.parametrize("max_stack", [None, 70, 0])
def test_the_frontier_is_that_of_trying_every_combination(max_stack):
    for seed in range(20):
        trials, every = list(drawn_trials(seed)), set()
        for some in itertools.product(*([t for t in trials if t.position == i] for i in range(3))):
            if len({trial.setting for trial in some}) == 1:
                pieces = {name: size for trial in some for name, size in trial.pieces.items()}
                cycles, stack = zip(*(t.figures.values() for t in some), strict=True)
                every.add((sum(pieces.values()), sum(cycles), max(stack)))
        room = 99 if max_stack is None else max(max_stack, min(stack for _, _, stack in every))
        pairs = {(flash, cycles) for flash, cycles, stack in every if stack <= room}
        best = [
            p for p in pairs if not any(o != p and o[0] <= p[0] and o[1] <= p[1] for o in pairs)
        ]
        assert [point[:2] for point in frontier(trials, 3, max_stack)] == sorted(best)


def test_a_setting_in_which_a_kernel_has_no_variant_gives_no_point():
    first, second = next(drawn_trials(0)), replace(next(drawn_trials(1)), position=1)
    assert len(frontier([first, second], 2)) == 1
    assert frontier([first, replace(second, setting=Setting(4))], 2) == []


def test_thinning_keeps_both_ends_and_the_knee():
    pairs = [(100, 900), (101, 899), (120, 210), (500, 205), (900, 200)]
    points = [Point(*pair) for pair in pairs]
    assert thinned(points, 3) == points[::2]
    assert thinned(points, 9) == points and thinned(points[:1], 3) == points[:1]


@pytest.mark.parametrize(
    ("limits", "flash", "fits"),
    [
        (Limits(flash=200), 200, True),
        (Limits(cycles=60), 200, True),
        (Limits(stack=16), 400, True),
        (Limits(flash=400, cycles=90), 400, True),
        (Limits(flash=0), 100, False),
        (Limits(cycles=39), 400, False),
        (Limits(flash=190, cycles=55), 200, False),
    ],
)
def test_limits_pick_the_best_or_the_nearest(limits, flash, fits):
    best = limits.best([Point(100, 90, 8), Point(200, 50, 8), Point(400, 40, 16)])
    assert (best.flash, limits.excess(best) == 0) == (flash, fits)


@pytest.mark.parametrize("values", [[204], [204, 208], [204, 7872], [30, 3_000_000]])
def test_an_axis_has_a_few_ticks_whatever_its_span(values):
    axis = Axis.around(values, 0, 100)
    assert 2 <= len(axis.ticks) <= 9
    assert all(0 <= axis.at(value) <= 100 for value in (*values, *axis.ticks))


def test_text_in_a_plot_stays_text():
    text = '"><script>'
    svg = render("plot.svg.j2", text, [Series(text, [Mark(10, 10, text)])])
    assert "<script" not in svg and svg.count("&lt;script&gt;") == 4

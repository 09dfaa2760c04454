"""Schedule(domain="private"): what is chosen, what is left alone, and what it saves."""

import json
from dataclasses import replace
from functools import cache

import pytest
from generating import build_unit, measured, schedule_of
from matrix import FULL

from nttcheck.errors import BadInput, CheckFailed
from nttcheck.spec.chains import check_chain
from nttcheck.spec.contract import DTYPES, Condition
from nttforge import Add, BitReverse, Harden, InverseNtt, Ntt, Pointwise, Poly, Reduce, Ring, Scale
from nttforge.driver.check import require_proof
from nttforge.driver.domain import settled
from nttforge.driver.emit import render
from nttforge.driver.link import assembled
from nttforge.driver.pipeline import generate
from nttforge.driver.progress import silently
from nttforge.driver.workers import INLINE
from nttforge.dsl.source import schedule_source
from nttforge.explain.report import explain_schedule
from nttforge.resolve.domain import Domain
from nttforge.resolve.loader import load_schedule
from nttforge.resolve.schedule import resolve

QUICK = {"merge": [2, 2], "unroll": 1}  # for n = 16
CHAIN = Ntt(**QUICK), Pointwise(), InverseNtt(butterfly="ct", **QUICK)
SPECTRUM = Condition(DTYPES["uint16"], (20000, 60000), "bitrev")
PRODUCT = Condition(DTYPES["int16"], (-6144, 6144), "bitrev", 432)
only_in_full = pytest.mark.skipif(not FULL, reason="it generates and proves many kernels")


def private(*kernels, **options):
    return schedule_of(*kernels or CHAIN, **{"n": 16, "domain": "private", **options})


def ends(schedule):
    """By name: what each kernel's last buffer requires, and what its first ensures."""
    kernels = resolve(schedule, "x").contract.kernels
    return {s[2:]: (k.buffers[-1].requires, k.buffers[0].ensures) for s, k in kernels.items()}


def cycles(schedule):
    return {symbol[2:]: found.cycles for symbol, found in measured(schedule).items()}


@cache
def on_m0():
    """Its fastest spectrum is unsigned."""
    schedule = private(target="cortex-m0")
    return replace(schedule, domain=None), settled(schedule, "x", INLINE)


def test_the_chain_is_proved_and_faster_and_keeps_its_outer_ends():
    public, chosen = on_m0()
    report = json.loads(build_unit(generate(chosen, "x"))["report.json"])["kernels"]
    before, after = cycles(public), {s[2:]: figures["cycles"] for s, figures in report.items()}
    assert after["pointwise"] < 0.75 * before["pointwise"]
    assert after["ntt"] + after["invntt"] <= before["ntt"] + before["invntt"]
    assert ends(chosen)["ntt"][0] == ends(public)["ntt"][0]
    assert ends(chosen)["invntt"][1] == ends(public)["invntt"][1]
    assert ends(chosen)["pointwise"][1].scale != 1


def test_the_header_warns_and_keeps_its_prototypes():
    filled = Domain(schedule := private(), resolve(schedule, "x")).filled((SPECTRUM, PRODUCT))
    headers = [
        render(generate(each, "x"))["x.h"] for each in (filled, replace(schedule, domain=None))
    ]
    ours, theirs = ([x for x in header.splitlines() if x.startswith("void")] for header in headers)
    assert ours == theirs
    assert "20000 <= (uint16_t)b[i] <= 60000" in headers[0]
    assert ["may change with the generator" in header for header in headers] == [True, False]


def test_a_settled_schedule_can_be_saved_and_leaves_nothing_open(tmp_path):
    """That is how `explore` writes its points."""
    _, chosen = on_m0()
    (tmp_path / "x.py").write_text(schedule_source(chosen, "Saved."))
    saved = load_schedule(str(tmp_path / "x.py")).schedule
    assert saved.domain == "private" and ends(saved) == ends(chosen)
    assert settled(saved, "x", INLINE) is saved


def test_what_is_written_is_obeyed_and_passed_along():
    canonical = Poly(range=(0, 12288), scale=5)
    kernels = CHAIN[0], Pointwise(input=Poly(scale=3)), replace(CHAIN[2], input=canonical)
    found = ends(settled(private(*kernels), "x", INLINE))
    assert found["ntt"][1].scale == found["pointwise"][0].scale == 3
    assert (found["invntt"][0].range, found["invntt"][0].scale) == ((0, 12288), 5)
    assert found["pointwise"][1] == found["invntt"][0]


@only_in_full
def test_a_longer_chain_is_chosen_link_by_link():
    kernels = (*CHAIN[:2], Add(), BitReverse(), InverseNtt(output=Poly(order="bitrev"), **QUICK))
    names = ["ntt", "pointwise", "add", "bitrev", "invntt"]
    resolved = resolve(settled(private(*kernels, chain=names), "x", INLINE), "x")
    assert check_chain(resolved.contract, resolved.chain).proved
    assert resolved.contract.kernels["x_invntt"].buffers[0].requires.order == "natural"
    assert resolved.contract.kernels["x_add"].buffers[1].requires.scale != 1


@only_in_full
def test_a_range_that_the_checker_finds_too_tight_is_loosened():
    """It bounds the lanes' reduction of -2^31 less tightly than the generator does."""
    kernels = (
        Ntt(input=Poly(dtype="int32"), output=Poly(range=(-(2**31), 2**31 - 1))),
        Pointwise(terms=2),
    )
    schedule = private(*kernels, InverseNtt(), target="cortex-a9")
    chosen = settled(replace(schedule, ring=Ring(16193, 16, layers=3)), "x", INLINE)
    assert ends(chosen)["pointwise"][1].scale != 1
    with assembled(generate(chosen, "x")) as files:
        require_proof(files)


def test_a_sum_of_products_reverses_for_the_inverse():
    """It has no overlap to lose by that."""
    inverse = InverseNtt(output=Poly(order="bitrev"), **QUICK)
    found = ends(settled(private(CHAIN[0], Pointwise(terms=2), inverse, q=8380417), "x", INLINE))
    assert [condition.order for condition in found["invntt"]] == ["natural", "bitrev"]


def test_kernels_beside_the_chain_follow_it_where_they_leave_the_spectrum_open():
    beside = (
        Ntt(name="small", input=Poly(range=(-2, 2))),
        Pointwise(name="mac", accumulate=True),
        Add(),
        Scale(3, output=Poly(range=(0, 12288))),
        InverseNtt(name="back"),
        Add(name="own", input=Poly(range=(0, 9))),
        Reduce(),
    )
    schedule = private(*CHAIN, *beside)
    found = ends(Domain(schedule, resolve(schedule, "x")).filled((SPECTRUM, PRODUCT)))
    public = ends(replace(schedule, domain=None))
    assert found["small"] == (public["small"][0], SPECTRUM)
    assert found["mac"] == (SPECTRUM, PRODUCT)
    assert found["add"] == (SPECTRUM, SPECTRUM)
    for name in ("scale", "back"):
        assert found[name] == (SPECTRUM, public[name][1])
    assert [found[name] for name in ("own", "reduce")] == [public["own"], public["reduce"]]


def test_a_reduce_beside_the_chain_reads_every_spectrum_with_its_own_sign():
    """One type declares them all, so no compiler would warn of an unsigned one."""
    assert not ends(on_m0()[1])["ntt"][1].dtype.signed
    found = ends(settled(private(*CHAIN, Reduce(), target="cortex-m0"), "x", INLINE))
    assert found["pointwise"][1].scale != 1
    assert {found[name][1].dtype for name in ("ntt", "pointwise")} == {found["reduce"][0].dtype}


def test_the_contracts_do_not_depend_on_optimize():
    small = settled(private(target="cortex-m0", optimize="size"), "x", INLINE)
    assert small.optimize == "size" and ends(small) == ends(on_m0()[1])
    with assembled(generate(small, "x")) as files:
        require_proof(files)


@only_in_full
@pytest.mark.parametrize("options", [{}, {"harden": Harden(checksum=True)}])
def test_it_is_never_slower(options):
    schedule = private(Ntt(), Pointwise(), InverseNtt(), Add(), n=64, target="cortex-m0", **options)
    build_unit(generate(schedule, "x"))
    assert sum(cycles(schedule).values()) <= sum(cycles(replace(schedule, domain=None)).values())


@only_in_full
@pytest.mark.parametrize("bare", [False, True])
@pytest.mark.parametrize(
    ("name", "most"),
    [("mldsa_m4_fast", 1720), ("mlkem_m3_fast", 3570), ("newhope1024_m0_fast", 11800)],
)
def test_the_goals_of_the_product(name, most, bare):
    schedule = replace(load_schedule(name).schedule, domain="private")
    if bare:
        schedule = replace(schedule, kernels=[Ntt(), Pointwise(), InverseNtt()])
    assert cycles(schedule)["pointwise"] <= most


def test_explain_says_what_it_would_save(tmp_path):
    def report(schedule):
        (tmp_path / "x.py").write_text(schedule_source(schedule, "To explain."))
        return explain_schedule(load_schedule(str(tmp_path / "x.py")), [], [], None, silently)

    public = replace(private(q=8380417), domain=None)
    saving = report(public)["private_domain"]
    assert saving["kernel"] == "x_pointwise" and saving["saves_cycles"] == pytest.approx(60, abs=25)
    assert "private_domain" not in report(replace(public, chain=[]))


@pytest.mark.parametrize(
    ("schedule", "message"),
    [
        (private(domain="privat"), 'unknown domain "privat"'),
        (private(domain=True), "unknown domain True"),
        (private(chain=[]), "needs a chain"),
        (private(Ntt(), InverseNtt()), "needs a chain"),
        (private(chain=["invntt", "ntt"]), "needs a chain"),
        (private(chain=["ntt", "pointwise", "pointwise"]), "calls a kernel twice"),
    ],
)
def test_refusals(schedule, message):
    with pytest.raises(BadInput, match=message) as caught:
        resolve(schedule, "x")
    assert caught.value.where and caught.value.fix


@only_in_full
def test_what_is_written_and_cannot_fit_is_refused_as_without_it():
    kernels = CHAIN[0], Pointwise(output=Poly(scale=2)), replace(CHAIN[2], input=Poly(scale=3))
    with pytest.raises(CheckFailed, match="does not fit together"):
        build_unit(generate(private(*kernels), "x"))

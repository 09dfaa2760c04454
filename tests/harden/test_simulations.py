"""Each countermeasure stops what it is for, and the two commands show it."""

import json

import pytest
from checking import nttforge
from harden.small import CORES, unit_of
from matrix import FULL, scaled

from nttforge.driver.link import assembled
from nttforge.simulate.faults import run_campaign
from nttforge.simulate.rig import Rig

SCHEDULE = """
from nttforge import Add, Harden, Ntt, Ring, Schedule
schedule = Schedule(
    ring=Ring(12289, 64), target="cortex-m4", harden={harden},
    kernels=[Ntt(unroll=1, twiddles="full", merge=[2, 2, 2], multiply="plantard"), Add(unroll=1)],
)
"""


def campaign(core, count=400, **options):
    with assembled(unit_of(core, **options)) as built:
        rig = Rig(built.image, built.contract.target, built.contract.kernels["x_ntt"])
    return run_campaign(rig, 12289, count, seed=0)


@pytest.fixture
def schedule(tmp_path):
    file = tmp_path / "x.py"
    file.write_text(SCHEDULE.format(harden="Harden(checksum=True, shuffle=16, delay=16)"))
    return file


@pytest.mark.parametrize("core", CORES)
def test_a_plain_kernel_notices_nothing(core):
    found = campaign(core)
    assert found.total.outcomes["detected"] == 0
    assert all(counts.outcomes["silent"] > 10 for counts in found.inside.values())
    assert [counts.outcomes.total() for counts in found.inside.values()] == [100] * 4


@pytest.mark.parametrize("core", CORES)
@pytest.mark.parametrize("option", ["counters", "progress"])
def test_a_loop_that_is_cut_short_is_noticed(core, option):
    inside = campaign(core, **{option: True}).inside
    assert (inside["loop"].outcomes["silent"], inside["loop"].uncleared) == (0, 0)
    assert inside["loop"].caught > 50
    assert inside["skip"].outcomes["silent"] > 10  # the arithmetic is not what they check


@pytest.mark.parametrize("core", CORES)
def test_a_checksum_notices_every_kind_and_clears(core):
    found = campaign(core, scaled(1000, 4000), checksum=True)
    assert found.total.unnoticed < 0.005
    assert all(counts.caught > 50 for counts in found.inside.values())
    assert found.total.uncleared == 0
    assert found.outside.outcomes["silent"] > 0


@pytest.mark.parametrize("core", CORES)
def test_a_second_run_needs_the_tables_checked(core):
    alone, checked = (campaign(core, 800, twice=True, tables=t).inside for t in (False, True))
    assert alone["skip"].unnoticed < 0.02
    assert alone["memory"].outcomes["silent"] > 3 * checked["memory"].outcomes["silent"]


def test_faults_gives_the_same_counts_for_the_same_seed(schedule):
    first, again, other = (
        json.loads(nttforge("faults", schedule, "--count", 200, "--seed", seed, "--json").stdout)
        for seed in (1, 1, 2)
    )
    assert first == again
    assert first["kernels"] != other["kernels"]
    assert list(first["kernels"]) == ["x_ntt"]
    hardened, plain = (first["kernels"]["x_ntt"][name] for name in ("hardened", "plain"))
    assert hardened["inside"]["faults"] == plain["inside"]["faults"] == 200
    assert hardened["inside"]["unnoticed"] < 0.02 < plain["inside"]["unnoticed"]


def test_faults_names_lines_of_the_file_that_build_writes(schedule, tmp_path):
    schedule.write_text(SCHEDULE.format(harden="Harden(counters=True)"))
    assert nttforge("build", schedule, "-o", tmp_path).returncode == 0
    lines = (tmp_path / "x" / "x.S").read_text().splitlines()
    printed = nttforge("faults", schedule, "--kernel", "add", "--count", 100).stdout
    named = [row.split("x.S:")[1].split(": ", 1) for row in printed.splitlines() if "x.S:" in row]
    assert named
    assert all(lines[int(number) - 1].split() == text.split() for number, text in named)


def test_shuffling_lowers_the_statistic(schedule, tmp_path):
    result = nttforge("leakage", schedule, "--traces", 200, "--json", cwd=tmp_path)
    report = json.loads(result.stdout)
    assert report["plain"]["largest_t"] > 2 * report["shuffled"]["largest_t"]
    assert report["plain"]["over_threshold"] > 50
    assert "shuffled: largest" in (tmp_path / "x_ntt_leakage.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("faults", "--kernel", "nt"), 'did you mean "ntt"'),
        (("faults", "--count", "0"), "--count"),
        (("leakage", "-o", "plot.txt"), ".svg or .png"),
        (("leakage", "-o", "missing/plot.svg"), "does not exist"),
    ],
)
def test_bad_usage(schedule, tmp_path, arguments, message):
    result = nttforge(*arguments, schedule, cwd=tmp_path)
    assert result.returncode == 2
    assert message in result.stderr


@pytest.mark.skipif(not FULL, reason="generates a whole schedule")
def test_a_shipped_schedule_notices_faults():
    result = nttforge("faults", "newhope1024_m4_hardened", "--count", 2000, "--json")
    for kernel in json.loads(result.stdout)["kernels"].values():
        assert kernel["hardened"]["inside"]["unnoticed"] <= 0.001

"""`nttforge explore`, on a small ring. Most tests start from a copy of one finished search."""

import csv
import json
import os
import re
import shutil
import signal
import subprocess
from itertools import pairwise

import pytest
from checking import command, nttforge
from matrix import FULL, sample

from nttcheck.cycles.measure import flash_bytes, measure
from nttforge.driver import emit
from nttforge.driver.cache import Cache
from nttforge.driver.check import require_proof
from nttforge.driver.emit import render
from nttforge.driver.link import assembled
from nttforge.driver.pipeline import generate
from nttforge.driver.workers import Workers
from nttforge.explorer.frontier import Limits
from nttforge.explorer.search import Explorer
from nttforge.resolve.loader import load_schedule
from nttforge.resolve.schedule import resolve

HEAD = "from nttforge import *\nschedule = Schedule(ring=Ring(q=193, n=32), target='cortex-m4',\n"
FIXED = "merge=[2, 3], butterfly='ct', multiply='plantard', packed=False, unroll=1"


def write_schedule(folder, kernels):
    (folder / "tiny.py").write_text(f"{HEAD}kernels=[{kernels}])\n")


def explore(folder, *options):
    return nttforge("explore", "tiny.py", "-o", "out", *options, cwd=folder, env=with_cache(folder))


def with_cache(folder):
    return {**os.environ, "NTTFORGE_CACHE_DIR": str(folder / "cache")}


def outputs(folder):
    return {file.name: file.read_text() for file in (folder / "out").iterdir() if file.is_file()}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explored")
    write_schedule(folder, f"Ntt({'' if FULL else FIXED}), BitReverse()")
    result = explore(folder, "--json", "--jobs", 2)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout) == report_in(folder)
    return folder


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "a cöpy")


def report_in(folder):
    return json.loads((folder / "out" / "frontier.json").read_text())


def test_the_points_run_from_smallest_to_fastest_and_match_the_schedule_as_written(finished):
    report = report_in(finished)
    points, written = report["points"], report["as_written"]
    assert len(points) >= 3 and report["variants"]["faults"] == []
    for smaller, faster in pairwise(points):
        assert smaller["flash_bytes"] < faster["flash_bytes"]
        assert smaller["cycles"] > faster["cycles"]
    assert points[0]["flash_bytes"] < written["flash_bytes"]
    assert points[-1]["cycles"] <= written["cycles"]


def test_a_saved_point_rebuilds_to_its_figures_and_to_the_same_contract(finished):
    original = render(generate(load_schedule(str(finished / "tiny.py")).schedule, "tiny"))
    for point in sample(report_in(finished)["points"], 3):
        source = load_schedule(str(finished / "out" / point["file"]))
        unit = generate(source.schedule, source.name)
        with assembled(unit) as built:
            require_proof(built)
            measured = measure(built.image, built.contract)
        assert flash_bytes(measured.values()) == point["flash_bytes"]
        assert sum(kernel.cycles for kernel in measured.values()) == point["cycles"]
        for symbol, kernel in measured.items():
            assert kernel.figures().items() <= point["kernels"][symbol].items()
        contracts = (files["contract.toml"] for files in (original, built.files))
        assert len({re.sub(r"#.*", "", text) for text in contracts}) == 1


def test_the_csv_and_the_page_hold_every_point_and_the_page_needs_nothing_else(finished):
    points, files = report_in(finished)["points"], outputs(finished)
    rows = list(csv.DictReader(files["frontier.csv"].splitlines()))
    assert [(r["file"], int(r["cycles"])) for r in rows] == [
        (point["file"], point["cycles"]) for point in points
    ]
    page = files["frontier.html"]
    links = set(re.findall(r'(?:href|src)="([^"]*)"', page))
    assert links == {"data:,", *(f"#{point['file']}" for point in points)}
    assert all(f'id="{point["file"]}"' in page for point in points)


def test_an_interrupted_search_keeps_its_work_and_ends_as_any_other(finished, copy):
    entries = sorted((copy / "cache").glob("*/*.gz"))
    for entry in entries[:: 2 if FULL else 6]:
        entry.write_bytes(entry.read_bytes()[:-9])  # damaged, and so to be done again
    damaged = {entry: entry.read_bytes() for entry in entries}
    (scratch := copy / "scratch").mkdir()
    process = subprocess.Popen(
        command("explore", "tiny.py", "-o", "out"),
        cwd=copy,
        env={**with_cache(copy), "TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    for _ in range(2):  # the second step starts when the first is done
        process.stderr.readline()
    os.killpg(process.pid, signal.SIGINT)  # as a terminal does
    errors = process.stderr.read()  # ends only when no worker holds the pipe
    assert process.wait() == 130 and "Traceback" not in errors and "Stopped" in errors
    assert not list(scratch.iterdir()) and outputs(copy) == outputs(finished)
    assert any(entry.read_bytes() != before for entry, before in damaged.items())
    for name in outputs(copy):
        (copy / "out" / name).unlink()
    resumed = explore(copy, "--jobs", 1)
    assert 0 < len(resumed.stderr.splitlines()) < len(entries) * (1 / 2 if FULL else 1 / 6)
    assert outputs(copy) == outputs(finished)


def test_limits_pick_a_point_or_name_the_nearest(copy):
    points = report_in(copy)["points"]
    result = explore(copy, "--max-flash", points[1]["flash_bytes"])
    assert result.returncode == 0 and points[1]["file"] in result.stdout.splitlines()[-1]
    assert result.stderr == ""  # nothing was left to do
    result = explore(copy, "--max-cycles", 1)
    assert result.returncode == 1 and f"The nearest is {points[-1]['file']}" in result.stderr
    assert (report_in(copy)["best"], report_in(copy)["nearest"]) == (None, points[-1]["file"])


def test_a_new_search_replaces_its_own_files_but_not_one_that_was_edited(copy):
    edited = copy / "out" / report_in(copy)["points"][0]["file"]
    edited.write_text("# mine\n")
    result = explore(copy)
    assert result.returncode == 2 and edited.read_text() == "# mine\n"
    write_schedule(copy, "BitReverse(unroll=1)")
    assert explore(copy).returncode == 0
    assert outputs(copy).keys() == {"frontier.json", edited.name, *report_in(copy)["files"]}


def test_a_variant_that_is_not_proved_is_reported_and_on_no_point(copy, monkeypatch):
    broken = []

    def without_a_store(unit):
        """Every trial is in the cache, so the first to be rendered is on its way to the prover."""
        files = render(unit)
        broken[:] = broken or [unit.kernels[0].lines]
        if unit.kernels[0].lines in broken:
            files["trial.S"] = re.sub(r"\n +str.*", "", files["trial.S"], count=1)
        return files

    monkeypatch.setattr(emit, "render", without_a_store)
    schedule = load_schedule(str(copy / "tiny.py")).schedule
    workers = Workers(cache=Cache(copy / "cache"))
    found = Explorer(schedule, resolve(schedule, "tiny")).run(workers, Limits())
    assert len(found.faults) == 1 and "tiny_ntt: not proved" in found.faults[0]
    kept = [trial.unit.kernels[0].lines for point in found.points for trial in point.trials]
    assert kept and broken[0] not in kept


def test_a_schedule_that_overflows_is_refused_at_its_own_line(tmp_path):
    write_schedule(tmp_path, "Ntt(input=Poly(range=(-32768, 32767)), barrett=[], merge=[2, 3])")
    result = explore(tmp_path)
    assert result.returncode == 1 and "tiny.py:3: error: layer" in result.stderr
    assert not (tmp_path / "out").exists()


def test_a_report_of_somebody_else_is_found_before_the_search(tmp_path):
    write_schedule(tmp_path, "Ntt()")
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "frontier.json").write_text("[]")
    result = explore(tmp_path)
    assert result.returncode == 2 and "did not write" in result.stderr
    assert [file.name for file in (tmp_path / "out").iterdir()] == ["frontier.json"]

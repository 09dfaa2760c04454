"""The cache changes the time that a run takes, and nothing else."""

import gzip
import json
import os
import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
from checking import nttforge as run
from matrix import ROOT

import nttforge
from nttcheck.errors import BadInput, CheckFailed
from nttforge import Add, Harden, Ntt, Poly, Reduce, Registers, Ring, Schedule, Target
from nttforge.driver import check_tasks, keys
from nttforge.driver.build import build_files
from nttforge.driver.cache import Cache, user_cache
from nttforge.driver.keys import digest
from nttforge.driver.workers import Task, Workers
from nttforge.resolve.loader import Source
from nttforge.resolve.schedule import resolve

TINY = Schedule(ring=Ring(97, 16), target="cortex-m4", kernels=[Ntt(merge=[2, 2]), Add()])
TINY_FILE = (
    "from nttforge import *\n"
    "schedule = Schedule(ring=Ring(97, 16), target='cortex-m4', kernels=[Ntt(merge=[2, 2]), Add()])"
)


def built(folder, schedule=TINY, jobs=1):
    """Its files, and the first word of each step that had to be done."""
    steps = []
    workers = Workers(jobs, Cache(folder), lambda total: nullcontext(steps.append))
    (files,) = build_files([Source("tiny", Path(__file__), schedule)], workers)
    return files, {step.split()[0] for step in steps}


def entries(folder):
    return sorted(folder.glob("*/*.gz"))


def value_of(entry):
    return json.loads(gzip.decompress(entry.read_bytes()))[entry.stem]


EVERY_STEP = {"generating", "proving", "testing", "measuring"}


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    files, steps = built(folder)
    assert steps == EVERY_STEP
    return folder, files


@pytest.fixture
def warm(first, tmp_path):
    return shutil.copytree(first[0], tmp_path / "cache")


def test_a_rebuild_does_no_work_and_gives_the_same_files(first, warm):
    assert built(warm) == (first[1], set())


def test_the_number_of_processes_changes_nothing(first, tmp_path):
    assert built(tmp_path, jobs=3) == (first[1], EVERY_STEP)


def test_a_verdict_follows_the_image_and_not_the_schedule(first, warm):
    same_code = replace(TINY, kernels=[Ntt(merge=(2, 2), butterfly="ct"), Add()])
    assert built(warm, same_code) == (first[1], {"generating"})


def test_a_wrong_text_in_the_cache_is_never_proved(warm):
    (entry,) = (e for e in entries(warm) if "tiny.S" in json.dumps(value_of(e)))
    name, files, *rest = value_of(entry)
    wrong = files["tiny.S"].replace("\n    str", "\n    @ str", 1)
    Cache(warm).put(entry.stem, [name, files | {"tiny.S": wrong}, *rest])
    with pytest.raises(CheckFailed, match=r"tiny_ntt is (refuted|not proved)"):
        built(warm)


def test_the_same_image_under_a_stronger_contract_is_proved_again(warm):
    (entry,) = (e for e in entries(warm) if "tiny.S" in json.dumps(value_of(e)))
    name, files, *rest = value_of(entry)
    head, _, tail = files["contract.toml"].rpartition("range = [-32768, 32767]")
    stronger = f"{head}range = [-5, 95]{tail}"
    Cache(warm).put(entry.stem, [name, files | {"contract.toml": stronger}, *rest])
    with pytest.raises(CheckFailed, match="tiny_add is refuted"):
        built(warm)


def test_another_checker_proves_again(first, warm, monkeypatch):
    monkeypatch.setattr(check_tasks, "checker_version", lambda: "another")
    assert built(warm) == (first[1], {"proving", "testing", "measuring"})


@pytest.mark.parametrize(
    "file",
    [
        "verify/nttcheck/proof/words.py",
        "verify/nttcheck/spec/maps/ntt.py",
        "c/reference/ring.c",
        "templates/check/image.ld.j2",
        "generator/nttforge/driver/check_tasks.py",
    ],
)
def test_every_source_of_the_checker_is_in_its_version(file, monkeypatch):
    edited, read = ROOT / file, Path.read_bytes
    usual = keys.checker_version()
    monkeypatch.setattr(Path, "read_bytes", lambda p: read(p) + b"#" if p == edited else read(p))
    assert keys.checker_version.__wrapped__() != usual


def test_another_release_writes_its_own_banners(monkeypatch):
    usual = keys.generator_version()
    monkeypatch.setattr(keys, "version", {"nttforge": "99.0"}.get)
    assert keys.generator_version.__wrapped__() != usual


def test_a_tool_that_has_gone_is_missed_as_it_is_without_a_cache(warm, tmp_path, monkeypatch):
    (tools := tmp_path / "bin").mkdir()
    (tools / "arm-none-eabi-gcc").symlink_to(shutil.which("arm-none-eabi-gcc"))
    monkeypatch.setenv("PATH", str(tools))
    with pytest.raises(nttforge.MissingTool, match="qemu-system-arm"):
        built(warm)


def test_a_wrong_schedule_that_equals_a_right_one_is_still_refused(warm):
    wrong = replace(TINY, ring=Ring(97.0, 16))
    assert wrong == TINY
    with pytest.raises(BadInput, match=r"q cannot be 97.0"):
        built(warm, wrong)


def test_each_thing_that_a_schedule_can_change_is_in_a_requests_key():
    variants = [
        {},
        {"prefix": "other"},
        {"optimize": 1},
        {"ring": Ring(97, 16, psi=28)},
        {"target": "cortex-m33"},
        {"target": Target("cortex-m4", wait_states=1)},
        {"target": Target("cortex-m4", align=2)},
        {"registers": Registers(reserve=["r9"])},
        {"registers": Registers(pin={"modulus": "r7"})},
        {"harden": Harden(counters=True)},
        {"harden": Harden(progress=True)},
        {"kernels": [Ntt(merge=[2, 2], barrett=[1])]},
        {"kernels": [Ntt(merge=[2, 2], unroll=1)]},
        {"kernels": [Ntt(merge=[2, 2], output=Poly(scale=2))]},
        {"kernels": [Reduce(name="ntt")]},
    ]
    requests = [resolve(replace(TINY, **changes), "x").requests[0] for changes in variants]
    assert len(set(map(digest, requests))) == len(set(requests)) == len(variants)


DAMAGE = {
    "cut": lambda data, other: data[: len(data) // 2],
    "empty": lambda data, other: b"",
    "flipped": lambda data, other: data[:20] + bytes([data[20] ^ 4]) + data[21:],
    "swapped": lambda data, other: other,
    "not json": lambda data, other: gzip.compress(b"\xff{"),
    "other json": lambda data, other: gzip.compress(b"[1]"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_a_miss(warm, damage):
    files = entries(warm)
    originals = [file.read_bytes() for file in files]
    for file, data, other in zip(files, originals, originals[1:] + originals[:1], strict=True):
        assert Cache(warm).get(file.stem) is not None
        file.write_bytes(DAMAGE[damage](data, other))
        assert Cache(warm).get(file.stem) is None


def test_a_build_mends_a_damaged_cache(first, warm):
    for number, entry in enumerate(entries(warm)):
        entry.write_bytes(entry.read_bytes()[:number])
    assert built(warm) == (first[1], EVERY_STEP)
    assert built(warm) == (first[1], set())


@pytest.mark.parametrize("step", ["mkdir", "mkstemp", "replace"])
def test_a_full_or_read_only_cache_stores_nothing_and_fails_nothing(tmp_path, monkeypatch, step):
    def refused(*_, **__):
        raise OSError(28, "No space left on device")

    owner = {"mkdir": "pathlib.Path", "mkstemp": "tempfile", "replace": "os"}[step]
    monkeypatch.setattr(f"{owner}.{step}", refused)
    task = Task("", abs, (-3,), key=(1,))
    assert Workers(cache=Cache(tmp_path)).run([task]) == [3]
    assert not [file for file in tmp_path.rglob("*") if file.is_file()]


def test_its_size_is_bounded_and_what_is_in_use_stays(tmp_path):
    cache, noise = Cache(tmp_path, most_bytes=1 << 19), random.Random(0)
    cache.put(used := digest("used"), 1)
    (mine := tmp_path / used[0] / "notes.txt").write_text("mine")
    for number in range(400):
        cache.put(digest(number), noise.randbytes(3000).hex())
        os.utime(cache._file(digest(number)), (number, number))  # a clock may be too coarse
        assert cache.get(used) == 1
    assert 1 << 17 < sum(entry.stat().st_size for entry in entries(tmp_path)) <= 1 << 19
    assert cache.get(digest(0)) is None and mine.exists()


def test_readers_and_writers_at_once_see_whole_entries_or_none(tmp_path):
    cache = Cache(tmp_path, most_bytes=1 << 17)

    def busy(seed):
        numbers = random.Random(seed).choices(range(60), k=150)
        seen = [(cache.get(digest(n)), cache.put(digest(n), [n] * 500)) for n in numbers]
        assert all(got in (None, [n] * 500) for n, (got, _) in zip(numbers, seen, strict=True))
        return sum(got is not None for got, _ in seen)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(busy, range(4)))


def test_the_cache_is_the_users_unless_the_environment_names_one(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("NTTFORGE_CACHE_DIR", "")
    assert user_cache().folder == tmp_path / "nttforge"
    monkeypatch.setenv("NTTFORGE_CACHE_DIR", "elsewhere")
    assert user_cache().folder == Path("elsewhere")


def test_the_commands_share_it_but_no_cache_and_prove_leave_it_alone(first, warm, tmp_path):
    (tmp_path / "tiny.py").write_text(TINY_FILE)
    options = {"cwd": tmp_path, "env": {**os.environ, "NTTFORGE_CACHE_DIR": str(warm)}}
    assert run("build", "tiny.py", **options).stderr == ""
    before = {entry: entry.stat().st_mtime_ns for entry in entries(warm)}
    assert "proving tiny_ntt" in run("build", "tiny.py", "--no-cache", **options).stderr
    assert "proving tiny_ntt" in run("prove", "generated/tiny", **options).stderr
    assert {entry: entry.stat().st_mtime_ns for entry in entries(warm)} == before
    assert {f.name: f.read_text() for f in (tmp_path / "generated/tiny").iterdir()} == first[1]


def test_a_rebuild_loads_neither_the_compiler_nor_the_prover(warm, tmp_path):
    (tmp_path / "tiny.py").write_text(TINY_FILE)
    script = "import nttforge, sys; nttforge.build('tiny.py'); print(*sys.modules)"
    environment = {**os.environ, "NTTFORGE_CACHE_DIR": str(warm)}
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment)
    heavy = {"numpy", "z3", "unicorn", "hypothesis", "nttforge.kernels"}
    assert "elftools" in (names := set(loaded.decode().split())) and not names & heavy


def test_a_stored_export_is_linked_and_its_verdicts_are_looked_up(tmp_path, monkeypatch):
    monkeypatch.setenv("NTTFORGE_CACHE_DIR", str(tmp_path))
    export = partial(nttforge.export, "pqcrystals-dilithium", "cortex-m4", optimize="size")
    files = export().files
    (entry,) = (e for e in entries(tmp_path) if "CMakeLists" in json.dumps(value_of(e)))
    right = value_of(entry)
    assert export().files == files and value_of(entry) == right
    wrong = json.loads(json.dumps(right).replace("\\n    str", "\\n    @ str"))
    Cache(tmp_path).put(entry.stem, [wrong[0], *right[1:]])  # what ships is not what was proved
    assert export().files == files
    Cache(tmp_path).put(entry.stem, wrong)
    with pytest.raises(CheckFailed, match=r"is (refuted|not proved)"):
        export()


def test_nothing_is_stored_once_the_source_has_changed_under_the_process(tmp_path, monkeypatch):
    workers, task = Workers(cache=Cache(tmp_path)), Task("", abs, (-3,), key=(1,))
    monkeypatch.setattr(keys, "IMPORTED_AT", Path(keys.__file__).stat().st_ctime_ns)
    workers.remember((2,), workers.run([task]))
    assert entries(tmp_path) == [] and Workers.of(1, True).cache is None


def test_a_user_without_a_home_has_no_cache(monkeypatch):
    monkeypatch.setenv("NTTFORGE_CACHE_DIR", "~nobody-of-this-name/cache")
    assert user_cache() is None


def test_an_entry_that_is_no_plain_file_is_a_miss(tmp_path):
    Cache(tmp_path).put(key := digest(1), 1)
    (entry,) = entries(tmp_path)
    entry.unlink()
    os.mkfifo(entry)
    assert Cache(tmp_path).get(key) is None

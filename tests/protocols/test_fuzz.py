"""Whatever bytes arrive, no access leaves its buffer and no behaviour is undefined."""

import shutil

from matrix import scaled
from protocols.runners import C, host_program

from firmware.images import HERE as FIRMWARE
from firmware.images import sources_of
from nttcheck.binary.tools import run_tool
from nttforge.exports.schemes import SCHEMES

SANITIZERS = ("-O1", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")


def fuzz(exported, folder, rounds):
    sources = [C / "fuzz.c", FIRMWARE / "fixed_random.c", *sources_of(exported)]
    return run_tool([host_program(folder / "fuzz", sources, exported, *SANITIZERS), str(rounds)])


def test_damaged_messages(exported, tmp_path):
    rounds = scaled(60, 600)
    result = fuzz(exported("host"), tmp_path, rounds)
    assert result.returncode == 0, result.stderr
    calls, refused = map(int, result.stdout.split())
    assert calls == 3 * rounds * len(SCHEMES)
    assert 0 < refused < 3 * rounds  # only HILA5 ever refuses


def test_a_missing_bound_is_caught(exported, tmp_path):
    folder = shutil.copytree(exported("host", names=("hila5",)), tmp_path / "planted")
    text = (folder / "hila5.c").read_text()
    (folder / "hila5.c").write_text(text.replace("i < N && count <", "count <"))
    result = fuzz(folder, tmp_path, 60)
    assert result.returncode != 0 and "hila5.c" in result.stderr

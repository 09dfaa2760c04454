"""The demo, the benchmark firmware, and the goals for cycles, stack and flash."""

import re

import pytest
from matrix import scaled
from protocols.builds import BUILDS

from firmware import demo
from firmware.images import HERE, UARTS, board_with, build_firmware
from nttcheck.emulation.qemu import Silence, run_firmware
from tools.benchmarks.protocols import Builds


def test_two_boards_agree_in_either_role(exported, tmp_path):
    on_both = BUILDS["cortex-m0", "speed"]
    rounds = {
        ram: [name for name in names if name in on_both] for ram, names in demo.ROUNDS.items()
    }
    lines = list(demo.demonstrate({core: exported(core) for core in UARTS}, rounds, tmp_path))
    keys = re.findall(r"both have (\w{64})", "\n".join(lines))
    assert len(set(keys)) == 2 * sum(map(len, rounds.values()))


def test_the_limit_of_8_kb_is_real(exported, tmp_path):
    core, board = "cortex-m0", board_with("cortex-m0", 8192)
    sources = [HERE / "demo.c", HERE / UARTS[core]]
    elf = build_firmware(tmp_path / "demo.elf", sources, exported(core), core, board)
    with run_firmware(elf, board, serial="stdio") as uart, pytest.raises(Silence, match="stopped"):
        assert uart.receive(1) == demo.READY
        uart.send(b"newhope1024cca\n" + demo.SERVER)
        uart.receive(1)


@pytest.mark.parametrize(("core", "counter"), [("cortex-m0", "SysTick"), ("cortex-m4", "DWT")])
def test_the_benchmark_firmware_runs_in_16_kb(exported, tmp_path, core, counter):
    board, text = board_with(core, 16384), ""
    sources = [HERE / "benchmark.c", HERE / "fixed_random.c", HERE / UARTS[core]]
    elf = build_firmware(tmp_path / "benchmark.elf", sources, exported(core), core, board)
    with run_firmware(elf, board, serial="stdio") as uart:
        while not text.endswith("done\r\n"):
            text += uart.receive(1).decode()
    assert counter in text
    assert re.findall(r"^(\w+) \d+ \d+ \d+ ok", text, re.M) == list(BUILDS[core, "speed"])


def test_goals_for_cycles_stack_and_flash(exported):
    goals = list(Builds(exported).goals(scaled(["speed"], ["speed", "size"])))
    assert goals
    assert [(build, figure, ours) for build, figure, ours, most in goals if ours > most] == []

"""The exports with generated kernels, compiled and run in the emulators."""

import re
import shutil
import subprocess
from functools import cache

import pytest
from matrix import FULL, scaled
from protocols.leaks import DIVISION, LIBRARY_ARITHMETIC, LONG_MULTIPLY, load_hooks, tracing
from rlwe import model
from rlwe.scripts import SCRIPTED_STREAM, blocks_at_thresholds, ciphertext_at_the_edges, seeded

from nttcheck.binary.placement import entry_stack_pointer
from nttcheck.binary.toolchain import build_image
from nttcheck.binary.tools import run_tool
from nttcheck.emulation.emulator import emulator_for
from nttcheck.isa.msp430.emulator import Msp430Emulator
from nttcheck.isa.msp430.simulator import Simulator
from nttcheck.spec.cores import Target, find_core
from tools.benchmarks.rlwe import ARGUMENTS, PAPER, SAMPLERS, SIZES, Device

# A core, the export's goal or "portable" for the host's C, a compiler and its level.
BUILDS = [
    ("cortex-a9", "speed", None, "-O2"),
    ("msp430", "speed", None, "-O2"),
    ("cortex-m0", "portable", "clang", "-O2"),
    *scaled(
        [],
        [
            ("cortex-m0", "speed", None, "-O2"),
            ("cortex-m3", "size", "clang", "-Os"),
            ("cortex-m4", "speed", None, "-O2"),
        ],
    ),
]
SCRATCH_REGISTERS = {
    **dict.fromkeys(("thumb1", "thumb2"), ("r0", "r1", "r2", "r3", "r12", "lr", "cpsr")),
    "neon": ("r1", "r2", "r3", "r12", *(f"d{i}" for i in range(32))),
    "msp430": ("r11", "r13", "r14", "r15"),
}


class WatchedMsp430(Msp430Emulator):
    def _load(self, address, width):
        self.addresses.append(address)
        return Msp430Emulator._load(self, address, width)

    def _store(self, address, width, value):
        self.addresses.append(address)
        Msp430Emulator._store(self, address, width, value)


@pytest.fixture(scope="module")
def device(rlwe_export):
    @cache
    def built(sampler, core, optimize, compiler, level):
        exported = rlwe_export("host") if optimize == "portable" else rlwe_export(core, optimize)
        made = Device(exported, core, [level, *SAMPLERS[sampler]], compiler)
        if core == "msp430":
            made.emulator.__class__, made.emulator.addresses = WatchedMsp430, []
        return made

    return lambda sampler, core, *how: built(sampler, core, *how or ("speed", None, "-O2"))


@pytest.fixture(scope="module")
def hooks(tmp_path_factory):
    return load_hooks(tmp_path_factory.mktemp("hooks"))


@cache
def steps(sampler, secrets):
    """Each call's random bytes, inputs and outputs by the model. All share the seed of a."""
    keys, coins, m = seeded("a", 16) + seeded(secrets, 16), seeded((secrets,)), seeded([secrets])
    pk, sk = model.keypair(keys, sampler)
    ct = model.encrypt(m, pk, coins, sampler)
    return {
        "rlwe256_keypair": (keys, {}, {"pk": pk, "sk": sk}),
        "rlwe256_encrypt": (coins, {"m": m, "pk": pk}, {"ct": ct}),
        "rlwe256_decrypt": (b"", {"ct": ct, "sk": sk}, {"m": m}),
    }


def check_call(device, function, random, inputs, outputs, **options):
    emulator = device.emulator
    blanks = {name: bytes(SIZES[name]) for name in outputs}
    call = emulator.call(function, device.prepare(function, random, **inputs, **blanks), **options)
    assert (call.result, call.clobbered) == (0, ())
    assert {name: emulator.read(device.buffers[name], SIZES[name]) for name in outputs} == outputs
    return call


def observed(device, hooks, *step):
    """What a call shows: its branches and addresses, and what it leaves behind."""
    emulator = device.emulator
    isa = emulator.target.core.isa
    if isa == "msp430":
        emulator.addresses = []
        blocks = check_call(device, *step, trace=True).blocks
        seen = {"branches": blocks, "addresses": emulator.addresses}
        seen["multiplier"] = emulator.read(0x130, 16)
    else:
        with tracing(device, hooks) as trace:
            check_call(device, *step)
        seen = {"branches": trace.branches, "addresses": trace.addresses}
    assert seen["branches"] and seen["addresses"]
    seen["stack"] = emulator.read(entry_stack_pointer(emulator.memory) - 5000, 5000)
    seen["registers"] = [emulator.register(name) for name in SCRATCH_REGISTERS[isa]]
    return seen


def leaks(device, hooks, sampler, functions):
    found = []
    for function in functions:
        one, other = (observed(device, hooks, function, *steps(sampler, s)[function]) for s in "ab")
        found += [f"{function}: {kind}" for kind in one if one[kind] != other[kind]]
    return found


@pytest.mark.parametrize("build", BUILDS, ids=lambda build: " ".join(filter(None, build)))
def test_the_default_gives_the_models_bytes_and_shows_no_secret(device, hooks, build):
    built = device("constant time", *build)
    functions = list(ARGUMENTS)
    if build[0] == "msp430" and not FULL:
        functions.remove("rlwe256_keypair")  # slow to trace, and its C is encryption's
    assert leaks(built, hooks, "constant time", functions) == []
    assert sum(len(s.data) for s in built.image.segments if s.writable) <= 36  # of randombytes
    inputs = {"ct": ciphertext_at_the_edges(), "sk": b"\xff" * 416}
    check_call(built, "rlwe256_decrypt", b"", inputs, {"m": bytes([0b00011100]) * 32})
    inputs["ct"] = b"\xff" * 832
    check_call(built, "rlwe256_decrypt", b"", inputs, {"m": model.decrypt(**inputs)})


@pytest.mark.parametrize("core", PAPER)
def test_knuth_yao_gives_the_models_bytes_and_is_seen_to_leak(device, hooks, core):
    built = device("Knuth-Yao", core)
    found = leaks(built, hooks, "Knuth-Yao", ["rlwe256_keypair"])
    assert found == ["rlwe256_keypair: branches", "rlwe256_keypair: addresses"]
    check_call(built, "rlwe256_encrypt", *steps("Knuth-Yao", "a")["rlwe256_encrypt"])


@pytest.mark.parametrize("core", PAPER)
def test_it_beats_the_paper_and_fits_an_msp430f1611(device, core):
    ours = device("Knuth-Yao", core).figures(seeds=1)
    assert all(a < b for a, b in zip(ours.cycles[2:], PAPER[core][2:], strict=True)), ours
    assert ours.stack_bytes + sum(SIZES.values()) < 10 * 1024 and ours.flash_bytes < 48 * 1024


@pytest.mark.parametrize("core", PAPER)
def test_each_machines_scan_steps_exactly_at_each_threshold(rlwe_export, core):
    exported, target = rlwe_export("host"), Target(find_core(core))
    sources = [exported / f"rlwe256_{name}.c" for name in ("scan", "knuth_yao", "tables")]
    image = build_image([*sources, SCRIPTED_STREAM], target, flags=[f"-I{exported}"])
    emulator, script = emulator_for(image, target), blocks_at_thresholds()
    a = emulator.allocate(bytes(512))
    emulator.call("sample", [a, emulator.allocate(script), 0])
    assert list(memoryview(emulator.read(a, 512)).cast("h")) == model.scan(iter(script))


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_mspdebug_agrees_while_interrupts_use_the_multiplier(device, tmp_path, sampler):
    built = device(sampler, "msp430")
    emulator, symbol = built.emulator, built.image.symbol
    simulator = Simulator(built.image, emulator.target, tmp_path)
    for function, (random, inputs, outputs) in steps(sampler, "a").items():
        contents = {built.buffers[name]: data for name, data in inputs.items()}
        contents[symbol("scripted_bytes").address] = random
        stack = entry_stack_pointer(emulator.memory)
        done = simulator.call(symbol(function).address, built.prepare(function), stack, contents)
        assert done.interrupts and not done.clobbered
        for name, data in outputs.items():
            assert done.memory[built.buffers[name] :][: len(data)] == data


def test_no_instruction_takes_a_variable_time(device, tmp_path):
    for build in BUILDS:
        if build[0] != "msp430":
            image = device("constant time", *build).image
            (tmp_path / "image.elf").write_bytes(image.elf)
            listing = run_tool(["arm-none-eabi-objdump", "-d", tmp_path / "image.elf"]).stdout
            assert "<rlwe256_encrypt>:" in listing
            slow = [DIVISION, LIBRARY_ARITHMETIC, *[LONG_MULTIPLY] * (build[0] == "cortex-m3")]
            assert not re.findall("|".join(slow), listing)


def test_the_readmes_command_builds_for_msp430_with_no_library(rlwe_export, tmp_path):
    folder = shutil.copytree(rlwe_export("msp430"), tmp_path / "copy")
    (command,) = re.findall(r"## Build\n\n    (.*)", (folder / "README.md").read_text())
    subprocess.run(command, shell=True, cwd=folder, check=True)
    result = run_tool(["ld.lld", "--entry=0", *folder.glob("*.o"), "-o", tmp_path / "linked"])
    assert re.findall(r"undefined symbol: (\w+)", result.stderr) == ["randombytes"]

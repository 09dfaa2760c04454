"""What a file tells the linker: landing pads under branch protection, and the stack's note."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from generating import schedule_of

from nttcheck.binary.toolchain import build_image
from nttcheck.binary.tools import run_tool
from nttcheck.emulation.emulator import emulator_for
from nttcheck.spec.cores import CORES
from nttcheck.spec.cores import Target as Chip
from nttcheck.spec.evaluation import evaluate
from nttforge import Ntt, Pointwise, Target
from nttforge.driver.emit import render
from nttforge.driver.pipeline import generate
from nttforge.targets import machine_for

BTI = bytes.fromhex("aff30f80")
GCC, CLANG = ("arm-none-eabi-gcc",), ("clang", "--target=arm-none-eabi")
# This gcc may be too old for the option, but its assembler sees only the macro.
PROTECT = {GCC: "-D__ARM_FEATURE_BTI_DEFAULT=1", CLANG: "-mbranch-protection=standard"}


@cache
def unit_for(core, **options):
    kernels = Ntt(merge=[2, 2]), Pointwise()
    return generate(schedule_of(*kernels, n=16, target=Target(core, **options)), "x")


def compiled(folder, compiler, name, text, *flags):
    (folder / name).write_text(text)
    output = folder / f"{name}.o"
    result = run_tool([*compiler, "-mthumb", *flags, "-c", folder / name, "-o", output])
    assert result.returncode == 0, result.stderr
    return output


@pytest.mark.parametrize("compiler", [GCC, CLANG])
@pytest.mark.parametrize("core", ["cortex-m0", "cortex-m33"])
def test_branch_protection_puts_bti_before_code_that_still_works(tmp_path, compiler, core):
    unit, m33 = unit_for(core, position_independent=True), Chip(CORES["cortex-m33"])
    text, flags = render(unit)["x.S"], ["-march=armv8.1-m.main+dsp", "-mfloat-abi=soft"]
    bare = build_image([compiled(tmp_path, compiler, "bare.S", text, *flags)], m33)
    protected = compiled(tmp_path, compiler, "x.S", text, *flags, PROTECT[compiler])
    image, draw = build_image([protected], m33), np.random.default_rng(0)
    for symbol, kernel in unit.contract.kernels.items():
        assert image.read(image.symbol(symbol).address, 4) == BTI
        assert image.symbol(symbol).size == bare.symbol(symbol).size + 4
        inputs = {b.name: draw.integers(*b.requires.range, b.length) for b in kernel.inputs}
        result = emulator_for(image, m33).run(kernel, inputs)[kernel.buffers[0].name]
        assert (result % unit.ring.q == evaluate(unit.ring, kernel, inputs)).all()
    for file, marked in ((protected, True), (tmp_path / "bare.S.o", False)):
        assert ("Tag_BTI_use" in run_tool(["arm-none-eabi-readelf", "-A", file]).stdout) == marked


@pytest.mark.parametrize("core", ["cortex-m0", "cortex-a9"])
def test_a_core_without_the_hint_gets_no_bti(tmp_path, core):
    text, flags = render(unit_for(core))["x.S"], [*CORES[core].gcc_flags, PROTECT[GCC]]
    assert BTI not in compiled(tmp_path, CLANG, "x.S", text, *flags).read_bytes()


@pytest.mark.parametrize("compiler", [GCC, CLANG])
def test_gnu_ld_is_quiet_about_the_stack_of_one_compilers_objects(tmp_path, compiler):
    sources = {"x.S": render(unit_for("cortex-m0"))["x.S"], "start.c": "void _start(void) {}\n"}
    objects = [compiled(tmp_path, compiler, *each, "-mcpu=cortex-m0") for each in sources.items()]
    result = run_tool(["arm-none-eabi-ld", *objects, "-o", tmp_path / "x.elf"])
    assert result.returncode == 0
    assert "stack" not in result.stderr.replace(str(tmp_path), "")


@pytest.mark.parametrize(("cpu", "runs"), [("cortex-m0", False), ("cortex-m23", True)])
def test_the_guard_follows_from_the_features_of_a_core(tmp_path, cpu, runs):
    m0 = CORES["cortex-m0"]
    machine = machine_for(Chip(replace(m0, features=(*m0.features, "baseline"))))
    (tmp_path / "x.S").write_text(f"#if !({machine.guard})\n#error\n#endif\n")
    result = run_tool([*GCC, "-mthumb", f"-mcpu={cpu}", "-E", tmp_path / "x.S"])
    assert (result.returncode == 0) == runs

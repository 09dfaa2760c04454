"""Each core's record agrees with the code that it names."""

import pickle
from dataclasses import replace

import pytest
from checking import assemble, contract_of, kernel_text

from nttcheck.cycles.timing import measure_call
from nttcheck.emulation.emulator import emulator_for
from nttcheck.isa.arm.semantics.decode import Immediate, decode
from nttcheck.proof.refusal import Refusal
from nttcheck.proof.run import execute
from nttcheck.spec.cores import CORES, Target

EVERY_CORE = pytest.mark.parametrize("core", CORES.values(), ids=CORES)
THUMB = [core for core in CORES.values() if core.toolchain.machine == "EM_ARM"]


@EVERY_CORE
def test_a_core_is_plain_data(core):
    assert pickle.loads(pickle.dumps(Target(core))) in {Target(core)}


@EVERY_CORE
def test_hardening_is_offered_just_where_it_can_be_proved(core):
    assert ("hardening" in core.supports) == (core.load_family().hardened_front_end is not None)


@pytest.mark.parametrize("core", THUMB, ids=lambda core: core.name)
def test_the_cycle_model_charges_the_branch_that_the_generator_counts_on(tmp_path, core):
    image = assemble(tmp_path, Target(core), "bx lr")
    timing = measure_call(emulator_for(image, Target(core)), "f")
    assert timing.cycles == core.pipeline.branch_cycles


@pytest.mark.parametrize(
    ("body", "feature"),
    [
        ("movw r1, #300", "baseline"),
        ("movt r1, #300", "baseline"),
        ("b.w 1f; 1:", "baseline"),
        ("movs r1, #0; cbz r1, 1f; nop; 1:", "baseline"),
        ("movs r1, #1; udiv r1, r1, r1", "divide"),
        ("mov.w r1, #1", "thumb2"),
        ("movs r1, #0; beq.w 1f; 1:", "thumb2"),
        ("movs r1, #0; it eq; moveq r1, #1", "thumb2"),
    ],
)
def test_an_instruction_needs_its_own_feature(tmp_path, body, feature):
    contract = contract_of(kernel_text("f", "reduce"))
    image = assemble(tmp_path, contract.target, f"{body}; bx lr")

    def run_with(features):
        target = Target(replace(CORES["cortex-m0"], features=tuple(features)))
        return execute(image, replace(contract, target=target), contract.kernels["f"])

    assert run_with([feature]).instructions > 1
    with pytest.raises(Refusal, match="has no instruction"):
        run_with({"baseline", "divide", "thumb2"} - {feature})


@pytest.mark.parametrize(
    "code", ["00e0", "00d1", "00d2", "00b1", "00b9", "00f000f8", "00f000b8", "40f00080"]
)
def test_a_branch_that_recurs_has_a_label_for_each_address(code):
    for address in (0x1000, 0x2002):
        assert decode(address, bytes.fromhex(code)).operands[-1] == Immediate(address + 4)

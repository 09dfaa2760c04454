"""Hand-written NEON: what the prover refuses, what qemu-arm catches, and what it costs."""

import pytest
from checking import assemble
from proving import contract_for, proof_of

from nttcheck.binary.toolchain import build_image
from nttcheck.cycles.timing import measure_call
from nttcheck.differential.compare import run_tests
from nttcheck.emulation.emulator import emulator_for
from nttcheck.proof import prove
from nttcheck.spec.cores import CORES, Target

A9 = '"cortex-a9"'
TARGET = Target(CORES["cortex-a9"])
REDUCE = "vmov.i16 q2, #97; vmov.i16 q3, #0x100; vorr.i16 q3, #0x52"  # 338 is about 2^15 / 97
BARRETT = "vqrdmulh.s16 q1, q0, q3; vmls.i16 q0, q1, q2"


def over_vectors(body, before="", load="vld1.16 {q0}, [r0]"):
    return f"{REDUCE}; {before};" + f"{load}; {body}; vst1.16 {{q0}}, [r0]!;" * 2 + "bx lr"


def reduction(wanted=(-70, 70)):
    return contract_for("reduce", (-32768, 32767), wanted, target=A9)


def test_a_reduction_is_proved_and_too_tight_a_range_refuted(tmp_path):
    assert proof_of(tmp_path, reduction(), over_vectors(BARRETT)).proved
    assert proof_of(tmp_path, reduction((-50, 50)), over_vectors(BARRETT)).verdict == "refuted"


def test_the_product_that_saturates_is_not_overlooked(tmp_path):
    """Montgomery's product by high halves is right for every pair of int16 but one."""
    inverse = pow(97, -1, 2**16)
    body = (
        f"movw r3, #{inverse}; vdup.16 q8, r3; vmov.i16 q9, #97;"
        + (
            "vld1.16 {q0}, [r1]!; vld1.16 {q1}, [r2]!; vqdmulh.s16 q2, q0, q1; vmul.i16 q0, q1;"
            "vmul.i16 q0, q8; vqdmulh.s16 q0, q9; vhsub.s16 q0, q2, q0; vst1.16 {q0}, [r0]!;"
        )
        * 2
    )
    for lowest, verdict in ((-32767, "proved"), (-32768, "refuted")):
        contract = contract_for("pointwise", (lowest, 32767), scale=pow(2, -16, 97), target=A9)
        assert proof_of(tmp_path, contract, body + "bx lr").verdict == verdict


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (over_vectors(BARRETT, "vmov q4, q2"), "not preserved"),
        (over_vectors(BARRETT, load="vld1.16 {q0}, [r0:128]"), "aligned to 16 bytes"),
        (over_vectors(BARRETT, load="vld1.16 {q0-q1}, [r0]"), "outside a"),
        (over_vectors("vmov r1, s0; cbz r1, 1f; nop; 1:" + BARRETT), "depends on"),
        (
            over_vectors("vmov r1, s0; cmp r1, #0; it eq; vaddeq.i16 q9, q9;" + BARRETT),
            "depends on",
        ),
    ],
    ids=["callee-saved", "alignment", "bounds", "branch", "condition"],
)
def test_what_is_unsafe_is_not_proved(tmp_path, body, reason):
    proof = proof_of(tmp_path, reduction(), body)
    assert not proof.proved
    assert reason in proof.reason


def test_a32_code_is_not_read_as_thumb(tmp_path):
    source = tmp_path / "f.S"
    source.write_text(".arm\n.global f\n.type f, %function\nf: bx lr\n")
    proof = prove(build_image([source], TARGET), reduction()).kernels["f"]
    assert proof.verdict == "not proved"
    assert "A32" in proof.reason


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        (over_vectors(BARRETT, "vmov q7, q2"), "does not restore d8-d15"),
        (over_vectors(BARRETT.replace("q1, q2", "q1, q3")), "the C core gives"),
        (over_vectors(BARRETT, "movs r0, #0"), "QEMU stopped"),
    ],
    ids=["callee-saved", "wrong", "crash"],
)
def test_qemu_arm_catches_it(tmp_path, body, problem):
    outcome = run_tests(assemble(tmp_path, TARGET, body), reduction(), examples=0)["f"]
    assert problem in outcome.failure.message


@pytest.mark.parametrize(
    ("body", "cycles"),
    [
        ("vadd.i16 q0, q1, q2; vadd.i16 q3, q1, q2", 2),
        ("vadd.i16 q0, q1, q2; vadd.i16 q3, q0, q2", 3),
        ("vadd.i16 q0, q1, q2; vshr.s16 q3, q0, #1", 4),
        ("vmul.i16 q0, q1, q2; vmul.i16 q3, q1, q2", 4),
        ("vmul.i16 d0, d2, d4; vmul.i32 q3, q1, q2", 5),
        ("vmul.i16 q0, q1, q2; vadd.i16 q3, q0, q2", 7),
        ("vmul.i16 q0, q1, q2; vmls.i16 q0, q1, q2", 7),
        ("vmul.i32 q0, q1, q2; vshr.u32 q3, q0, #13", 10),
        ("vmul.i16 q0, q1, q2; vswp d6, d1", 8),
        ("vmul.i16 q0, q1, q2; b 1f; 1: vshr.s16 q3, q0, #1", 8),
        ("vld1.16 {q0}, [sp]; vtrn.16 q1, q0", 4),
        ("ldr r1, [sp]; adds r1, #1", 4),
    ],
)
def test_results_are_waited_for(tmp_path, body, cycles):
    image = assemble(tmp_path, TARGET, f"{body}; bx lr")
    assert measure_call(emulator_for(image, TARGET), "f").cycles == cycles + 1

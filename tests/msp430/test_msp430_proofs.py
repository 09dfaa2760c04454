"""What the prover and the simulator make of small hand-written kernels, right and wrong."""

from dataclasses import replace

import pytest
from checking import contract_of, kernel_text

from nttcheck.cycles.measure import measure
from nttcheck.differential.compare import run_tests
from nttcheck.errors import BadInput
from nttcheck.proof import prove

Q = 7681
CONTRACT = contract_of(kernel_text("f", "scale", extra="factor = 5"), '"msp430"', Q, 64, 6)
W = (5 << 16) % Q
U = -W * pow(Q, -1, 65536) % 65536
PRODUCT = (
    f"mov @r12, &MPYS; mov #{U}, &OP2; mov &RESLO, r14; mov #{W}, &OP2;"
    f"mov r14, &MACS; mov #{Q}, &OP2; mov &RESHI, r14"
)


def scaling(before="push sr; dint; nop", product=PRODUCT, after="pop sr", setup="nop"):
    loop = f"1: {before}; {product}; {after}; mov r14, 0(r12); incd r12; dec r13; jne 1b"
    return f"{setup}; mov #64, r13; {loop}; ret"


def test_a_masked_product_is_proved_tested_and_measured(assemble):
    image = assemble(scaling())
    proof = prove(image, CONTRACT).kernels["f"]
    assert proof.proved, proof.reason
    product = 5 + 5 + 3 + 5 + 4 + 5 + 3
    wait = 1 + 1 + product + 2 + 4  # dint and nop; then the restore and the store after it
    assert f"an interrupt can wait for {wait} cycles" in proof.assumptions
    assert run_tests(image, CONTRACT, examples=2)["f"].status == "passed"
    measured = measure(image, CONTRACT)["f"]
    assert measured.cycles == 1 + 2 + 64 * (3 + wait + 1 + 1 + 2) + 3
    assert measured.stack_bytes == proof.stack_bytes == 2


def test_a_restore_that_dint_follows_lets_no_interrupt_in(assemble):
    def wait(after):
        body = f"mov sr, r15; dint; nop; {after}; dint; nop; mov r15, sr; nop; {scaling()}"
        return prove(assemble(body), CONTRACT).kernels["f"].assumptions[0]

    idle = "; ".join(["nop"] * 60)
    assert "for 64 cycles" in wait(f"{idle}; mov r15, sr; nop")
    assert "for 67 cycles" in wait(f"{idle}; mov r15, sr")


def test_an_unmasked_product_fails_in_the_simulator_too(assemble):
    image = assemble(scaling("nop", after="nop"))
    proof = prove(image, CONTRACT).kernels["f"]
    assert "an interrupt may have changed the first operand" in proof.reason
    assert "&OP2" in proof.error().quote
    assert "fails under mspdebug" in run_tests(image, CONTRACT, examples=0)["f"].failure.message


SPLIT = "pop sr; push sr; dint; nop"
INDIRECT = PRODUCT.replace("&RESHI", "@r15")


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (scaling("push sr; dint"), "changed the first operand"),
        (scaling("dint; push sr; nop"), "returns with interrupts disabled"),
        (scaling(product=PRODUCT.replace("mov &RESHI", f"{SPLIT}; mov &RESHI")), "changed RESHI"),
        (scaling(product=PRODUCT.replace("mov r14,", f"{SPLIT}; mov r14,")), "changed RESHI"),
        (scaling("dint; nop", after="eint"), "the caller may have disabled"),
        (scaling("dint; nop", after="nop"), "returns with interrupts disabled"),
        (scaling(after="pop r15; bis #16, r15; mov r15, sr"), "status register is not modelled"),
        (scaling(after="pop r15; and #8, r15; mov r15, sr"), "status register is not modelled"),
        (scaling(after="pop r15; and #1, r15; bis r15, sr"), "status register is not modelled"),
        (scaling(product=INDIRECT, setup="mov #RESHI, r15"), "before its result is ready"),
        (scaling(product=PRODUCT.replace("&RESHI", "&SUMEXT")), "not modelled"),
        (scaling(product=PRODUCT.replace("mov @r12", "mov.b @r12")), "outside the buffers"),
        (scaling(product=PRODUCT.replace("&MACS", "&MAC").replace("&MPYS", "&MPY")), "overflow"),
        (scaling(after="pop sr; tst r14; jn 2f; nop; 2: nop"), "a branch depends on the data"),
        (scaling(after="pop sr; jc 2f; nop; 2: nop"), "a branch depends on the data"),
        (scaling(setup="mov @r12, r15; mov @r15, r15"), "address of a load depends on the data"),
        (scaling(setup="clr r10"), "r10 is not preserved"),
        (scaling(setup="incd r12"), "outside a"),
        (scaling(setup="inc r12"), "misaligned"),
        (scaling(setup="mov r12, -2(sp)"), "below the stack pointer"),
        (scaling(setup="mov @sp, r15; push r15"), "sp is not restored"),
        (scaling(setup=".word 0x1445"), "0x1445 is not modelled"),
    ],
)
def test_refusals(assemble, body, reason):
    proof = prove(assemble(body), CONTRACT, search=False).kernels["f"]
    assert not proof.proved
    assert reason in proof.reason


@pytest.mark.parametrize(
    "body",
    [
        scaling(product=INDIRECT.replace("mov @r15", "nop; mov @r15"), setup="mov #RESHI, r15"),
        scaling("dint; nop", after="bis r15, sr", setup="mov sr, r15; and #8, r15"),
        f"call #2f; ret; 2: {scaling()}",
    ],
)
def test_other_safe_ways_are_proved(assemble, body):
    assert prove(assemble(body), CONTRACT).proved


def test_a_wrong_constant_is_refuted_by_a_replay(assemble):
    proof = prove(assemble(scaling().replace(f"#{Q}", f"#{Q + 2}")), CONTRACT).kernels["f"]
    assert proof.verdict == "refuted"


def test_a_reserved_register_is_never_written(assemble):
    image = assemble(scaling(setup="push r9; pop r9"))
    assert prove(image, CONTRACT).proved
    proof = prove(image, replace(CONTRACT, reserved=("r9",)), search=False).kernels["f"]
    assert "reserves it" in proof.reason


@pytest.mark.parametrize(
    ("setup", "problem"),
    [
        ("clr r10", "does not restore r10"),
        ("dint", "does not restore sr"),
        ("clr -2(r12)", "outside the buffer"),
        ("2: jmp 2b", "no answer from mspdebug"),
    ],
)
def test_the_simulator_catches(assemble, setup, problem):
    timeout = 1 if "jmp" in setup else 30
    outcome = run_tests(assemble(scaling(setup=setup)), CONTRACT, examples=0, timeout=timeout)["f"]
    assert problem in outcome.failure.message


def test_what_does_not_fit_the_chip_is_bad_input(assemble):
    with pytest.raises(BadInput) as error:
        assemble(".space 50000")
    assert "do not fit the 48896 bytes of flash" in " ".join(error.value.why)
    large = contract_of(kernel_text("f", "add"), '"msp430"', 12289, 4096, 10)
    for stage in (measure, run_tests):
        with pytest.raises(BadInput, match="do not fit the RAM"):
            stage(assemble("ret"), large)

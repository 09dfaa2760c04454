"""Faults that the emulator's one image, caller and input do not show must still be refused."""

import pytest
from checking import assemble, contract_of, kernel_text
from proving import M0, contract_for, proof_of

from nttcheck.binary.toolchain import build_image
from nttcheck.errors import BadInput
from nttcheck.proof import prove
from nttcheck.spec.chains import check_chain

A9, MSP430 = '"cortex-a9"', '"msp430"'


def opaque(target, given=(0, 9), wanted=(0, 9), dtype="int16"):
    return contract_for("opaque", given, wanted, dtype, target=target)


def msp430_proof(folder, contract, *lines):
    source = folder / "f.S"
    source.write_text("\n".join([".text", ".global f", ".type f, @function", "f:", *lines, ""]))
    return prove(build_image([source], contract.target), contract).kernels["f"]


def test_the_upper_half_of_an_element_that_is_wider_than_a_register_counts(tmp_path):
    contract = opaque(MSP430, (0, 65536), (0, 65535), "int32")
    assert msp430_proof(tmp_path, contract, "ret").verdict == "refuted"


def test_elements_that_are_wider_than_a_register_can_be_proved(tmp_path):
    contract = opaque(MSP430, (-70000, 70000), (-70000, 135536), "int32")
    proof = msp430_proof(tmp_path, contract, "inc 2(r12)", "ret")
    assert proof.ranges == {"a": (-70000, 135536)}


@pytest.mark.parametrize(
    ("target", "load", "needed"),
    [(M0, "ldm r1!, {r2}", 4), (A9, "vld1.32 {d0, d1}, [r1:128]", 16)],
)
@pytest.mark.parametrize("asks", [True, False])
def test_a_table_must_ask_for_its_alignment(tmp_path, target, load, needed, asks):
    """In this image it is aligned either way, but another link may move it."""
    contract = opaque(target)
    body = (
        f"ldr r1, =table; {load}; bx lr; .ltorg; .balign 16; .section .rodata.table;"
        f".balign {needed if asks else needed // 2}; table: .word 1, 2, 3, 4"
    )
    image = assemble(tmp_path, contract.target, body)
    assert image.symbol("table").address % needed == 0
    proof = prove(image, contract).kernels["f"]
    assert proof.proved if asks else "aligned" in proof.reason


@pytest.mark.parametrize(
    ("target", "leave", "proved"),
    [(A9, "bx lr", True), (A9, "mov pc, lr", False), (M0, "mov pc, lr", True)],
)
def test_a_return_must_be_able_to_reach_an_a32_caller(tmp_path, target, leave, proved):
    assert proof_of(tmp_path, opaque(target), leave).proved == proved


def test_any_two_of_an_alias_group_may_be_one_buffer(tmp_path):
    """r = a, and then r -= b: right when all three are one buffer, but not when r is only b."""
    body = (
        "push {r4, r5}; movs r3, #0; 1: ldrh r4, [r1, r3]; strh r4, [r0, r3]; ldrh r5, [r2, r3];"
        "subs r4, r5; strh r4, [r0, r3]; adds r3, #2; cmp r3, #32; bne 1b; pop {r4, r5}; bx lr"
    )
    contract = contract_for("sub", (0, 96), extra='aliases = [["r", "a", "b"]]')
    proof = proof_of(tmp_path, contract, body)
    assert proof.verdict == "refuted" and proof.counterexample.alias == ("r", "b")


@pytest.mark.parametrize(("needs", "fits"), [("natural", False), ("bitrev", True)])
def test_a_bit_reversal_at_the_head_of_a_chain_flips_the_order(needs, fits):
    natural = 'order = "natural"'
    kernels = kernel_text("f", "bitrev", requires_a=natural, ensures_a=natural)
    kernels += kernel_text("g", "ntt", requires_a=f'order = "{needs}"')
    assert check_chain(contract_of(kernels), "fg").proved == fits


def four_words(aliases):
    lines = ["[kernels.f]", 'computes = "opaque"', f"arguments = {list('rsab')}"]
    lines += [f'buffers.{name} = {{ dtype = "int16", length = 1 }}' for name in "rsab"]
    lines += [f"requires.{name} = {{ range = [0, 10] }}" for name in "ab"]
    lines += [f"ensures.{name} = {{ range = [0, 110] }}" for name in "rs"]
    return contract_of("\n".join([*lines, f"aliases = {aliases}"]))


@pytest.mark.parametrize(
    ("aliases", "fails_with"),
    [
        ([["r", "a"]], None),
        ([["r", "s"]], None),
        ([["r", "a"], ["s", "b"]], (("r", "a"), ("s", "b"))),
        ([["r", "a"], ["r", "b"]], (("r", "a", "b"),)),
    ],
)
def test_several_alias_lists_may_be_in_force_at_once(tmp_path, aliases, fails_with):
    """It uses the outputs as scratch, which is harmless while only one input is overwritten."""
    body = (
        "push {r4, r5}; movs r4, #100; strh r4, [r0]; strh r4, [r1]; ldrsh r4, [r2];"
        "ldrsh r5, [r3]; add r4, r5; strh r4, [r0]; strh r4, [r1]; pop {r4, r5}; bx lr"
    )
    proof = proof_of(tmp_path, four_words(aliases), body)
    assert proof.proved if fails_with is None else proof.counterexample.aliases == fails_with


def test_one_alias_list_may_split_into_two_buffers():
    cases = four_words([list("rsab")]).kernels["f"].alias_cases
    assert len(set(cases)) == 15 and (("r", "b"), ("s", "a")) in cases


def test_an_implied_alias_that_no_range_describes_is_stated_as_an_assumption(tmp_path):
    text = kernel_text("f", "add", extra='aliases = [["r", "a"], ["r", "b"]]').replace(
        'b = { dtype = "int16" }', 'b = { dtype = "uint16" }'
    )
    contract = contract_of(text.replace('"add"', '"opaque"'))
    assert proof_of(tmp_path, contract, "bx lr").assumptions == ("f is not called with r = a = b",)


@pytest.mark.parametrize(
    ("target", "proved"), [("cortex-m4", True), ("cortex-m33", False), ("cortex-m33-nodsp", False)]
)
def test_data_may_decide_an_it_block_only_where_skipping_takes_as_long(tmp_path, target, proved):
    contract = opaque(f'"{target}"')
    secret = proof_of(tmp_path, contract, "ldr r1, [r0]; cmp r1, #0; it eq; addeq r2, r3; bx lr")
    assert secret.proved == proved
    assert proof_of(tmp_path, contract, "movs r1, #0; it eq; addeq r2, r3; bx lr").proved


@pytest.mark.parametrize(
    ("value", "fits"), [(65535, True), (-32768, True), (65536, False), (-32769, False)]
)
def test_a_value_must_fit_one_msp430_register(value, fits):
    text = f'[kernels.f]\ncomputes = "opaque"\narguments = [{{ value = {value} }}]'
    if fits:
        assert contract_of(text, MSP430).kernels["f"].arguments[0].value == value
    else:
        with pytest.raises(BadInput, match="value"):
            contract_of(text, MSP430)

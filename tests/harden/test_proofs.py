"""The checker refuses a shuffle that is no permutation, and a status that can be other than 0."""

import re

import pytest
from checking import assemble, contract_of, kernel_text
from harden.small import CORES, unit_of

from nttcheck.binary.toolchain import build_image
from nttcheck.errors import BadInput
from nttcheck.proof import prove
from nttcheck.spec.reader import parse_contract
from nttforge.driver.emit import render

# Negates a[i ^ mask], for i from 15 down to 0.
NEGATE = """
    ldrb r1, [r1]; {mask}; movs r2, #15;
    1: {place}; add r3, r0, r3, lsl #1;
    ldrsh r12, [r3]; {work}; strh r12, [r3];
    subs r2, #1; bpl 1b; {end}; bx lr
"""
SOUND = {
    "mask": "and r1, r1, #15",
    "place": "eor r3, r2, r1",
    "work": "rsb r12, r12, #0",
    "end": "movs r0, #0",
}


def contract_text(arguments="['a', { random = 4 }]", returns='returns = "status"'):
    text = kernel_text("f", "scale", extra=f"factor = -1\n{returns}", requires_a="range = [-9, 9]")
    return text.replace("['a']", arguments)


def verdict(folder, **changes):
    contract = contract_of(contract_text())
    image = assemble(folder, contract.target, NEGATE.format(**SOUND | changes))
    return prove(image, contract).kernels["f"]


def test_a_shuffle_written_by_hand_is_proved(tmp_path):
    assert verdict(tmp_path).proved


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"place": "orr r3, r2, r1"}, "depends on the randomness"),
        # Wrong for one value of the mask, which is not the one that the emulator tries.
        ({"place": "eor r3, r2, r1; cmp r1, #6; it eq; andeq r3, #14"}, "on the randomness"),
        ({"mask": "and r1, r1, #31"}, "outside a"),
        ({"mask": "lsr r1, r1, #4"}, "depends on the data"),
        ({"mask": "ldrb r1, [r0]; and r1, r1, #15"}, "depends on the data"),
        ({"mask": "ldrb r2, [r0]; eor r1, r2; and r1, r1, #15"}, "depends on the data"),
        ({"work": "ldrsh r12, [r0]; rsb r12, r12, #0"}, "depends on the randomness"),
        ({"work": "rsb r12, r12, r1"}, "depends on the randomness"),
        (
            {"mask": "and r2, r1, #1; cbz r2, 2f; movs r0, #0; bx lr; 2: and r1, r1, #15"},
            "do not meet",
        ),
        ({"end": "movs r0, #1"}, "other than 0"),
        ({"end": "subs r0, r1, #15"}, "other than 0"),
        ({"end": "ldrsh r0, [r0]"}, "other than 0"),
        ({"end": "ldrsh r0, [r0]; movs r1, #97; muls r0, r1"}, "other than 0"),
        ({"end": "ldrsh r0, [r0]; cmp r0, #0; beq 2f; nop; 2: movs r0, #0"}, "other than 0"),
        ({"end": "ldrsh r0, [r0]; cmp r0, #0; blt 2f; nop; 2: movs r0, #0"}, "on the data"),
    ],
)
def test_flaws_are_refused(tmp_path, changes, reason):
    proof = verdict(tmp_path, **changes)
    assert not proof.proved
    assert reason in proof.reason


def test_a_random_byte_cannot_stand_in_for_a_coefficient(tmp_path):
    contract = contract_of(contract_text("['a', { random = 16 }]", ""))
    body = "; ".join(
        f"ldrb r2, [r1, #{i}]; negs r2, r2; strh r2, [r0, #{2 * i}]" for i in range(16)
    )
    image = assemble(tmp_path, contract.target, f"{body}; bx lr")
    assert not prove(image, contract).proved


@pytest.mark.parametrize("core", CORES)
def test_a_wrong_weight_is_refuted(tmp_path, core):
    files = render(unit_of(core, checksum=True))
    text, changed = re.subn(r"(_weights_out:\s+\.short )0x\w+", r"\g<1>0x0000", files["x.S"])
    assert changed == 1
    (tmp_path / "x.S").write_text(text)
    contract = parse_contract(files["contract.toml"])
    proof = prove(build_image([tmp_path / "x.S"], contract.target), contract).kernels["x_ntt"]
    assert (proof.verdict, proof.counterexample.observed) == ("refuted", "it returned 1")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"arguments": "['a', { random = 0 }]"}, "random"),
        ({"arguments": "['a', { random = 4 }, { random = 4 }]"}, "two arguments"),
        ({"returns": 'returns = "state"'}, "status"),
    ],
)
def test_bad_contracts(changes, message):
    with pytest.raises(BadInput, match=message):
        contract_of(contract_text(**changes))

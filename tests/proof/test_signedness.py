"""A `requires` with a dtype of the other signedness says how the entries are read."""

import random
from collections import Counter
from itertools import product

import numpy as np
import pytest
from checking import assemble, contract_of, kernel_text
from matrix import scaled
from proving import ENTER, LEAVE, over_elements, proof_of

from nttcheck.emulation.emulator import emulator_for
from nttcheck.proof import prove
from nttcheck.proof.widest import widest_input_range
from nttcheck.spec.chains import check_chain

Q, N = 97, 16
SIGNS = ("int16", "uint16")
# Short enough to try every value, and placed where the two readings part or agree.
RANGES = {
    "int16": [(0, 3), (-2, 1), (32764, 32767), (-32768, -32765)],
    "uint16": [(0, 3), (32766, 32769), (32768, 32771), (65532, 65535)],
}
READINGS = [(dtype, bounds) for dtype in SIGNS for bounds in RANGES[dtype]]


def condition(dtype, bounds):
    return f'dtype = "{dtype}", range = {list(bounds)}'


def values(bounds):
    return np.arange(bounds[0], bounds[1] + 1)


def read_as(dtype, numbers):
    """The same 16 bits."""
    return np.asarray(numbers).astype(dtype).astype(np.int64)


def unsigned_entries():
    conditions = {
        "requires_a": condition("uint16", (32768, 40000)),
        "ensures_a": "range = [0, 10000]",
    }
    return contract_of(kernel_text("f", "reduce", **conditions))


def by_top_bit(signed):
    """Read as unsigned, x / 2^15 is 1, so this takes off 337 q. Read as signed, it adds that."""
    body = "asrs r3, r2, #15; mls r2, r3, r4, r2"
    return over_elements(body, signed=signed, setup=f"movw r4, #{337 * Q}")


@pytest.mark.parametrize(("signed", "verdict"), [(False, "proved"), (True, "refuted")])
def test_an_int16_buffer_that_holds_unsigned_entries(tmp_path, signed, verdict):
    proof = proof_of(tmp_path, unsigned_entries(), by_top_bit(signed))
    assert proof.verdict == verdict
    if signed:
        assert min(proof.counterexample.inputs["a"]) >= 32768


def test_the_widest_range_is_of_the_dtype_that_is_required(tmp_path):
    contract = unsigned_entries()
    image = assemble(tmp_path, contract.target, by_top_bit(signed=False))
    assert widest_input_range(image, contract, "f").range == (32768, 337 * Q + 10000)


def drawn_sum(rng):
    """r = a + b, with loads of either sign and perhaps a correction by the top bit of each."""
    lines = [ENTER, f"movw r7, #{337 * Q}", "movs r3, #0; 1:"]
    for to, pointer in (("r4", "r1"), ("r5", "r2")):
        lines.append(f"{rng.choice(['ldrh', 'ldrsh'])} {to}, [{pointer}, r3]")
        if rng.random() < 0.6:
            lines.append(f"asrs r6, {to}, #15; mls {to}, r6, r7, {to}")
    lines += ["adds r4, r5; strh r4, [r0, r3]", f"adds r3, #2; cmp r3, #{2 * N}; bne 1b", LEAVE]
    return ";".join(lines)


def test_a_sum_is_proved_only_if_the_emulator_gets_every_pair_right(tmp_path):
    rng, verdicts = random.Random(0), Counter()
    for _ in range(scaled(8, 60)):
        image = assemble(tmp_path, (target := unsigned_entries().target), drawn_sum(rng))
        emulator = emulator_for(image, target)
        for _ in range(6):
            a, b, result = rng.choice(READINGS), rng.choice(READINGS), rng.choice(SIGNS)
            text = kernel_text(
                "f",
                "add",
                rng.choice(SIGNS),
                'aliases = [["r", "a"], ["r", "b"]]',
                requires_a=condition(*a),
                requires_b=condition(*b),
                ensures_r=f'dtype = "{result}"',
            )
            kernel = (contract := contract_of(text)).kernels["f"]
            left, right = np.array(list(product(values(a[1]), values(b[1])))).T
            found = read_as(result, emulator.run(kernel, {"a": left, "b": right})["r"])
            is_right = not ((found - left - right) % Q).any()
            verdict = prove(image, contract).kernels["f"].verdict
            assert verdict != ("refuted" if is_right else "proved"), text
            verdicts[verdict] += 1
    assert min(verdicts["proved"], verdicts["refuted"]) >= 5


@pytest.mark.parametrize("stored", SIGNS)
@pytest.mark.parametrize("reverser", [None, *SIGNS])
def test_a_chain_fits_only_if_each_word_stays_the_same_number(stored, reverser):
    order = "bitrev" if reverser else "natural"
    wide = [("int16", (-32768, 32767)), ("uint16", (0, 65535))]
    for given, (dtype, (low, high)) in product(READINGS, READINGS + wide):
        needs = f'order = "{order}", {condition(dtype, (low, high))}'
        kernels = kernel_text("f", "reduce", stored, ensures_a=condition(*given))
        kernels += kernel_text("h", "reduce", stored, requires_a=needs)
        if reverser:
            kernels += kernel_text("g", "bitrev", stored, requires_a=f'dtype = "{reverser}"')
        taken = read_as(dtype, sent := values(given[1]))
        fits = (taken == sent).all() and low <= taken.min() and taken.max() <= high
        assert check_chain(contract_of(kernels), "fgh" if reverser else "fh").proved == fits

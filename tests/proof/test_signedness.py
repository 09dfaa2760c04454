"""A `requires` with a dtype of the other signedness says how the entries are read."""

import pytest
from checking import contract_of, kernel_text
from proving import over_elements, proof_of


@pytest.mark.parametrize(("signed", "verdict"), [(False, "proved"), (True, "refuted")])
def test_an_int16_buffer_that_holds_unsigned_entries(tmp_path, signed, verdict):
    conditions = {
        "requires_a": 'dtype = "uint16", range = [32768, 40000]',
        "ensures_a": "range = [0, 10000]",
    }
    contract = contract_of(kernel_text("f", "reduce", **conditions))
    # Read as unsigned, x / 2^15 is 1, so this takes off 337 q. Read as signed, it adds that.
    body = "asrs r3, r2, #15; mls r2, r3, r4, r2"
    code = over_elements(body, signed=signed, setup=f"movw r4, #{337 * 97}")
    assert proof_of(tmp_path, contract, code).verdict == verdict

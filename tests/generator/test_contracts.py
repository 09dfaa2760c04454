"""The defaults of the DSL, as they reach the contract."""

import pytest
from generating import schedule_of

from nttforge import (
    Add,
    BitReverse,
    InverseNtt,
    Ntt,
    Pointwise,
    Poly,
    Reduce,
    Ring,
    Scale,
    Schedule,
)
from nttforge.resolve.schedule import resolve

INT16 = (-32768, 32767)


def contract_of(*kernels, **options):
    return resolve(schedule_of(*kernels, **options), "x").contract


def promise(condition):
    return condition.dtype.name, condition.order, condition.range, condition.scale


def in_and_out(kernel):
    return promise(kernel.inputs[-1].requires), promise(kernel.outputs[0].ensures)


def test_bare_kernels():
    contract = contract_of(Ntt(), InverseNtt(), Pointwise(), Add(), Reduce(), Scale(3))
    spectrum, small = ("int16", "bitrev", INT16, 1), ("int16", "bitrev", (-12288, 12288), 1)
    assert {symbol: in_and_out(kernel) for symbol, kernel in contract.kernels.items()} == {
        "x_ntt": (("int16", "natural", (-12288, 12288), 1), spectrum),
        "x_invntt": (spectrum, ("int16", "natural", INT16, 1)),
        "x_pointwise": (spectrum, small),
        "x_add": (spectrum, spectrum),
        "x_reduce": (spectrum, ("int16", "bitrev", (0, 12288), 1)),
        "x_scale": (spectrum, small),
    }
    assert contract.chains == (("x_ntt", "x_pointwise", "x_invntt"),)


def test_the_inverse_accepts_both_the_transform_and_the_product():
    forward = Ntt(output=Poly(order="natural", range=(0, 20000), scale=5))
    inverse = contract_of(forward, InverseNtt()).kernels["x_invntt"]
    assert in_and_out(inverse) == (
        ("int16", "natural", (-12288, 20000), 5),
        ("int16", "natural", INT16, 1),
    )


def test_the_chain_takes_in_a_bit_reversal_where_the_orders_need_one():
    kernels = Ntt(input=Poly(order="bitrev")), InverseNtt(input=Poly(order="bitrev"))
    chains = contract_of(*kernels, Pointwise(), BitReverse()).chains
    assert chains == (("x_ntt", "x_pointwise", "x_bitrev", "x_invntt"),)
    assert contract_of(*kernels, Pointwise(), chain=[]).chains == ()


@pytest.mark.parametrize(("q", "dtype"), [(32257, "int16"), (40961, "int32")])
def test_the_dtype_follows_q(q, dtype):
    assert contract_of(Ntt(), q=q).kernels["x_ntt"].buffers[0].dtype.name == dtype


def test_an_unsigned_output_makes_the_whole_schedule_unsigned():
    contract = contract_of(Ntt(output=Poly(dtype="uint16")), Pointwise())
    assert in_and_out(contract.kernels["x_ntt"])[0] == ("uint16", "natural", (0, 12288), 1)
    assert in_and_out(contract.kernels["x_pointwise"])[1] == ("uint16", "bitrev", (0, 12288), 1)


def test_a_prefix_replaces_the_stem():
    assert list(contract_of(Ntt(name="forward"), prefix="acme").kernels) == ["acme_forward"]


@pytest.mark.parametrize(
    ("ring", "psi", "layers"),
    [
        (Ring(3329, 256), 17, 7),
        (Ring(8380417, 256), 1753, 8),
        (Ring(12289, 1024), 7, 10),
        (Ring(12289, 1024, psi=49, layers=9), 49, 9),
        (Ring(5, 16), 2, 1),
    ],
)
def test_a_ring_goes_as_deep_as_it_can_with_the_least_root(ring, psi, layers):
    found = resolve(Schedule(ring=ring, target="cortex-m0", kernels=[Ntt()]), "x").ring
    assert (found.psi, found.layers) == (psi, layers)

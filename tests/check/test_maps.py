"""The definitions, against schoolbook arithmetic and an independent FIPS 203 implementation."""

import math

import numpy as np
import pytest
from checking import contract_of, kernel_text
from kyber_py.polynomials.polynomials import PolynomialRing

from nttcheck.spec.claims import Sum
from nttcheck.spec.contract import Ring
from nttcheck.spec.evaluation import evaluate, matrix, monomials

RINGS = [(97, 16, 4), (97, 64, 4), (5, 16, 1), (1073738753, 32, 5)]


def make(ring, computes, extra="", **conditions):
    q, n, layers = ring
    text = kernel_text("f", computes, "int32", extra, **conditions)
    contract = contract_of(text, q=q, n=n, layers=layers)
    return contract.ring, contract.kernels["f"]


def draw(kernel):
    random = np.random.default_rng(1)
    return {b.name: random.integers(*b.requires.range, b.length) for b in kernel.inputs}


def test_forward_transform_is_that_of_fips_203():
    _, kernel = make((3329, 256, 7), "ntt", ensures_a='order = "bitrev"')
    a = (draw(kernel)["a"] % 3329).tolist()
    expected = PolynomialRing()(list(a)).to_ntt().coeffs
    assert evaluate(Ring(3329, 256, 17, 7), kernel, {"a": a}).tolist() == expected


@pytest.mark.parametrize("shape", RINGS)
def test_a_chain_with_orders_and_scales_multiplies_polynomials(shape):
    middle, product = 'order = "bitrev", scale = 3', "scale = -7"
    ring, ntt = make(shape, "ntt", ensures_a=middle)
    _, pointwise = make(shape, "pointwise", requires_a=middle, requires_b=middle, ensures_r=product)
    _, invntt = make(shape, "invntt", requires_a=product)
    operands = draw(pointwise)
    spectra = {name: evaluate(ring, ntt, {"a": words}) for name, words in operands.items()}
    result = evaluate(ring, invntt, {"a": evaluate(ring, pointwise, spectra)})
    full = np.append(np.convolve(*(words.astype(object) for words in operands.values())), 0)
    assert result.tolist() == ((full[: ring.n] - full[ring.n :]) % ring.q).tolist()


@pytest.mark.parametrize("shape", RINGS)
@pytest.mark.parametrize(
    ("computes", "extra", "conditions"),
    [
        ("ntt", "", {"ensures_a": "scale = 2"}),
        ("invntt", "", {"ensures_a": 'order = "bitrev"'}),
        ("bitrev", "", {"ensures_a": "scale = 3"}),
        ("reduce", "", {}),
        ("scale", "factor = -9", {}),
        ("add", "", {"ensures_r": "scale = 4"}),
        ("sub", "", {"requires_b": "scale = 7"}),
        ("pointwise", "", {"ensures_r": 'order = "bitrev"'}),
        ("pointwise", "accumulate = true\nterms = 3", {"requires_r": "scale = 2"}),
    ],
)
def test_the_provers_forms_agree_with_evaluation(shape, computes, extra, conditions):
    ring, kernel = make(shape, computes, extra, requires_a='order="bitrev",scale=3', **conditions)
    inputs = {name: words.astype(object) for name, words in draw(kernel).items()}
    total = sum(matrix(ring, kernel, b).astype(object) @ inputs[b.name] for b in kernel.inputs)
    if isinstance(kernel.claim, Sum):
        for i, terms in enumerate(monomials(ring, kernel, kernel.claim)):
            for elements, weight in terms:
                if len(elements) > 1:
                    total[i] += weight * math.prod(inputs[name][j] for name, j in elements)
    assert (total % ring.q).tolist() == (evaluate(ring, kernel, inputs) % ring.q).tolist()

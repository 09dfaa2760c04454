"""The definitions, against schoolbook arithmetic and an independent FIPS 203 implementation."""

import math
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from checking import EXAMPLE, assemble, contract_of, kernel_text
from kyber_py.polynomials.polynomials import PolynomialRing
from matrix import ROOT

from nttcheck.errors import BadInput
from nttcheck.proof import prove
from nttcheck.spec.claims import InnerProduct, Multiple, Sum
from nttcheck.spec.contract import Kernel, Ring
from nttcheck.spec.evaluation import evaluate, matrix, monomials
from nttcheck.spec.maps import MAPS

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


@pytest.mark.parametrize(
    ("computes", "parameters", "words"),
    [
        ("identity", {}, 'unknown computes "identity"'),
        ("reduce", {"factor": 3}, "reduce has no parameter factor"),
        ("scale", {}, "scale needs the parameter factor"),
        ("pointwise", {"terms": 0}, "terms cannot be 0"),
        ("pointwise", {"terms": True}, "terms cannot be True"),
        ("pointwise", {"accumulate": 2}, "accumulate cannot be 2"),
    ],
)
def test_a_kernel_made_in_python_is_refused_like_one_that_is_read(computes, parameters, words):
    with pytest.raises(BadInput, match=words):
        Kernel("f", computes, (), parameters=parameters)


def test_no_missing_definition_reads_as_the_identity(tmp_path):
    contract = contract_of(kernel_text("f", "reduce"))
    identity = assemble(tmp_path, contract.target, "bx lr")
    assert prove(identity, contract).proved
    without_ring = prove(identity, replace(contract, ring=None)).kernels["f"]
    assert not without_ring.proved and "has no ring" in without_ring.reason
    object.__setattr__(contract.kernels["f"], "computes", "identity")  # as a foreign pickle may
    with pytest.raises(BadInput, match="unknown computes"):
        prove(identity, contract)


def test_equal_kernels_make_equal_cache_keys():
    spellings = [{"terms": 2}, {"terms": 2, "accumulate": False}, {"accumulate": False, "terms": 2}]
    kernels = [Kernel("f", "pointwise", (), parameters=given) for given in spellings]
    kernels.append(pickle.loads(pickle.dumps(kernels[0])))
    assert len(set(kernels)) == len(set(map(repr, kernels))) == 1
    other = replace(kernels[0], parameters={"terms": 3})
    assert other != kernels[0] and repr(other) != repr(kernels[0])
    with pytest.raises(TypeError):
        other.parameters["terms"] = 2


def test_every_module_of_a_kind_is_listed():
    modules = {path.stem for path in (ROOT / "verify/nttcheck/spec/maps").glob("*.py")}
    assert modules - {"__init__", "map"} == set(MAPS)


def test_the_generator_finds_the_rings_roots_for_itself():
    sources = list((ROOT / "generator").rglob("*.py"))
    name = Ring.block_roots.__name__
    assert sources and not [path for path in sources if name in path.read_text(encoding="utf-8")]


def test_reading_a_contract_and_checking_a_chain_load_no_heavy_library():
    script = (
        "import sys\n"
        "from nttcheck.spec.chains import check_chain\n"
        "from nttcheck.spec.reader import load_contract\n"
        "assert check_chain(load_contract(sys.argv[1]), ['example_ntt']).proved\n"
        "print(*{'numpy', 'z3', 'unicorn', 'capstone'} & sys.modules.keys())"
    )
    command = [sys.executable, "-c", script, EXAMPLE / "contract.toml"]
    assert subprocess.check_output(command, text=True).split() == []


def test_a_sum_whose_terms_disagree_on_a_buffers_length_is_refused():
    with pytest.raises(ValueError, match="disagree"):
        _ = Sum((InnerProduct("a", "b", 3), Multiple("a"))).reads

"""Calls the library back ends through their C, and compares them with the standards' definitions.

A proof holds a kernel to its own contract. This holds the contract, and the C in front of it, to
what the library needs, so it takes no ring and no scale from drop_in.py.
"""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from nttcheck.emulation.emulator import Emulator
from nttcheck.errors import CheckFailed
from nttcheck.spec.contract import Ring
from nttcheck.spec.evaluation import Vector
from nttforge.exports.bundle import Options
from nttforge.known_answers import OUR_FAULT
from nttforge.known_answers.emulated import emulate
from nttforge.known_answers.kernels import require_equal
from nttforge.resources import render_template

_MLKEM = Ring(q=3329, n=256, psi=17, layers=7)  # FIPS 203
_MLDSA = Ring(q=8380417, n=256, psi=1753, layers=8)  # FIPS 204
_FALCON = (Ring(q=12289, n=512, psi=49, layers=9), Ring(q=12289, n=1024, psi=7, layers=10))
_DRIVER = "known_hooks.c"


class Hook(NamedTuple):
    call: str  # in C, true if it did the work. The result goes to r, which starts as a copy of a
    operation: Literal["ntt", "invntt", "product", "scale", "keccak"]
    ring: Ring = _MLKEM
    shift: int = 0  # the result carries a factor of 2^shift
    terms: int = 1
    offset: int = 0  # of the arrays from an aligned address


def _mlkem_native() -> Iterator[Hook]:
    yield Hook("mlk_ntt_native(r) == 0", "ntt", _MLKEM)
    yield Hook("mlk_intt_native(r) == 0", "invntt", _MLKEM, 16)
    yield Hook("mlk_poly_reduce_native(r) == 0", "scale", _MLKEM)
    yield Hook("mlk_poly_tomont_native(r) == 0", "scale", _MLKEM, 16)
    for k in (2, 3, 4):
        call = f"mlk_polyvec_basemul_acc_montgomery_cached_k{k}_native(r, a, b, cache) == 0"
        yield Hook(call, "product", _MLKEM, -16, k)
    yield Hook("mlk_keccak_f1600_x1_native(r) == 0", "keccak")


def _mldsa_native() -> Iterator[Hook]:
    yield Hook("mld_ntt_native(r) == 0", "ntt", _MLDSA)
    yield Hook("mld_intt_native(r) == 0", "invntt", _MLDSA, 32)
    yield Hook("mld_poly_pointwise_montgomery_native(r, b) == 0", "product", _MLDSA, -32)
    for rank in (4, 5, 7):
        call = f"mld_polyvecl_pointwise_acc_montgomery_l{rank}_native(r, a, b) == 0"
        yield Hook(call, "product", _MLDSA, -32, rank)
    yield Hook("mld_keccak_f1600_x1_native(r) == 0", "keccak")


def _pqcrystals(name: str, product: str, ring: Ring, bits: int, offset: int) -> Iterator[Hook]:
    yield Hook(f"nttforge_{name}_ntt(r), 1", "ntt", ring, offset=offset)
    yield Hook(f"nttforge_{name}_invntt(r), 1", "invntt", ring, bits, offset=offset)
    yield Hook(f"nttforge_{name}_{product}(r, a, b), 1", "product", ring, -bits, offset=offset)


def _falcon(library: str, shift: int) -> Iterator[Hook]:
    for ring in _FALCON:
        yield Hook(f"nttforge_{library}_ntt(r, {ring.layers})", "ntt", ring)
        yield Hook(f"nttforge_{library}_invntt(r, {ring.layers})", "invntt", ring)
        yield Hook(f"nttforge_{library}_pointwise(r, b, {ring.layers})", "product", ring, shift)


class Library(NamedTuple):
    headers: tuple[str, ...]
    hooks: tuple[Hook, ...]


LIBRARIES = {
    "mlkem-native": Library(
        ("nttforge_mlkem_native.h", "nttforge_mlkem_native_keccak.h"), (*_mlkem_native(),)
    ),
    "mldsa-native": Library(
        ("nttforge_mldsa_native.h", "nttforge_mldsa_native_keccak.h"), (*_mldsa_native(),)
    ),
    "pqcrystals-kyber": Library(
        ("nttforge_kyber.h",),
        tuple(hook for at in (0, 2) for hook in _pqcrystals("kyber", "basemul", _MLKEM, 16, at)),
    ),
    "pqcrystals-dilithium": Library(
        ("nttforge_dilithium.h",), (*_pqcrystals("dilithium", "pointwise", _MLDSA, 32, 0),)
    ),
    "falcon": Library(("nttforge_falcon.h",), (*_falcon("falcon", -16), *_falcon("fndsa", 0))),
}


def run_hooks(names: Sequence[str], files: Mapping[str, str], options: Options) -> None:
    """Raises CheckFailed at the first wrong answer."""
    headers = [header for name in names for header in LIBRARIES[name].headers]
    listed = (hook for name in names for hook in LIBRARIES[name].hooks)
    hooks = {f"hook_{number}": hook for number, hook in enumerate(listed)}
    driver = render_template(f"export/{_DRIVER}.j2", headers=headers, hooks=hooks)
    emulator = emulate({**files, _DRIVER: driver}, options.chip, [options.level], keep=list(hooks))
    random = np.random.default_rng(0)
    for function, hook in hooks.items():
        test = _test_keccak if hook.operation == "keccak" else _test_arithmetic
        got, known = test(emulator, function, hook, random)
        require_equal(_name(hook), "its result", got, known, "the known answer")


def _name(hook: Hook) -> str:
    return hook.call.partition("(")[0]


def _call(emulator: Emulator, function: str, hook: Hook, a: bytes, b: bytes = b"\0") -> bytes:
    arrays = [emulator.allocate(data, hook.offset) for data in (a, a, b, bytes(len(b)))]
    if emulator.call(function, arrays).result != 1:
        raise CheckFailed(f"{_name(hook)} hands its work back to the library", fix=OUR_FAULT)
    return emulator.read(arrays[0], len(a))


def _test_keccak(
    emulator: Emulator, function: str, hook: Hook, random: np.random.Generator
) -> tuple[Vector, Vector]:
    message, output = random.bytes(167), b""
    lanes = message + b"\x9f" + bytes(32)  # SHAKE's padding, in one byte
    for _ in range(3):
        lanes = _call(emulator, function, hook, lanes)
        output += lanes[:168]
    return np.array([*output]), np.array([*hashlib.shake_128(message).digest(len(output))])


def _test_arithmetic(
    emulator: Emulator, function: str, hook: Hook, random: np.random.Generator
) -> tuple[Vector, Vector]:
    """Every library takes entries in [0, q)."""
    ring, q = hook.ring, hook.ring.q
    a, b = random.integers(q, size=(2, hook.terms, ring.n))
    if hook.operation == "product":
        whole = sum(np.convolve(x, y) for x, y in zip(a, b, strict=True))
        low, high = np.append(whole, 0).reshape(2, ring.n)
        a, b, known = _spectra(ring, a), _spectra(ring, b), _spectra(ring, (low - high) % q)
    elif hook.operation == "invntt":
        a, known = _spectra(ring, a), a
    else:
        known = _spectra(ring, a) if hook.operation == "ntt" else a
    dtype = "<i2" if q < 2**15 else "<i4"
    after = _call(emulator, function, hook, a.astype(dtype).tobytes(), b.astype(dtype).tobytes())
    got = np.frombuffer(after, dtype, ring.n).astype(np.int64)
    return got % q, known.ravel() * pow(2, hook.shift, q) % q


def _spectra(ring: Ring, polynomials: Vector) -> Vector:
    """Block i is the remainder mod X^d - psi^(2 bitrev(i) + 1)."""
    blocks = polynomials.reshape(-1, 2**ring.layers, ring.block)
    return (_powers(ring) @ blocks % ring.q).reshape(polynomials.shape)


@cache
def _powers(ring: Ring) -> Vector:
    count = 2**ring.layers
    odd = [2 * int(f"{i:0{ring.layers}b}"[::-1], 2) + 1 for i in range(count)]
    table = np.array([pow(ring.psi, exponent, ring.q) for exponent in range(2 * count)])
    powers: Vector = table[np.outer(odd, np.arange(count)) % (2 * count)]
    return powers

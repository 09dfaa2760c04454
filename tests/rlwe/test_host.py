"""The portable export."""

import ctypes
import hashlib
from pathlib import Path

import pytest
from matrix import sample, scaled
from rlwe import model
from rlwe.scripts import ciphertext_at_the_edges, seeded

from firmware.images import STRICT, export, sources_of
from nttcheck.binary.tools import run_tool
from nttforge.exports.bundle import Options
from tools.benchmarks.rlwe import RANDOM, SAMPLERS

EXCHANGE = Path(__file__).with_name("exchange.c")
FORMAT = {"constant time": "1896d2926419d3d7", "Knuth-Yao": "8e39a6d70cba3fb1"}


def build(output, exported, main, *flags, compiler="gcc"):
    sources = [main, *sources_of(exported)]
    options = [*STRICT, "-std=c99", "-pedantic", f"-I{exported}", *flags]
    result = run_tool([compiler, *options, *sources, "-o", output])
    assert result.returncode == 0, result.stderr
    return output


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_bytes_equal_the_models_and_never_change(rlwe_export, tmp_path, sampler):
    flags = ("-O2", "-shared", "-fPIC", *SAMPLERS[sampler])
    library = ctypes.CDLL(str(build(tmp_path / "rlwe.so", rlwe_export("host"), RANDOM, *flags)))
    script = (ctypes.c_char * 32).in_dll(library, "scripted_bytes")
    pk, sk, ct, m = map(ctypes.create_string_buffer, (432, 416, 832, 32))
    for seed in range(scaled(3, 20)):
        script.raw, message = seeded(f"keys {seed}"), seeded(f"message {seed}")
        assert library.rlwe256_keypair(pk, sk) == 0
        assert (pk.raw, sk.raw) == model.keypair(script.raw, sampler)
        script.raw = seeded(f"coins {seed}")
        assert library.rlwe256_encrypt(ct, message, pk) == 0
        assert ct.raw == model.encrypt(message, pk.raw, script.raw, sampler)
        assert library.rlwe256_decrypt(m, ct, sk) == 0
        assert m.raw == model.decrypt(ct.raw, sk.raw) == message
        if seed == 0:
            assert hashlib.sha256(pk.raw + sk.raw + ct.raw).hexdigest()[:16] == FORMAT[sampler]

    library.rlwe256_decrypt(m, ciphertext_at_the_edges(), sk)
    assert m.raw == bytes([0b00011100]) * 32
    for junk in (b"\xff" * 832, seeded("junk", 832)):  # entries that are not below q
        library.rlwe256_encrypt(ct, message, junk)
        assert ct.raw == model.encrypt(message, junk[:432], script.raw, sampler)
        library.rlwe256_decrypt(m, junk, junk)
        assert m.raw == model.decrypt(junk, junk[:416])

    ctypes.c_uint8.in_dll(library, "scripted_failure").value = 1
    assert library.rlwe256_encrypt(ct, message, pk) == library.rlwe256_keypair(pk, sk) == -1
    assert not any(pk.raw + sk.raw + ct.raw)


def valgrind(folder, exported, compiler, *flags):
    program = build(folder / "taint", exported, EXCHANGE, "-gdwarf-4", *flags, compiler=compiler)
    result = run_tool(["valgrind", "--quiet", program])
    assert result.returncode == 0, result.stderr
    return result.stderr


@pytest.mark.parametrize(
    ("compiler", "level"), sample([("gcc", "-O2"), ("clang", "-O2"), ("clang", "-Os")], 1)
)
def test_no_branch_or_address_depends_on_a_secret(rlwe_export, tmp_path, compiler, level):
    assert valgrind(tmp_path, rlwe_export("host"), compiler, level) == ""


def test_valgrind_sees_that_knuth_yao_leaks(rlwe_export, tmp_path):
    flags = ("-O1", *SAMPLERS["Knuth-Yao"])
    assert "Conditional jump" in valgrind(tmp_path, rlwe_export("host"), "gcc", *flags)


@pytest.mark.parametrize("sampler", sample(SAMPLERS, 1))
def test_sanitizers_find_nothing(rlwe_export, tmp_path, sampler):
    flags = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all", *SAMPLERS[sampler])
    result = run_tool([build(tmp_path / "checked", rlwe_export("host"), EXCHANGE, *flags)])
    assert (result.returncode, result.stderr) == (0, "")


def test_it_shares_a_folder_with_a_key_exchange(tmp_path):
    exported = export(["rlwe256", "newhope512cpa"], Options("host"), tmp_path / "both")
    assert run_tool([build(tmp_path / "program", exported, EXCHANGE)]).returncode == 0

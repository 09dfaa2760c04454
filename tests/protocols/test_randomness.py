"""How the schemes draw random bytes, what they do without them, and the noise that results."""

import numpy as np
import pytest
from protocols.runners import STEPS, on_host, stream

from nttforge.exports.schemes import SCHEMES

Q = 12289
REQUESTS = {"newhope_usenix": (2, 1), "hila5": (2049, 2048)}


@pytest.fixture(scope="module")
def hardware_noise(exported, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hardware")
    with on_host(exported("host"), folder, "-DNEWHOPE_NOISE_FROM_RANDOMBYTES") as runner:
        yield runner


def usenix_secret_noise(sk):
    """Undo the transform, from its definition."""
    powers = np.array([pow(7, -k, Q) for k in range(2048)])
    j = np.arange(1024)
    noise = powers[np.outer(j, 2 * j + 1) % 2048] @ np.frombuffer(sk, "<i2").astype(int)
    centred = (noise * pow(1024, -1, Q) + Q // 2) % Q - Q // 2
    return centred[[int(f"{i:010b}"[::-1], 2) for i in j]]


def assert_failures_clear_outputs(runner, name):
    random = stream(f"{name}/0")
    keys, sent = runner.exchange(name, random)
    for step, draws in (
        ("keypair", random[: keys.used]),
        ("enc", random[keys.used :][: sent.used]),
    ):
        for available in {0, len(draws) // 3, len(draws) // 2, len(draws) - 33, len(draws) - 1} - {
            -1
        }:
            result = runner.call(name, step, draws[:available], offset=1, pk=keys.pk)
            assert result.status == -1
            assert not any(b"".join(getattr(result, buffer) for buffer in STEPS[step]))


@pytest.mark.parametrize("name", SCHEMES)
def test_draws_are_split_as_the_known_answer_generator_needs(host, name):
    keys, sent = host.exchange(name, stream(f"{name}/0"))
    expected = REQUESTS.get(name, (2 if name.endswith("cca") else 1, 1))
    assert (keys.requests, sent.requests) == expected


@pytest.mark.parametrize("name", SCHEMES)
def test_a_failed_draw_clears_the_outputs(host, name):
    assert_failures_clear_outputs(host, name)


def test_a_failed_draw_of_hardware_noise_clears_the_outputs(hardware_noise):
    assert_failures_clear_outputs(hardware_noise, "newhope_usenix")


def test_hardware_noise_is_the_weight_of_each_word(hardware_noise):
    random = stream("hardware", 30_000)
    keys, sent = hardware_noise.exchange("newhope_usenix", random)
    assert (keys.used, sent.used) == (32 + 2 * 4096, 3 * 4096 + 32)
    weights = np.unpackbits(np.frombuffer(random[32 : 32 + 4096], np.uint8)).reshape(-1, 32).sum(1)
    assert list(usenix_secret_noise(keys.sk)) == list(weights.astype(int) - 16)


def test_hardware_noise_interoperates_with_chacha(hardware_noise, host):
    name = "newhope_usenix"
    for server, client in ((hardware_noise, host), (host, hardware_noise)):
        keys = server.call(name, "keypair", stream("server"))
        sent = client.call(name, "enc", stream("client"), pk=keys.pk)
        assert server.call(name, "dec", ct=sent.ct, sk=keys.sk).ss == sent.ss


@pytest.mark.parametrize("target", ["host", "cortex-m0", "cortex-m4"])
def test_no_block_of_noise_repeats(runner_for, target):
    """The 2016 Cortex-M0 code restarted its key stream every 256 entries."""
    sk = runner_for(target).call("newhope_usenix", "keypair", stream("noise")).sk
    readings = [sk, (np.frombuffer(sk, "<u2") % Q).astype("<i2").tobytes()]  # signed, unsigned
    noise = min(map(usenix_secret_noise, readings), key=lambda entries: abs(entries).max())
    assert abs(noise).max() <= 16
    assert 7 < noise.var() < 9
    assert len({tuple(block) for block in noise.reshape(-1, 16)}) == 64


def test_hila5_refuses_what_selects_no_position(host):
    """The designer's code takes a count of zero for success, and gives a predictable key."""
    keys, sent = host.exchange("hila5", stream("hila5/0"))
    nothing_selected = sent.ct[:1792] + bytes(128) + sent.ct[1920:]
    assert host.call("hila5", "dec", ct=nothing_selected, sk=keys.sk).status == -1
    result = host.call("hila5", "enc", stream("zero", 500_000), pk=bytes(len(keys.pk)))
    assert (result.status, result.used) == (-1, 100 * 4096)

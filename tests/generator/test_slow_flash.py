"""Wait states and the instruction cache, as the optimiser and the contract see them."""

from dataclasses import replace

import pytest
from generating import built, measured, schedule_of

from nttcheck.cycles.measure import measure
from nttcheck.errors import BadInput
from nttforge import Add, Ntt, Reduce, Sub, Target
from nttforge.driver.link import assembled
from nttforge.driver.pipeline import generate
from nttforge.resolve.schedule import resolve


def cycles_on(chip, made_for, kernel):
    """Of code that was generated for one target, when it runs on another."""
    unit = generate(schedule_of(kernel, q=7681, n=256, target=made_for), "x")
    target = resolve(schedule_of(Add(), target=chip), "x").platform.target
    with assembled(unit) as files:
        (found,) = measure(files.image, replace(files.contract, target=target)).values()
    return found.cycles


@pytest.mark.parametrize("core", ["cortex-m0", "cortex-m4"])
@pytest.mark.parametrize("kernel", [Ntt(merge=[2, 2, 2, 2]), Add()], ids=["ntt", "add"])
def test_code_for_a_small_cache_beats_code_that_ignores_it(core, kernel):
    uncached = Target(core, wait_states=5)
    cached = replace(uncached, icache_bytes=256)
    assert cycles_on(cached, cached, kernel) < 0.97 * cycles_on(cached, uncached, kernel)


def test_a_kernels_cycles_do_not_depend_on_its_neighbours():
    """`explore`, and the order of `optimize`'s rates, rest on kernels that are measured alone."""
    target = Target("cortex-m4", wait_states=5, icache_bytes=256, icache_line_bytes=32)

    def cycles(*kernels):
        return [x.cycles for x in measured(schedule_of(*kernels, n=256, target=target)).values()]

    assert cycles(Add(), Sub(), Reduce())[1:] == cycles(Sub()) + cycles(Reduce())


def test_the_contract_names_the_cache():
    target = Target("cortex-m4", wait_states=3, icache_bytes=1024, icache_line_bytes=32)
    files = built(schedule_of(Add(), n=16, target=target))
    assert "icache_bytes = 1024, icache_line_bytes = 32 }" in files["contract.toml"]


@pytest.mark.parametrize(
    ("core", "options", "message"),
    [
        ("cortex-m4", {"icache_bytes": 1000}, "no whole number of 16-byte lines"),
        ("cortex-m4", {"icache_bytes": -16}, "icache_bytes cannot be -16"),
        ("cortex-m4", {"icache_bytes": "1k"}, "icache_bytes"),
        ("cortex-m4", {"icache_bytes": 96, "icache_line_bytes": 24}, "lines of this length"),
        ("cortex-m4", {"icache_bytes": 96, "icache_line_bytes": 16.0}, "icache_line_bytes"),
        ("cortex-m4", {"icache_line_bytes": 32}, "there is no instruction cache"),
        ("cortex-a9", {"icache_bytes": 1024}, "no instruction cache is modelled"),
    ],
)
def test_an_impossible_cache_is_refused(core, options, message):
    with pytest.raises(BadInput, match=message) as refusal:
        generate(schedule_of(Add(), target=Target(core, **options)), "x")
    assert refusal.value.where and refusal.value.fix

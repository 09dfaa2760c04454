"""A higher `optimize` never gives larger code, and a lower one never slower code."""

import random
from itertools import pairwise

import pytest
from generating import schedule_of
from matrix import sample, scaled

from nttforge import Add, InverseNtt, Ntt, Pointwise
from nttforge.backend.platform import RATES, SIZE, SPEED
from nttforge.driver.check import measure_draft
from nttforge.driver.emit import draft_of
from nttforge.driver.pipeline import compile_schedules
from nttforge.driver.rates import monotone_versions, path_to
from nttforge.driver.unit import UnitRequest
from nttforge.resolve.schedule import resolve


def wanted(rate, *kernels, **options):
    return UnitRequest.of(resolve(schedule_of(*kernels, optimize=rate, **options), "x"))


def assert_monotone(rows):
    """Each row is the flash, and then each kernel's bytes, cycles and cycles with stalls."""
    for (flash, kernels), (next_flash, next_kernels) in pairwise(rows):
        assert next_flash <= flash
        for (size, *cycles), (next_size, *next_cycles) in zip(kernels, next_kernels, strict=True):
            assert next_size <= size
            assert all(low <= high for low, high in zip(cycles, next_cycles, strict=True))


def test_the_named_rates_take_the_least_work():
    assert (path_to(SPEED), path_to(SIZE)) == ([SPEED], [SPEED, SIZE])
    assert all(path_to(rate)[-1] == rate and len(path_to(rate)) <= 6 for rate in RATES)


def test_a_rate_is_rounded_down():
    rates = [wanted(rate, Add()).requests[0].platform.cycles_per_byte for rate in (0.25, 1e308)]
    assert rates == [0.2, 1e9]


def erratic_record(rng, request):
    """Roughly on a curve, but often off it, refused, or with a table that kernels share."""
    if request.platform.cycles_per_byte != SPEED and rng.random() < 0.1:
        return {"refused": True}
    root = (request.platform.cycles_per_byte + 0.005) ** 0.5
    cycles, size = (int(3000 * x * rng.uniform(0.85, 1.15)) for x in (root, 1 / root))
    return {
        "artifact": {},
        "figures": {"cycles": cycles, "cycles_with_stalls": cycles + rng.randrange(60)},
        "functions": {request.contract.symbol: size},
        "tables": {"shared": 150} if rng.random() < 0.4 else {},
    }


def row_of(versions):
    sizes = [record["functions"] | record["tables"] for _, record in versions]
    flash = sum({name: size for each in sizes for name, size in each.items()}.values())
    figures = [record["figures"].values() for _, record in versions]
    return flash, [(sum(a.values()), *b) for a, b in zip(sizes, figures, strict=True)]


@pytest.mark.parametrize("seed", range(20))
def test_even_an_erratic_generator_comes_out_monotone(seed):
    rng = random.Random(seed)
    schedules = [wanted(rate, Ntt(), InverseNtt(), Add()).requests for rate in RATES]
    found = monotone_versions(
        schedules, lambda requests: [erratic_record(rng, r) for r in requests]
    )
    rows = [row_of(versions) for versions in found]
    assert_monotone(rows)
    assert len({flash for flash, _ in rows}) > len(RATES) / 2  # and not by giving one answer


_CASES = [("cortex-m4", 3329), ("cortex-m0", 12289), ("cortex-m3", 7681), ("msp430", 7681)]


@pytest.mark.parametrize(("target", "q"), sample(_CASES, 1, seed=1))
def test_the_reported_figures_are_monotone(target, q):
    rates = scaled([0.02, SPEED, 0.2, 1, 5, SIZE], RATES)
    kernels = scaled([Ntt(), Pointwise()], [Ntt(), InverseNtt(), Pointwise()])
    rows = []
    for unit in compile_schedules([wanted(r, *kernels, q=q, n=32, target=target) for r in rates]):
        found = measure_draft(draft_of(unit))
        figures = [
            (f["code_bytes"] + f["table_bytes"], f["cycles"], f["cycles_with_stalls"])
            for f in found.figures.values()
        ]
        rows.append((found.flash_bytes, figures))
    assert_monotone(rows)
    assert rows[-1][0] < rows[0][0] / 2

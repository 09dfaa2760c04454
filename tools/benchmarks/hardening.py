"""The cost of the hardened schedules, and what the simulations make of them."""

from itertools import product
from typing import Any

from nttforge.resolve.loader import load_schedule
from nttforge.simulate import leakage_report
from nttforge.simulate.fault_report import fault_report
from nttforge.simulate.variants import chosen_requests, resolve_for_simulation
from tools.benchmarks import ROOT, table
from tools.benchmarks.kernels import TRANSFORMS, shipped

CORES = ("m0", "m4")
FAULTS, TRACES, SEED = 10_000, 500, 0  # the commands' defaults
OUTCOMES = ("harmless", "detected", "crashed", "silent")
PLOT = "leakage.svg"


def _quietly(_text: str) -> None:
    pass


def hardening_cost() -> str:
    """Each hardened kernel's cycles over those of the fast schedule's."""
    names = list(shipped("newhope1024_m0_fast").kernels)
    rows = []
    for core in CORES:
        fast, hardened = (shipped(f"newhope1024_{core}_{kind}") for kind in ("fast", "hardened"))
        rows.append([core.upper(), *(hardened.cycles(name) / fast.cycles(name) for name in names)])
    return table(("Core", *(f"`{name}`" for name in names)), rows)


def hardening_faults() -> str:
    """Totals over both transforms on both cores, and the worst unnoticed share of the four."""
    kernels: list[dict[str, Any]] = []
    for core in CORES:
        resolved = resolve_for_simulation(load_schedule(f"newhope1024_{core}_hardened"))
        requests = chosen_requests(resolved, TRANSFORMS)
        kernels += fault_report(resolved, requests, FAULTS, SEED, _quietly).values()
    rows = []
    for variant, window in product(("hardened", "plain"), ("inside", "outside")):
        counts = [kernel[variant][window] for kernel in kernels]
        totals = (sum(count[outcome] for count in counts) for outcome in OUTCOMES)
        worst = max(count["unnoticed"] or 0 for count in counts)
        rows.append((f"{variant}, {window}", *totals, f"{worst:.3%}"))
    return table(("Faults", *map(str.capitalize, OUTCOMES), "Worst unnoticed"), rows)


def hardening_leakage() -> str:
    resolved = resolve_for_simulation(load_schedule("newhope1024_m4_hardened"))
    (request,) = chosen_requests(resolved, ["ntt"])
    results = leakage_report.t_tests(resolved, request, TRACES, SEED, _quietly)
    (ROOT / "docs" / PLOT).write_bytes(
        leakage_report.plot(request.contract.symbol, TRACES, results, "svg")
    )
    rows = [
        (label, found["samples"], found["over_threshold"], str(found["largest_t"]))
        for label, statistics in results.items()
        for found in [leakage_report.leakage_figures(statistics)]
    ]
    figures = table(("Variant", "Samples", "Beyond ±4.5", "Largest t"), rows)
    return f"![The t statistic of each instruction, plain and shuffled]({PLOT})\n\n{figures}"


SECTIONS = {make.__name__: make for make in (hardening_cost, hardening_faults, hardening_leakage)}
SLOW = ("hardening_faults", "hardening_leakage")

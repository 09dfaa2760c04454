"""The cost of the hardened schedules, and what the simulations make of them."""

from collections.abc import Iterator

from nttforge.resolve.loader import load_schedule
from nttforge.simulate import report
from nttforge.simulate.variants import chosen_requests, resolve_for_simulation
from tools.benchmarks import ROOT, table
from tools.benchmarks.kernels import TRANSFORMS, shipped

CORES = ("m0", "m4")
FAULTS, TRACES, SEED = 10_000, 500, 0  # the commands' defaults
PLOT = "leakage.svg"


def _quietly(_text: str) -> None:
    pass


def hardening_cost() -> str:
    def rows() -> Iterator[tuple[object, ...]]:
        for core in CORES:
            fast, hardened = (
                shipped(f"newhope1024_{core}_{kind}") for kind in ("fast", "hardened")
            )
            for name, found in hardened.kernels.items():
                plain = fast.figure(name)
                ratio = found.cycles / plain if plain else None
                flash = found.code_bytes + found.table_bytes
                yield (
                    core.upper(),
                    f"`{name}`",
                    plain,
                    found.cycles,
                    ratio,
                    flash,
                    found.stack_bytes,
                )

    return table(("Core", "Kernel", "`_fast`", "`_hardened`", "Ratio", "Flash", "Stack"), rows())


def hardening_faults() -> str:
    outcomes = ("faults", "harmless", "detected", "crashed", "silent")

    def rows() -> Iterator[tuple[object, ...]]:
        for core in CORES:
            resolved = resolve_for_simulation(load_schedule(f"newhope1024_{core}_hardened"))
            requests = chosen_requests(resolved, TRANSFORMS)
            found = report.fault_report(resolved, requests, FAULTS, SEED, _quietly)
            for name, variants in zip(TRANSFORMS, found.values(), strict=True):
                for variant, figures in variants.items():
                    for window in ("inside", "outside"):
                        counts = figures[window]
                        share = f"{counts['unnoticed'] or 0:.3%}"
                        label = f"{core.upper()} `{name}`"
                        yield label, variant, window, *(counts[key] for key in outcomes), share

    header = ("Kernel", "Variant", "Window", *map(str.capitalize, outcomes), "Unnoticed")
    return table(header, rows())


def hardening_leakage() -> str:
    resolved = resolve_for_simulation(load_schedule("newhope1024_m4_hardened"))
    (request,) = chosen_requests(resolved, ["ntt"])
    results = report.t_tests(resolved, request, TRACES, SEED, _quietly)
    (ROOT / "docs" / PLOT).write_bytes(report.plot(request.contract.symbol, TRACES, results, "svg"))
    rows = [
        (label, found["samples"], found["over_threshold"], str(found["largest_t"]))
        for label, statistics in results.items()
        for found in [report.leakage_figures(statistics)]
    ]
    figures = table(("Variant", "Samples", "Beyond ±4.5", "Largest t"), rows)
    return f"![The t statistic of each instruction, plain and shuffled]({PLOT})\n\n{figures}"


SECTIONS = {make.__name__: make for make in (hardening_cost, hardening_faults, hardening_leakage)}
SLOW = ("hardening_faults", "hardening_leakage")

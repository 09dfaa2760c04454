"""Runs the simulations on a schedule, and gives what the commands print."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np

from nttcheck.cycles.measure import measure_kernel
from nttforge.driver.link import Assembled
from nttforge.driver.progress import Step
from nttforge.harden.options import Hardening
from nttforge.kernels.kind import Request
from nttforge.output.pictures import signed
from nttforge.resolve.schedule import Resolved
from nttforge.simulate import leakage
from nttforge.simulate.faults import KINDS, OUTCOMES, Counts, run_campaign
from nttforge.simulate.variants import built, rig_for, with_hardening

SHUFFLED = Hardening(shuffle=16, delay=16)  # for a kernel that is not shuffled as written


def fault_steps(resolved: Resolved, requests: Sequence[Request]) -> int:
    hardened = sum(request.hardening is not None for request in requests)
    return len(resolved.requests) + hardened + len(KINDS) * (len(requests) + hardened)


def fault_report(
    resolved: Resolved, requests: Sequence[Request], count: int, seed: int, step: Step
) -> dict[str, Any]:
    """By symbol: "plain", and "hardened" if it is."""

    def campaign(assembly: Assembled, request: Request) -> dict[str, Any]:
        rig, label = rig_for(assembly, request), "hardened" if request.hardening else "plain"
        symbol = request.contract.symbol
        found = run_campaign(
            rig, resolved.ring.q, count, seed, lambda kind: step(f"{symbol}, {label}: {kind}")
        )
        lines = []
        for (address, inside), runs in found.silent.most_common():
            where = assembly.image.location(address)
            assert where
            text = " ".join((where.source_line() or "").split())
            lines.append({"line": where.line, "text": text, "runs": runs, "inside": inside})
        return {
            "cycles": measure_kernel(rig.image, assembly.contract.target, rig.kernel).cycles,
            "inside": _counts(found.total),
            "by_kind": {kind: _counts(counts) for kind, counts in found.inside.items()},
            "outside": _counts(found.outside),
            "silent_lines": lines,
        }

    report: dict[str, dict[str, Any]] = {request.contract.symbol: {} for request in requests}
    # All the kernels are built, so that lines are numbered as in the file that `build` writes.
    with built(resolved, resolved.requests, step) as assembly:
        for request in requests:
            label = "hardened" if request.hardening else "plain"
            report[request.contract.symbol][label] = campaign(assembly, request)
    if plain := [with_hardening(request, None) for request in requests if request.hardening]:
        with built(resolved, plain, step) as assembly:
            for request in plain:
                figures = campaign(assembly, request)
                del figures["silent_lines"]  # of a file that nobody has
                report[request.contract.symbol]["plain"] = figures
    return report


def _counts(counts: Counts) -> dict[str, Any]:
    return {
        "faults": counts.outcomes.total(),
        **{outcome: counts.outcomes[outcome] for outcome in OUTCOMES},
        "caught": counts.caught,
        "uncleared": counts.uncleared,
        "unnoticed": counts.unnoticed,
    }


def t_tests(
    resolved: Resolved, request: Request, traces: int, seed: int, step: Step
) -> dict[str, leakage.Samples]:
    """The statistics of the kernel without countermeasures, and shuffled."""
    as_written = request.hardening and request.hardening.randomises
    variants = {
        "plain": with_hardening(request, None),
        "shuffled": request if as_written else with_hardening(request, SHUFFLED),
    }
    results = {}
    for label, variant in variants.items():

        def on_step(done: int, label: str = label) -> None:
            step(f"{label}: trace {done:,} of {traces:,}")

        with built(resolved, [variant], step) as assembly:
            results[label] = leakage.t_test(rig_for(assembly, variant), traces, seed, on_step)
    return results


def leakage_figures(statistics: leakage.Samples) -> dict[str, Any]:
    sizes = np.abs(statistics)
    return {
        "samples": len(sizes),
        "largest_t": round(float(sizes.max()), 1),
        "over_threshold": int((sizes > leakage.THRESHOLD).sum()),
    }


def plot(
    symbol: str,
    traces: int,
    results: dict[str, leakage.Samples],
    kind: str,
    signature: str | None = None,
) -> bytes:
    """The statistics side by side, as "svg" or "png"."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3.4), layout="constrained")
    figure.suptitle(f"{symbol}: {traces:,} simulated traces, fixed against random")
    panels = figure.subplots(1, len(results), sharey=True, squeeze=False)[0]
    for axes, (label, statistics) in zip(panels, results.items(), strict=True):
        # The extremes of each column of pixels show the same as every sample would.
        starts = np.arange(0, len(statistics), -(-len(statistics) // 400))
        lows, highs = (f.reduceat(statistics, starts) for f in (np.minimum, np.maximum))
        axes.fill_between(starts, lows, highs, step="post", linewidth=0.3, color="#2b6cb0")
        for limit in (-leakage.THRESHOLD, leakage.THRESHOLD):
            axes.axhline(limit, color="#c53030", linewidth=0.8, linestyle="--")
        largest = leakage_figures(statistics)["largest_t"]
        axes.set(title=f"{label}: largest |t| = {largest}", xlabel="instruction")
    panels[0].set_ylabel("t")
    file = io.BytesIO()
    with rc_context({"svg.hashsalt": "nttforge", "svg.fonttype": "none"}):
        figure.savefig(file, format=kind, metadata=signed(kind, signature))
    return file.getvalue()

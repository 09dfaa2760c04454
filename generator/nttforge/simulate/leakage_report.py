"""The t-test of a kernel, plain and shuffled: its figures and its plot."""

import io
from typing import Any

import numpy as np

from nttforge.driver.progress import Step
from nttforge.harden.options import Hardening
from nttforge.kernels.kind import Request
from nttforge.output.pictures import signed
from nttforge.resolve.schedule import Resolved
from nttforge.simulate import leakage
from nttforge.simulate.variants import built, rig_for, with_hardening

SHUFFLED = Hardening(shuffle=16, delay=16)  # for a kernel that is not shuffled as written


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
    file_format: str,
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
        figure.savefig(file, format=file_format, metadata=signed(file_format, signature))
    return file.getvalue()

"""Fault campaigns on a schedule's kernels, hardened and plain, as `faults --json` gives them."""

from collections.abc import Sequence
from typing import Any

from nttcheck.cycles.measure import measure_kernel
from nttforge.driver.link import Assembled
from nttforge.driver.progress import Step
from nttforge.kernels.kind import Request
from nttforge.resolve.schedule import Resolved
from nttforge.simulate.faults import FAULT_KINDS, OUTCOMES, Counts, run_campaign
from nttforge.simulate.variants import built, rig_for, with_hardening


def fault_steps(resolved: Resolved, requests: Sequence[Request]) -> int:
    """Of progress. A hardened kernel is also built and attacked without its countermeasures."""
    hardened = sum(request.hardening is not None for request in requests)
    builds, campaigns = len(resolved.requests) + hardened, len(requests) + hardened
    return builds + len(FAULT_KINDS) * campaigns


def fault_report(
    resolved: Resolved, requests: Sequence[Request], count: int, seed: int, step: Step
) -> dict[str, Any]:
    """By symbol: "plain", and "hardened" if it is."""

    def campaign(assembly: Assembled, request: Request) -> dict[str, Any]:
        rig, symbol, label = rig_for(assembly, request), request.contract.symbol, _label(request)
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
            report[request.contract.symbol][_label(request)] = campaign(assembly, request)
    if plain := [with_hardening(request, None) for request in requests if request.hardening]:
        with built(resolved, plain, step) as assembly:
            for request in plain:
                figures = campaign(assembly, request)
                del figures["silent_lines"]  # they would be lines of a file that is never written
                report[request.contract.symbol]["plain"] = figures
    return report


def _label(request: Request) -> str:
    return "hardened" if request.hardening else "plain"


def _counts(counts: Counts) -> dict[str, Any]:
    return {
        "faults": counts.outcomes.total(),
        **{outcome: counts.outcomes[outcome] for outcome in OUTCOMES},
        "caught": counts.caught,
        "uncleared": counts.uncleared,
        "unnoticed": counts.unnoticed,
    }

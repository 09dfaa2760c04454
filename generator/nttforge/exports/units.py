"""The only way for assembly to get into an export: asked for, compiled, proved and tested."""

from collections.abc import Sequence
from dataclasses import replace

from nttforge.backend.allocate.state import Policy
from nttforge.backend.platform import SIZE, SPEED, Platform
from nttforge.driver.check import check_drafts
from nttforge.driver.emit import draft_of
from nttforge.driver.unit import Unit, UnitRequest
from nttforge.driver.workers import Workers
from nttforge.dsl import Schedule
from nttforge.exports.bundle import Bundle, Options, merge
from nttforge.kernels.catalogue import group_requests
from nttforge.resolve.schedule import resolve


def schedule_unit(schedule: Schedule, name: str, options: Options) -> UnitRequest:
    return UnitRequest.of(resolve(schedule, f"nttforge_{name}"), options.command)


def group_unit(group: str, options: Options) -> UnitRequest:
    """One group of kernels.h."""
    platform = Platform(options.chip, Policy(), (), SIZE if options.optimize == "size" else SPEED)
    return UnitRequest(f"nttforge_{group}", group_requests(group, platform), options.command)


def self_wiping(unit: UnitRequest) -> UnitRequest:
    """For kernels that other people's code calls directly: nobody wipes the stack after them."""
    return replace(unit, requests=tuple(replace(request, wipes=True) for request in unit.requests))


def proved_bundle(units: Sequence[Unit], workers: Workers, headers: bool = False) -> Bundle:
    """Their assembly and contracts.

    Raises CheckFailed unless that very text is proved, and passes its tests in the emulator.
    """
    bundles = []
    for checked in check_drafts([draft_of(unit) for unit in units], workers, "emulator"):
        draft = checked.draft
        assembly, header = f"{draft.name}.S", f"{draft.name}.h"
        files = {
            assembly: draft.files[assembly],
            f"{draft.name}.toml": draft.files["contract.toml"],
        }
        if headers:
            files[header] = draft.files[header]
        kernels = {
            symbol: {**figures, **checked.verdicts[symbol]}
            for symbol, figures in checked.measured.figures.items()
        }
        bundles.append(Bundle(files, kernels, checked=(draft,)))
    return merge(bundles)

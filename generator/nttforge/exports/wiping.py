"""Kernels that other people's code calls directly: nobody wipes the stack after them."""

from dataclasses import replace

from nttforge.backend.wipe import wiped
from nttforge.driver.unit import Unit


def self_wiping(unit: Unit) -> Unit:
    """The same kernels, each of which clears its frame and scratch registers before it returns."""
    platform = unit.platform
    how = platform.machine, platform.policy, platform.cycles_per_byte
    routines = tuple(replace(r, compiled=wiped(r.compiled, *how)) for r in unit.routines)
    return replace(unit, routines=routines)

"""Transforms whose passes are rolled or shared, without the search for any other plan."""

from dataclasses import replace

from nttforge.driver.pipeline import compile_units
from nttforge.driver.unit import UnitRequest
from nttforge.resolve.schedule import resolve


def staged(schedule):
    unit = UnitRequest.of(resolve(schedule, "x"))
    requests = (replace(r, choices=replace(r.choices, staged=True)) for r in unit.requests)
    return replace(unit, requests=tuple(requests))


def compiled(wanted):
    return compile_units([wanted])[0]

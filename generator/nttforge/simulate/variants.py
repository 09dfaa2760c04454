"""A schedule's kernels, built with other countermeasures or with none."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace

from nttcheck.errors import BadInput, Location, did_you_mean
from nttforge.driver.domain import resolve_settled
from nttforge.driver.link import Assembled, assembled
from nttforge.driver.pipeline import compile_schedules
from nttforge.driver.progress import Step
from nttforge.driver.unit import UnitRequest
from nttforge.driver.workers import INLINE, Workers
from nttforge.harden.options import Hardening, hardened_contract
from nttforge.kernels.kind import Request
from nttforge.resolve.loader import Source
from nttforge.resolve.schedule import Resolved, resolve
from nttforge.simulate.rig import Rig


def resolve_for_simulation(source: Source) -> Resolved:
    resolved = resolve(source.schedule, source.name)
    target = resolved.platform.target
    if "simulation" not in target.core.supports:
        raise BadInput(
            f"{target.name} cannot be simulated",
            where=Location(str(source.path)),
            fix="give a schedule for a Cortex-M.",
        )
    return resolve_settled(source.schedule, source.name, INLINE)


def chosen_requests(resolved: Resolved, names: Sequence[str]) -> list[Request]:
    """By symbol, or by the part after the prefix. All of them if there is no name."""
    prefix = f"{resolved.prefix}_"
    known = {r.contract.symbol.removeprefix(prefix): r for r in resolved.requests}
    wanted = dict.fromkeys(name if name in known else name.removeprefix(prefix) for name in names)
    for name in wanted:
        if name not in known:
            raise BadInput(f'{resolved.name} has no kernel "{name}"', fix=did_you_mean(name, known))
    return [known[name] for name in wanted or known]


def with_hardening(request: Request, hardening: Hardening | None) -> Request:
    contract = hardened_contract(request.contract, hardening)
    return replace(request, contract=contract, hardening=hardening)


@contextmanager
def built(resolved: Resolved, requests: Sequence[Request], step: Step) -> Iterator[Assembled]:
    wanted = replace(UnitRequest.of(resolved), requests=tuple(requests), chains=())
    (unit,) = compile_schedules([wanted], Workers(progress=lambda total: nullcontext(step)))
    with assembled(unit) as result:
        yield result


def rig_for(assembly: Assembled, request: Request) -> Rig:
    contract = assembly.contract
    return Rig(assembly.image, contract.target, contract.kernels[request.contract.symbol])

"""A schedule's kernels, built with other countermeasures or with none."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from nttcheck.errors import BadInput, Location, did_you_mean
from nttforge.driver.check import Assembled, assembled
from nttforge.driver.pipeline import generate_routine
from nttforge.driver.unit import Unit
from nttforge.harden.options import Hardening, hardened_contract
from nttforge.kernels.kind import Request
from nttforge.resolve.loader import Source
from nttforge.resolve.schedule import Resolved, resolve
from nttforge.simulate.rig import Rig


def resolve_for_simulation(source: Source) -> Resolved:
    resolved = resolve(source.schedule, source.name)
    target = resolved.platform.target
    if target.core.family != "cortex-m":
        raise BadInput(
            f"{target.name} cannot be simulated",
            where=Location(str(source.path)),
            fix="give a schedule for a Cortex-M.",
        )
    return resolved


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
def built(
    resolved: Resolved, requests: Sequence[Request], step: Callable[[str], None]
) -> Iterator[Assembled]:
    routines = []
    for request in requests:
        step(f"generating {request.contract.symbol}" + ", plain" * (not request.hardening))
        routines.append(generate_routine(resolved, request))
    command, chains = f"nttforge build {resolved.name}.py", ()
    unit = Unit(resolved.name, resolved.platform, tuple(routines), command, resolved.ring, chains)
    with assembled(unit) as result:
        yield result


def rig_for(assembly: Assembled, request: Request) -> Rig:
    contract = assembly.contract
    return Rig(assembly.image, contract.target, contract.kernels[request.contract.symbol])

"""From a schedule to a unit: check it, then generate each kernel."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from nttcheck.errors import UserError
from nttforge import dsl
from nttforge.backend.allocate.state import OutOfRegisters
from nttforge.backend.platform import Platform
from nttforge.backend.routine import Routine
from nttforge.driver.flash import flash_bytes, too_big
from nttforge.driver.unit import Unit
from nttforge.dsl import arguments
from nttforge.idioms.fit import Overflow
from nttforge.idioms.interface import Unsuitable
from nttforge.kernels.catalogue import group_requests
from nttforge.kernels.kind import Request
from nttforge.kernels.ring.job import Job
from nttforge.resolve.choices import choices_of
from nttforge.resolve.refusals import refusal
from nttforge.resolve.schedule import Resolved, resolve


def generate_routine(
    resolved: Resolved, request: Request, earlier: Sequence[Routine] = ()
) -> Routine:
    """Raises CheckFailed if the kernel would overflow, or BadInput if it is impossible.

    It has to fit the flash together with the `earlier` ones.
    """

    def rebuilt(kernel: dsl.Kernel) -> Routine | None:
        choices = choices_of(kernel, resolved.ring)
        try:
            return _routine(resolved, replace(request, choices=choices))
        except UserError:
            return None

    routine, platform = _routine(resolved, request), resolved.platform
    _check_tables(routine, resolved)
    memory = platform.target.core.memory
    scarce = memory.word_bits == 16  # wider cores get megabytes
    if scarce and flash_bytes([*earlier, routine], platform) > memory.flash_bytes:
        raise too_big(
            resolved.written[request.contract.symbol], routine, earlier, platform, rebuilt
        )
    return routine


def _check_tables(routine: Routine, resolved: Resolved) -> None:
    tables = {table.name for table in routine.compiled.tables}
    for request in resolved.requests:
        if request.contract.symbol in tables:
            message = f"a kernel cannot be called {request.contract.symbol}"
            why = f"A table of {routine.contract.symbol} has that name."
            raise arguments.error(
                resolved.written[request.contract.symbol],
                "name",
                message,
                "give it another name.",
                why,
            )


def generate(
    schedule: dsl.Schedule, name: str, on_kernel: Callable[[str], None] = lambda symbol: None
) -> Unit:
    """`name` is the schedule's stem, and `on_kernel` is told each symbol as its turn comes."""
    resolved = resolve(schedule, name)
    routines: list[Routine] = []
    for request in resolved.requests:
        on_kernel(request.contract.symbol)
        routines.append(generate_routine(resolved, request, routines))
    routines += [request.kind.generate(request) for request in resolved.added]
    command, chains = f"nttforge build {name}.py", resolved.contract.chains
    return Unit(name, resolved.platform, tuple(routines), command, resolved.ring, chains)


def _routine(resolved: Resolved, request: Request) -> Routine:
    try:
        return request.kind.generate(request)
    except (Overflow, Unsuitable, OutOfRegisters) as obstacle:
        written = resolved.written[request.contract.symbol]
        raise refusal(obstacle, written, Job.of(request)) from None


def symmetric_routines(
    group: str, platform: Platform, signed: bool | None = None
) -> tuple[Routine, ...]:
    return tuple(
        request.kind.generate(request) for request in group_requests(group, platform, signed)
    )

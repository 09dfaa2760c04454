"""From a schedule to a unit: check it, then generate each kernel."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from nttcheck.errors import UserError
from nttcheck.spec.contract import Contract, Kernel, Ring
from nttforge import dsl
from nttforge.backend.allocate.state import OutOfRegisters
from nttforge.backend.platform import Platform
from nttforge.backend.routine import Routine
from nttforge.driver.flash import flash_bytes, too_big
from nttforge.driver.unit import Unit
from nttforge.dsl import arguments
from nttforge.harden.options import Hardening, hardened_contract
from nttforge.idioms.fit import Overflow
from nttforge.idioms.interface import Unsuitable
from nttforge.kernels.contracts import KINDS, Contracts, product_chain
from nttforge.kernels.ring.job import Job
from nttforge.kernels.ring.linear import linear_routine
from nttforge.kernels.ring.pointwise import pointwise_routine
from nttforge.kernels.ring.reverse import reverse_routine
from nttforge.kernels.ring.transform import transform_routine
from nttforge.kernels.seals import seal_routines
from nttforge.plan.choices import Choices
from nttforge.resolve.choices import transform_choices, unroll_of
from nttforge.resolve.hardening import resolve_hardening, wants_seals
from nttforge.resolve.memory import check_ram
from nttforge.resolve.platform import resolve_platform
from nttforge.resolve.refusals import refusal
from nttforge.resolve.ring import resolve_ring
from nttforge.resolve.symbols import check_symbol


@dataclass(frozen=True)
class Request:
    """One kernel, checked."""

    written: dsl.Kernel
    contract: Kernel
    choices: Choices | None  # for a transform
    unroll: int | None
    hardening: Hardening | None = None


@dataclass(frozen=True)
class Resolved:
    name: str
    prefix: str
    ring: Ring
    platform: Platform
    requests: tuple[Request, ...]
    chain: tuple[str, ...]

    @property
    def contract(self) -> Contract:
        kernels = {request.contract.symbol: request.contract for request in self.requests}
        chains = (self.chain,) if len(self.chain) > 1 else ()
        return Contract(self.platform.target, self.ring, kernels, self.platform.reserved, chains)


def resolve(schedule: dsl.Schedule, name: str) -> Resolved:
    """Raises BadInput for anything that is wrong on its face. It takes no time to speak of."""
    ring = resolve_ring(arguments.of_type(schedule, "ring", schedule.ring, dsl.Ring, "Ring(q, n)"))
    platform = resolve_platform(schedule)
    prefix = (
        name
        if schedule.prefix is None
        else arguments.identifier(schedule, "prefix", schedule.prefix)
    )
    kernels = _kernels(schedule)
    contracts = Contracts(ring, platform.align, prefix, kernels)
    requests: dict[str, Request] = {}
    for kernel in kernels:
        contract = contracts.of(kernel)
        check_symbol(schedule, kernel, prefix, contract.symbol)
        if (dtype := contract.buffers[0].dtype).bits > platform.machine.word_bits:
            message = f"{platform.target.name} has 16-bit registers, too narrow for {dtype.name}"
            raise arguments.error(kernel, None, message, "use q < 2^15, and int16 or uint16.")
        if contract.symbol in requests:
            message = f"two kernels are called {contract.symbol}"
            raise arguments.error(kernel, "name", message, 'give this one a name="..." of its own.')
        choices = _choices(kernel, ring)
        hardening = resolve_hardening(schedule, kernel, contract, platform.target)
        contract = hardened_contract(contract, hardening)
        check_ram(schedule.ring, kernel, contract, platform.target)
        requests[contract.symbol] = Request(kernel, contract, choices, unroll_of(kernel), hardening)
    chain = product_chain(schedule, [request.contract for request in requests.values()], prefix)
    return Resolved(name, prefix, ring, platform, tuple(requests.values()), chain)


def _kernels(schedule: dsl.Schedule) -> list[dsl.Kernel]:
    kernels = []
    for entry in arguments.listed(schedule, "kernels", "[Ntt(), InverseNtt()]"):
        if not isinstance(entry, dsl.Kernel) or type(entry) not in KINDS:
            called = f"{entry.__name__}()" if isinstance(entry, type) else "Ntt()"
            message = f"{arguments.shown(entry)} is not a kernel"
            raise arguments.error(schedule, "kernels", message, f"list kernels like {called}.")
        kernels.append(entry)
    if not kernels:
        raise arguments.error(schedule, "kernels", "there is no kernel", "add one, such as Ntt().")
    return kernels


def generate_routine(
    resolved: Resolved, request: Request, earlier: Sequence[Routine] = ()
) -> Routine:
    """Raises CheckFailed if the kernel would overflow, or BadInput if it is impossible.

    It has to fit the flash together with the `earlier` ones.
    """

    def rebuilt(kernel: dsl.Kernel) -> Routine | None:
        choices = _choices(kernel, resolved.ring)
        try:
            return _routine(resolved, replace(request, choices=choices, unroll=unroll_of(kernel)))
        except UserError:
            return None

    routine, platform = _routine(resolved, request), resolved.platform
    _check_tables(routine, resolved)
    memory = platform.target.core.memory
    scarce = memory.word_bits == 16  # wider cores get megabytes
    if scarce and flash_bytes([*earlier, routine], platform) > memory.flash_bytes:
        raise too_big(request.written, routine, earlier, platform, rebuilt)
    return routine


def _check_tables(routine: Routine, resolved: Resolved) -> None:
    tables = {table.name for table in routine.compiled.tables}
    for request in resolved.requests:
        if request.contract.symbol in tables:
            message = f"a kernel cannot be called {request.contract.symbol}"
            why = f"A table of {routine.contract.symbol} has that name."
            raise arguments.error(request.written, "name", message, "give it another name.", why)


def _choices(kernel: dsl.Kernel, ring: Ring) -> Choices | None:
    return transform_choices(kernel, ring) if isinstance(kernel, dsl.Transform) else None


def _routine(resolved: Resolved, request: Request) -> Routine:
    job = Job(
        resolved.prefix, resolved.ring, request.contract, resolved.platform, request.hardening
    )
    try:
        if request.choices:
            return transform_routine(job, request.choices)
        kinds = {"bitrev": reverse_routine, "pointwise": pointwise_routine}
        return kinds.get(request.contract.computes, linear_routine)(job, request.unroll)
    except (Overflow, Unsuitable, OutOfRegisters) as obstacle:
        raise refusal(obstacle, request.written, job) from None


def generate(
    schedule: dsl.Schedule, name: str, on_kernel: Callable[[str], None] = lambda symbol: None
) -> Unit:
    """`name` is the schedule's stem, and `on_kernel` is told each symbol as its turn comes."""
    resolved = resolve(schedule, name)
    routines: list[Routine] = []
    for request in resolved.requests:
        on_kernel(request.contract.symbol)
        routines.append(generate_routine(resolved, request, routines))
    if wants_seals(schedule):
        routines += seal_routines(resolved.prefix, resolved.platform, routines[0].contract)
    command, chains = f"nttforge build {name}.py", resolved.contract.chains
    return Unit(name, resolved.platform, tuple(routines), command, resolved.ring, chains)

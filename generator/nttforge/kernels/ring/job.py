"""What every kind of kernel is given, and how its sweeps become one function."""

from collections.abc import Sequence
from dataclasses import dataclass

from nttcheck.spec.contract import Condition, Kernel, Ring
from nttforge.backend.compile import Compiled, compile_function
from nttforge.backend.platform import Platform
from nttforge.harden.function import hardened_function
from nttforge.harden.options import Hardening
from nttforge.ir.builder import Builder
from nttforge.ir.nodes import Function, Section, Table, Value
from nttforge.kernels.kind import Request
from nttforge.lower.loops import Loops, Names, write_loops
from nttforge.numbers.interval import Interval
from nttforge.plan.choices import Choices


@dataclass(frozen=True)
class Job:
    """A request for a kernel that works in a ring."""

    prefix: str
    ring: Ring
    kernel: Kernel  # the contract to meet
    platform: Platform
    choices: Choices
    hardening: Hardening | None

    @staticmethod
    def of(request: Request) -> "Job":
        assert request.ring
        return Job(
            request.prefix,
            request.ring,
            request.contract,
            request.platform,
            request.choices,
            request.hardening,
        )


def bounds(condition: Condition | None) -> Interval:
    assert condition
    return Interval(*condition.range)


def write_function(
    job: Job, arguments: tuple[Value, ...], sweeps: Sequence[tuple[str, Loops]]
) -> Compiled:
    """Each sweep comes with the heading that it gets in the assembly."""
    platform = job.platform
    code = Builder(platform.machine)
    tables: list[Table] = []
    sections: list[Section] = []
    for number, (heading, loops) in enumerate(sweeps, start=1):
        names = Names(job.prefix, f"{job.kernel.symbol}_twiddles_{number}")
        with code.section(heading, sections):
            tables += write_loops(loops, code, job.ring, names)
    tables = list(dict.fromkeys(tables))
    if job.hardening:
        return hardened_function(
            job.hardening, platform, job.ring, job.kernel, arguments, sections, tables
        )
    for number, (heading, nodes) in enumerate(sections, start=1):
        code.heading(number, heading)
        code.nodes += nodes
    function = Function(arguments, tuple(code.nodes), tuple(tables))
    return compile_function(function, platform.machine, platform.policy)

"""How a kernel's sweeps become one function."""

from collections.abc import Sequence

from nttcheck.spec.contract import Condition
from nttforge.backend.compile import Compiled, compile_function
from nttforge.harden.function import hardened_function
from nttforge.ir.builder import Builder
from nttforge.ir.nodes import Function, Section, Table, Value
from nttforge.kernels.kind import RingRequest
from nttforge.lower.loops import Loops, Names, write_loops
from nttforge.numbers.interval import Interval


def bounds(condition: Condition | None) -> Interval:
    assert condition
    return Interval(*condition.range)


def write_function(
    request: RingRequest, arguments: tuple[Value, ...], sweeps: Sequence[tuple[str, Loops]]
) -> Compiled:
    """Each sweep comes with the heading that it gets in the assembly."""
    platform = request.platform
    code = Builder(platform.machine)
    tables: list[Table] = []
    sections: list[Section] = []
    for number, (heading, loops) in enumerate(sweeps, start=1):
        names = Names(request.prefix, f"{request.contract.symbol}_twiddles_{number}")
        with code.section(heading, sections):
            tables += write_loops(loops, code, request.ring, names)
    tables = list(dict.fromkeys(tables))
    if request.hardening:
        return hardened_function(
            request.hardening, platform, request.ring, request.contract, arguments, sections, tables
        )
    for number, (heading, nodes) in enumerate(sections, start=1):
        code.heading(number, heading)
        code.nodes += nodes
    function = Function(arguments, tuple(code.nodes), tuple(tables))
    return compile_function(function, platform.machine, platform.policy)

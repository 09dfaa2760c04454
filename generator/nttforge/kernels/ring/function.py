"""How a kernel's sweeps become one function."""

from collections.abc import Sequence
from dataclasses import replace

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
    return function_of(request, arguments, sections, list(dict.fromkeys(tables)))


def function_of(
    request: RingRequest,
    arguments: tuple[Value, ...],
    sections: Sequence[Section],
    tables: Sequence[Table],
    workspace_bytes: int = 0,
) -> Compiled:
    """The sections may use that much of the workspace, from `workspace_start` on."""
    platform, hardening = request.platform, request.hardening
    if hardening:
        ring, kernel = request.ring, request.contract
        function = hardened_function(hardening, platform, ring, kernel, arguments, sections, tables)
    else:
        code = Builder(platform.machine)
        for number, (heading, nodes) in enumerate(sections, start=1):
            code.heading(number, heading)
            code.nodes += nodes
        function = Function(arguments, tuple(code.nodes), tuple(tables))
    function = replace(function, workspace_bytes=workspace_start(request) + workspace_bytes)
    return compile_function(function, platform.machine, platform.policy)


def workspace_start(request: RingRequest) -> int:
    """A kernel that runs twice keeps its first result below that."""
    twice = request.hardening and request.hardening.twice
    return request.contract.buffers[0].size if twice else 0

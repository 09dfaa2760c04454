"""What every test harness does, and what its firmware must know to call the C core."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

from nttcheck.binary.image import Image
from nttcheck.binary.placement import place
from nttcheck.binary.prototypes import Prototype, implied_prototype, read_prototypes
from nttcheck.binary.resources import c_core
from nttcheck.differential.c_core import ReferenceCall, reference_call
from nttcheck.differential.cases import Arena
from nttcheck.errors import CheckFailed
from nttcheck.spec.contract import Argument, Buffer, Condition, Kernel, RandomArgument, Ring
from nttcheck.spec.cores import Target
from nttcheck.spec.evaluation import Vector


@dataclass(frozen=True)
class Reply:
    memory: bytes  # the arena after the call
    expected: Vector  # from the C core
    clobbered: str | None


class Harness(Protocol):
    @property
    def ring(self) -> Ring: ...

    @property
    def simulator(self) -> str:
        """Its name, for messages."""

    def call(self, kernel: Kernel, arena: Arena, memory: bytes) -> Reply:
        """Raises CheckFailed if the kernel crashes or hangs; the harness is then of no more use."""


# The last argument is the time-out in seconds.
Start = Callable[[Image, Target, Ring, Sequence[Kernel], float], AbstractContextManager[Harness]]


def describe_tests(
    image: Image, target: Target, ring: Ring, kernels: Sequence[Kernel]
) -> list[dict[str, object]]:
    core = read_prototypes(c_core() / "ring.h", target)
    return [_test(image, target, ring, kernel, core) for kernel in kernels]


def _test(
    image: Image, target: Target, ring: Ring, kernel: Kernel, core: Mapping[str, Prototype]
) -> dict[str, object]:
    """What the template needs to call the C core and the kernel."""

    def operand(buffer: Buffer, condition: Condition | None) -> dict[str, object]:
        assert condition
        return {
            "index": kernel.buffers.index(buffer),
            "type": condition.dtype.c_name,
            "order": condition.order,
            "scale": condition.scale % ring.q,
        }

    def c_expression(argument: Argument, c_type: str, word: int) -> str:
        if isinstance(argument, Buffer):
            return f"buffers[{kernel.buffers.index(argument)}]"
        if isinstance(argument, RandomArgument):
            return f"fresh_bytes({argument.random})"
        return f"({c_type}){word:#x}u"

    placement = place(image, target.core.memory, kernel)
    types = [parameter.type for parameter in implied_prototype(kernel).parameters]
    call = reference_call(ring, kernel)
    return {
        "symbol": kernel.symbol,
        "entry": placement.entry,
        "types": types,
        "arguments": list(map(c_expression, kernel.arguments, types, placement.arguments)),
        "moves_words": kernel.moves_words,
        "operands": [operand(buffer, buffer.requires) for buffer in kernel.inputs],
        "result": operand(kernel.buffers[0], kernel.buffers[0].ensures),
        "reference": _reference_in_c(call, core[f"ring_{call.name}"], kernel),
        "repeats": call.repeats,
    }


def _reference_in_c(call: ReferenceCall, prototype: Prototype, kernel: Kernel) -> str:
    """Raises CheckFailed unless the function writes and reads the polynomials of the contract."""
    polynomials = [p for p in prototype.parameters if p.pointer and p.base == "uint32_t"]
    if [p.const for p in polynomials] != [buffer.ensures is None for buffer in kernel.buffers]:
        message = f"{prototype.name} does not take the buffers of {kernel.symbol}"
        raise CheckFailed(message, where=prototype.where, fix="install nttforge again.")
    buffers = [f"polynomials[{index}]" for index in range(len(polynomials))]
    return f"{prototype.name}({', '.join(['ring', *buffers, *map(str, call.numbers)])})"

"""What every test harness does, and what its firmware must know to call the C core."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

from nttcheck.binary.image import Image
from nttcheck.binary.placement import place
from nttcheck.binary.prototypes import Prototype, implied_prototype, read_prototypes
from nttcheck.binary.resources import c_core
from nttcheck.differential.cases import Arena
from nttcheck.errors import CheckFailed
from nttcheck.spec.contract import Buffer, Condition, Kernel, RandomArgument, Ring
from nttcheck.spec.cores import Target
from nttcheck.spec.maps import Vector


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

    placement = place(image, target.core.memory, kernel)
    types = [parameter.type for parameter in implied_prototype(kernel).parameters]
    return {
        "symbol": kernel.symbol,
        "entry": placement.entry,
        "types": types,
        "arguments": [
            f"buffers[{kernel.buffers.index(argument)}]"
            if isinstance(argument, Buffer)
            else f"fresh_bytes({argument.random})"
            if isinstance(argument, RandomArgument)
            else f"({c_type}){word:#x}u"
            for argument, c_type, word in zip(
                kernel.arguments, types, placement.arguments, strict=True
            )
        ],
        "exact": kernel.computes == "bitrev",
        "terms": kernel.terms,
        "operands": [operand(buffer, buffer.requires) for buffer in kernel.inputs],
        "result": operand(kernel.buffers[0], kernel.buffers[0].ensures),
        "reference": _reference_call(core[f"ring_{kernel.computes}"], ring, kernel),
    }


def _reference_call(prototype: Prototype, ring: Ring, kernel: Kernel) -> str:
    """A call of the C core, made from its prototype, whose polynomials must be the contract's."""
    polynomials = [p for p in prototype.parameters if p.pointer and p.base == "uint32_t"]
    if [p.const for p in polynomials] != [buffer.ensures is None for buffer in kernel.buffers]:
        message = f"{prototype.name} does not take the buffers of {kernel.symbol}"
        raise CheckFailed(message, where=prototype.where, fix="install nttforge again.")
    values = {"ring": "ring", "factor": str(kernel.factor % ring.q)}
    values |= {p.name: f"polynomials[{index}]" for index, p in enumerate(polynomials)}
    return f"{prototype.name}({', '.join(values[p.name] for p in prototype.parameters)})"

"""Refuses generated kernels that do not fit the checker's flash, before anything is assembled."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from nttcheck.errors import BadInput
from nttforge import dsl
from nttforge.backend.platform import Platform
from nttforge.backend.routine import Routine
from nttforge.dsl.arguments import where

_SECTION_ALIGN = 4


def flash_bytes(routines: Sequence[Routine], platform: Platform) -> int:
    """Code and tables as the linker places them, counting once the tables that they share."""
    sizes = [
        sum(line.size for line in platform.machine.lay_out(r.compiled.lines, "", platform.compact))
        for r in routines
    ]
    sizes += {table.name: table.size for r in routines for table in r.compiled.tables}.values()
    return sum(size + -size % _SECTION_ALIGN for size in sizes)


def too_big(
    kernel: dsl.Kernel,
    routine: Routine,
    earlier: Sequence[Routine],
    platform: Platform,
    rebuilt: Callable[[dsl.Kernel], Routine | None],
) -> BadInput:
    """`rebuilt` generates another form of the kernel, so that a fix is tried before it is given."""
    room, own = platform.target.core.memory.flash_bytes, flash_bytes([routine], platform)
    total = flash_bytes([*earlier, routine], platform)
    why = f"It takes {own:,} bytes"
    why += f", and {total:,} with the kernels before it" if earlier else ""
    rolled = rebuilt(replace(kernel, unroll=1)) if kernel.unroll != 1 else None
    argument = None
    if rolled and flash_bytes([*earlier, rolled], platform) <= room:
        size, argument = flash_bytes([rolled], platform), "unroll"
        fix = f"give it unroll=1, with which it takes {size:,} bytes."
    elif own <= room:
        fix = "move it to a schedule of its own."
    elif isinstance(kernel, dsl.Pointwise):
        fix = "use more layers or fewer terms: the product of two blocks is written out in full."
    else:
        fix = "merge fewer layers in a pass, and leave out the unroll of each Pass."
    return BadInput(
        f"{routine.contract.symbol} does not fit the flash of {platform.target.name}",
        where=where(kernel, argument),
        why=f"{why}. The checker has room for {room:,}.",
        fix=fix,
    )

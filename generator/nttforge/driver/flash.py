"""Refuses generated kernels that do not fit the checker's flash, before anything is assembled."""

from collections.abc import Sequence
from dataclasses import replace

from nttcheck.errors import BadInput, UserError
from nttcheck.spec.cores import Target
from nttforge import dsl
from nttforge.driver.artifact import Artifact, compile_kernel
from nttforge.driver.unit import subroutines_of, tables_of
from nttforge.dsl.arguments import where
from nttforge.kernels.kind import OBSTACLES, Request
from nttforge.resolve.choices import choices_of

_SECTION_ALIGN = 4


def flash_bytes(kernels: Sequence[Artifact]) -> int:
    """Code and tables as the linker places them, counting once what they share."""
    sizes = [kernel.code_bytes for kernel in kernels] + [table.size for table in tables_of(kernels)]
    sizes += [each.size for each in subroutines_of(kernels)]
    return sum(size + -size % _SECTION_ALIGN for size in sizes)


def function_align(target: Target) -> int:
    """Behind a cache a function starts on a line, so that its cycles do not depend on its place."""
    return target.icache_line_bytes if target.icache_bytes else _SECTION_ALIGN


def fits_flash(kernels: Sequence[Artifact], target: Target) -> bool:
    functions = len(kernels) + len(subroutines_of(kernels))
    most_padding = functions * (function_align(target) - _SECTION_ALIGN)
    return flash_bytes(kernels) + most_padding <= target.core.memory.flash_bytes


def too_big(written: dsl.Kernel, request: Request, kernels: Sequence[Artifact]) -> BadInput:
    """For the last of `kernels`. A smaller unroll is tried before it is given as the fix."""
    *earlier, kernel = kernels
    target = request.platform.target
    why = f"It takes {flash_bytes([kernel]):,} bytes"
    if earlier:
        why += f", and {flash_bytes(kernels):,} with the kernels before it"
    rolled, argument = _rolled(written, request), None
    if rolled and fits_flash([*earlier, rolled], target):
        fix = f"give it unroll=1, with which it takes {flash_bytes([rolled]):,} bytes."
        argument = "unroll"
    elif fits_flash([kernel], target):
        fix = "move it to a schedule of its own."
    elif isinstance(written, dsl.Pointwise):
        fix = "use more layers, or fewer terms."
    else:
        fix = "merge fewer layers in a pass, and leave out the unroll of each Pass."
    return BadInput(
        f"{kernel.contract.symbol} does not fit the flash of {target.name}",
        where=where(written, argument),
        why=f"{why}. The checker has room for {target.core.memory.flash_bytes:,}.",
        fix=fix,
    )


def _rolled(written: dsl.Kernel, request: Request) -> Artifact | None:
    if written.unroll == 1:
        return None
    assert request.ring
    choices = choices_of(replace(written, unroll=1), request.ring)
    try:
        return compile_kernel(replace(request, choices=choices))
    except (UserError, *OBSTACLES):
        return None

"""nttforge new"""

import os
from pathlib import Path
from typing import Annotated

import typer

from nttcheck.errors import BadInput, Location, display_path, printable


def new(
    q: Annotated[int, typer.Option(help="The prime modulus.")],
    n: Annotated[int, typer.Option(help="The number of coefficients, a power of two.")],
    target: Annotated[str, typer.Option(help="A core; see `nttforge list`.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The schedule file to write.")],
) -> None:
    """Write a commented schedule with Ntt, InverseNtt and Pointwise."""
    import shlex

    from nttforge import InverseNtt, Ntt, Pointwise, Ring, Schedule
    from nttforge.driver.emit import templates
    from nttforge.output.folder import Output, write
    from nttforge.resolve.loader import check_stem
    from nttforge.resolve.schedule import resolve

    check_stem(output)
    schedule = Schedule(ring=Ring(q, n), target=target, kernels=[Ntt(), InverseNtt(), Pointwise()])
    try:
        resolved = resolve(schedule, output.stem)
    except BadInput as error:  # its line would be the one above
        raise BadInput(error.message, why=error.why, fix=error.fix) from None
    text = templates().get_template("schedule.py.j2").render(resolved=resolved, ring=resolved.ring)
    if os.path.lexists(output):  # a schedule is its user's from the start, never earlier output
        fix = "choose another name, or remove it first."
        raise BadInput("it exists already", where=Location(str(output)), fix=fix)
    write([(Output(output.parent, "this run", (), lambda: ()), {output.name: text})])
    shown = printable(display_path(output))
    print(f"Wrote {shown}. Next: nttforge build {shlex.quote(shown)}")

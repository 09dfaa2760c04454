"""The data that is installed with the generator: its templates, and the schemes' C."""

from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jinja2 import Environment


@cache
def templates() -> "Environment":
    """Text that goes into HTML or SVG is escaped."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("nttforge.templates", "."),
        autoescape=jinja2.select_autoescape(("html.j2", "svg.j2")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["number"] = "{:,}".format
    return environment


def render_template(name: str, /, **values: object) -> str:
    return templates().get_template(name).render(values)


def c_schemes() -> Path:
    """The repository's c/schemes."""
    return Path(str(files("nttforge.c")))

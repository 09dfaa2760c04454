"""The checker's own templates, and the C core that kernels are compared with.

pyproject.toml installs the repository's c/reference/ and templates/check/ as data of this package,
so reaching them runs none of the generator's code.
"""

from functools import cache
from importlib.resources import files
from pathlib import Path

import jinja2


@cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(str(files("nttcheck.templates"))),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def render(template: str, **values: object) -> str:
    return _templates().get_template(template).render(values)


def c_core() -> Path:
    """The folder that holds ring.c and ring.h."""
    return Path(str(files("nttcheck.c")))

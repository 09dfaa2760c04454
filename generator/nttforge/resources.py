"""The data that is installed with the generator."""

from importlib.resources import files
from pathlib import Path


def c_schemes() -> Path:
    """The folder that holds the schemes' C: the repository's c/schemes."""
    return Path(str(files("nttforge.c")))

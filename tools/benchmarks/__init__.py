"""The measured tables of README.md and docs/, which `make bench` rewrites.

To add one, give any module here a dict SECTIONS from a name to a function that returns Markdown,
and put `<!-- bench:NAME -->` and `<!-- /bench -->` on two lines of a page.
`python -m tools.benchmarks NAME` rewrites that table alone.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A Markdown table that also reads well as text. None is an empty cell."""
    body = list(rows)
    columns, rules = [], []
    for values in zip(header, *body, strict=True):
        cells = [_cell(value) for value in values]
        width = max(map(len, cells))
        if any(isinstance(value, int | float) for value in values):
            columns.append([cell.rjust(width) for cell in cells])
            rules.append("-" * (width + 1) + ":")
        else:
            columns.append([cell.ljust(width) for cell in cells])
            rules.append("-" * (width + 2))
    heading, *lines = (f"| {' | '.join(cells)} |" for cells in zip(*columns, strict=True))
    return "\n".join([heading, f"|{'|'.join(rules)}|", *lines])


def pair(values: Iterable[float]) -> str:
    """One cell for a figure of the forward transform and of the inverse."""
    return " / ".join(map(_cell, values))


def _cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.2f}x"  # the only fractions are ratios
    return f"{value:,}" if isinstance(value, int) else str(value)

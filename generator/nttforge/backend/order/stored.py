"""Orders that take minutes to find. `make orders` finds them again.

Each is filed under the shape of its block, which decides the dependences. So it is valid for any
block that finds it, on any core and with any registers, and a block that has changed finds none.
"""

import hashlib
import textwrap
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from nttforge.backend.order.stretches import shape_of
from nttforge.ir.nodes import Loop, Node

FILE = Path(__file__).with_name("stored.toml")
_KEY_DIGITS = 32


class StoredOrder(NamedTuple):
    key: str
    purpose: str
    order: Sequence[int]


def key_of(block: Sequence[Node]) -> str:
    return hashlib.sha256(repr(shape_of(block)).encode()).hexdigest()[:_KEY_DIGITS]


def stored_order(block: Sequence[Node]) -> Sequence[int] | None:
    if any(isinstance(node, Loop) for node in block):
        return None
    return stored_orders().get(key_of(block))


@cache
def stored_orders() -> Mapping[str, Sequence[int]]:
    return tomllib.loads(FILE.read_text())


def as_file(orders: Iterable[StoredOrder]) -> str:
    parts = ["# Written by `make orders`: each block's operations, by their first places in it.\n"]
    for key, purpose, order in orders:
        rows = textwrap.indent(textwrap.fill(", ".join(map(str, order)), 96), "    ")
        parts.append(f"# {purpose}\n{key} = [\n{rows}\n]\n")
    return "\n".join(parts)

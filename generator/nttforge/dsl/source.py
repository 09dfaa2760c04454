"""Writes a schedule back as Python."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import MISSING, Field
from typing import NamedTuple

from nttforge import dsl

_PUBLIC = set(dsl.public_classes().values())
_WIDTH = 100
_INDENT = "    "
# What a kernel computes comes before how. The rest keep the order of their class.
_FIRST = ("name", "input", "output", "ring", "target")
_LAST = ("unroll", "kernels")


class _Brackets(NamedTuple):
    opening: str
    entries: "list[tuple[str, _Brackets | str]]"  # each after its label, if it has one
    closing: str


def schedule_source(schedule: dsl.Schedule, docstring: str) -> str:
    """Needs a schedule that resolves. Running the text gives an equal one."""
    names: set[str] = set()
    body = "\n".join(_lines("schedule = ", _tree(schedule, names), "", ""))
    imports = f"from nttforge import {', '.join(sorted(names))}"
    if len(imports) > _WIDTH:
        imports = "from nttforge import (\n" + "".join(f"    {n},\n" for n in sorted(names)) + ")"
    return f'"""{docstring}"""\n\n{imports}\n\n{body}\n'


def one_line(node: dsl.Written) -> str:
    return _flat(_tree(node, set()))


def _tree(value: object, names: set[str]) -> _Brackets | str:
    if isinstance(value, dsl.Written):
        public = next(kind for kind in type(value).__mro__ if kind in _PUBLIC)
        names.add(public.__name__)
        entries = [(label, _tree(x, names)) for label, x in _arguments(value, public)]
        return _Brackets(f"{public.__name__}(", entries, ")")
    if isinstance(value, str):
        return json.dumps(value)
    if isinstance(value, Mapping):
        return _Brackets(
            "{", [(f"{json.dumps(k)}: ", _tree(x, names)) for k, x in value.items()], "}"
        )
    if isinstance(value, Iterable):
        items = [("", _tree(x, names)) for x in value]
        if isinstance(value, tuple) and len(items) == 2:
            return _Brackets("(", items, ")")
        return _Brackets("[", items, "]")
    if isinstance(value, int) and value.bit_length() > 64:
        return hex(value)  # Python limits the length of decimals
    return str(value)


def _arguments(node: dsl.Written, kind: type[dsl.Written]) -> Iterator[tuple[str, object]]:
    def place(field: Field[object]) -> tuple[bool, bool, bool]:
        return field.kw_only is True, field.name not in _FIRST, field.name in _LAST

    for field in sorted(dsl.arguments_of(kind), key=place):
        value = getattr(node, field.name)
        usual = field.default if field.default_factory is MISSING else field.default_factory()
        if value != usual:
            yield f"{field.name}=" if field.kw_only or kind is dsl.Ring else "", value


def _flat(tree: _Brackets | str) -> str:
    if isinstance(tree, str):
        return tree
    return tree.opening + ", ".join(label + _flat(x) for label, x in tree.entries) + tree.closing


def _lines(label: str, tree: _Brackets | str, indent: str, comma: str) -> Iterator[str]:
    line = f"{indent}{label}{_flat(tree)}{comma}"
    if isinstance(tree, str) or (indent and len(line) <= _WIDTH):
        yield line
        return
    yield f"{indent}{label}{tree.opening}"
    for inner_label, entry in tree.entries:
        yield from _lines(inner_label, entry, indent + _INDENT, ",")
    yield f"{indent}{tree.closing}{comma}"

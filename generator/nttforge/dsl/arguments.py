"""Checks single arguments of the DSL, and points errors at the line on which they were written."""

import ast
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TypeVar, cast

from nttcheck.errors import BadInput, Location, did_you_mean
from nttforge.dsl import Written

T = TypeVar("T")


def where(node: Written, argument: str | None = None) -> Location:
    """The line of the keyword argument, or else of the call."""
    file, line = node.site
    if argument is None:  # every contract asks, and parsing is slow
        return Location(file, line)
    try:
        tree = ast.parse(Path(file).read_bytes())
    except (OSError, SyntaxError, ValueError):
        return Location(file, line)
    for call in ast.walk(tree):
        if isinstance(call, ast.Call) and call.lineno == line:
            named = ast.unparse(call.func).endswith(type(node).__name__)
            for keyword in call.keywords:
                if named and keyword.arg == argument:
                    return Location(file, keyword.lineno)
    return Location(file, line)


def error(node: Written, argument: str | None, message: str, fix: str, why: str = "") -> BadInput:
    return BadInput(message, where=where(node, argument), why=why, fix=fix)


def shown(value: object) -> str:
    text = f"{type(value).__name__}(...)" if isinstance(value, Written) else repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def of_type(node: Written, argument: str, value: object, kind: type[T], example: str) -> T:
    if not isinstance(value, kind) or (isinstance(value, bool) and kind is not bool):
        message = f"{argument} cannot be {shown(value)}"
        raise error(node, argument, message, f"write it like {argument}={example}.")
    # A subclass that the schedule defines, such as an IntEnum, is unknown to other processes.
    return cast(T, int(value)) if kind is int and isinstance(value, int) else value


def number(node: Written, argument: str, value: object, low: int, high: int) -> int:
    whole = of_type(node, argument, value, int, str(low))
    if not low <= whole <= high:
        fix = f"use a number from {low} to {high}." if low < high else f"use {low}."
        raise error(node, argument, f"{argument} cannot be {whole}", fix)
    return whole


def switch(node: Written, argument: str) -> bool:
    return of_type(node, argument, getattr(node, argument), bool, "True")


def choice(node: Written, argument: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        message = f"unknown {argument} {shown(value)}".replace("'", '"')
        raise error(node, argument, message, did_you_mean(str(value), choices))
    return next(known for known in choices if known == value)


def optional_choice(node: Written, argument: str, choices: Collection[str]) -> str | None:
    value = getattr(node, argument)
    return None if value is None else choice(node, argument, value, choices)


def listed(node: Written, argument: str, example: str) -> Sequence[object]:
    value = getattr(node, argument)
    if isinstance(value, tuple | range):
        return value
    return of_type(node, argument, value, list, example)


def is_identifier(name: object) -> bool:
    return isinstance(name, str) and re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) is not None


def identifier(node: Written, argument: str, value: object) -> str:
    if not is_identifier(value):
        message = f"{shown(value)} is not a C identifier"
        raise error(node, argument, message, "use only letters, digits and underscores.")
    return str(value)

"""Superseded by `Core.load_family`."""

from typing import Any

from nttcheck.spec.cores import Target


def part(target: Target, name: str) -> Any:
    return getattr(target.core.load_family(), name)

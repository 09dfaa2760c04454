"""Residues mod q, singly or in arrays."""

from typing import TypeVar

from nttforge.numbers.bits import Numbers

_Residues = TypeVar("_Residues", int, Numbers)


def centred(values: _Residues, q: int) -> _Residues:
    return (values + q // 2) % q - q // 2

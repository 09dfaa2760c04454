"""Products by a constant as shifts and additions, for a core whose multiplier is slow."""

from collections.abc import Callable

from nttforge.ir.machine import Machine
from nttforge.ir.nodes import Const, Item, Operand

_MOST_OPERATIONS = 16  # beyond it, the cycles saved are not worth the bytes
_Update = tuple[str, tuple[Operand, ...]]  # an operation on the running total; its other operands


def without_multiplier(
    machine: Machine, factors: tuple[Operand, ...], op: Callable[..., Item]
) -> tuple[str, tuple[Operand, ...]]:
    """The last operation of the product, after `op` has written any that come before it."""
    most = min(_MOST_OPERATIONS, machine.target.multiplier_cycles - 1)
    if most == 0:
        return "mul", factors
    for x, constant in (factors, factors[::-1]):
        if not isinstance(constant, Const) or not isinstance(constant.value, int):
            continue
        updates = _horner(x, _signed_digits(constant.value, machine.word_bits))
        if 0 < len(updates) <= most:
            total = x
            for name, others in updates[:-1]:
                total = op(name, total, *others)
            name, others = updates[-1]
            return name, (total, *others)
    return "mul", factors


def _signed_digits(number: int, bits: int) -> list[tuple[int, int]]:
    """The fewest digits of 1 and -1 that make it mod 2^bits, as (place, digit) from the top."""
    digits = []
    for place in range(bits):
        if number >> place & 1:
            digit = -1 if number >> place & 2 else 1
            digits.append((place, digit))
            number -= digit << place
    return digits[::-1]


def _horner(x: Operand, digits: list[tuple[int, int]]) -> list[_Update]:
    """What turns a total of x into x times the digits."""
    if not digits:
        return []
    updates: list[_Update] = []
    at, leading = digits[0]
    for place, digit in digits[1:]:
        updates += [("lsl", (at - place,)), ("add" if digit == leading else "sub", (x,))]
        at = place
    if at:
        updates.append(("lsl", (at,)))
    if leading < 0:
        updates.append(("neg", ()))
    return updates

"""Products by a constant as shifts and additions, for a core whose multiplier is slow."""

from collections.abc import Callable

from nttforge.ir.machine import Machine
from nttforge.ir.nodes import Const, Item, Operand

_MOST_STEPS = 16  # beyond it, the cycles saved are not worth the bytes
Step = tuple[str, Operand]  # an operation on the running total, with its second operand


def without_multiplier(
    machine: Machine, factors: tuple[Operand, ...], op: Callable[..., Item]
) -> tuple[str, tuple[Operand, ...]]:
    """The last operation of the product, after `op` has written any that come before it."""
    cycles = machine.target.multiplier_cycles
    for x, constant in (factors, factors[::-1]) if cycles > 1 else ():
        if isinstance(constant, Const) and isinstance(constant.value, int):
            steps = _steps(x, constant.value, machine.word_bits)
            if steps and len(steps) <= min(_MOST_STEPS, cycles - 1):
                total = x
                for name, operand in steps[:-1]:
                    total = op(name, *_operands(name, total, operand))
                return steps[-1][0], _operands(steps[-1][0], total, steps[-1][1])
    return "mul", factors


def _operands(name: str, total: Operand, other: Operand) -> tuple[Operand, ...]:
    return (total,) if name == "neg" else (total, other)


def _steps(x: Operand, number: int, bits: int) -> list[Step]:
    """Horner's rule from x, over the fewest digits of 1 and -1 that make the number mod 2^bits."""
    digits: list[tuple[int, int]] = []  # (place, sign), from the top down
    for place in range(bits):
        if number >> place & 1:
            digits.insert(0, (place, 2 - (number >> place & 3)))
            number -= digits[0][1] << place
    if not digits:
        return []
    steps: list[Step] = []
    at, leading = digits[0]
    for place, sign in digits[1:]:
        steps += [("lsl", at - place), ("add" if sign == leading else "sub", x)]
        at = place
    steps += [("lsl", at)] if at else []
    return steps if leading > 0 else [*steps, ("neg", 0)]

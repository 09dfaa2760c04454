"""Copies a codelet for one group of entries."""

from collections.abc import Callable, Iterator, Mapping

from nttforge.ir.nodes import COEFFICIENT, Item, Op, Operand, Value
from nttforge.lower.sweep import Codelet
from nttforge.numbers.interval import Interval


def instance_of(
    codelet: Codelet, twiddle: Callable[[Value], Item], starts: Mapping[Value, int]
) -> Iterator[Op]:
    """With values of its own, and offsets from each pointer's entry in `starts`.

    `twiddle` gives the value of a parameter, and is called just before each use.
    """
    renamed: dict[Operand, Operand] = {}
    for op in codelet.ops:
        for operand in op.operands:
            if isinstance(operand, Value) and operand in codelet.parameters:
                renamed[operand] = twiddle(operand)
        operands = [x if isinstance(x, int) else renamed.get(x, x) for x in op.operands]
        # What has a planned range is a coefficient; the rest are temporaries.
        roles = (COEFFICIENT if x in codelet.bounds else x.role for x in op.results)
        results = tuple(Value(x.name, r, x.bank) for x, r in zip(op.results, roles, strict=True))
        renamed.update(zip(op.results, results, strict=True))
        access = op.access
        if access:
            access = access._replace(offset=starts[access.pointer] + access.offset)
            operands[1] = access.offset
        bound = codelet.bounds.get(op.results[-1]) if op.results else None
        yield Op(op.name, results, tuple(operands), _note(op.note, bound), access, op.topic)


def _note(meaning: str, bound: Interval | None) -> str:
    if bound is None:
        return meaning
    if bound.low == -bound.high:
        return f"{meaning}, within +-{bound.high}"
    return f"{meaning}, in {bound}"

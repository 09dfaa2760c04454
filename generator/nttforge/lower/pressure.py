"""How crowded a codelet is, and a second order to write it in, for the scheduler to start from."""

from collections.abc import Sequence
from itertools import accumulate

from nttforge.backend.order.dependences import dependences
from nttforge.ir.machine import Machine
from nttforge.ir.nodes import Op, Operand, Value


def pressure(ops: Sequence[Op]) -> list[int]:
    """How many values are live at each step. A twiddle lives from its first use to its last."""
    born: dict[Operand, int] = {}
    dies: dict[Operand, int] = {}
    for index, op in enumerate(ops):
        for operand in op.operands[1:] if op.access else op.operands:  # a pointer is not counted
            if isinstance(operand, Value):
                born.setdefault(operand, index - 1)
                dies[operand] = index
        born.update((result, index) for result in op.results)
    change = [0] * (len(ops) + 2)
    for value, death in dies.items():
        change[born[value] + 1] += 1
        change[death + 1] -= 1
    return list(accumulate(change))


def in_order_of(ops: Sequence[Op], wanted: Sequence[Value], machine: Machine) -> list[Op]:
    """Compute the `wanted` values one by one, and store each result as soon as it is there."""
    maker = {result: index for index, op in enumerate(ops) for result in op.results}
    needs = dependences(ops, machine).needs
    milestones = {maker[value] for value in wanted if value in maker}
    done: dict[int, None] = {}

    def waits(index: int) -> bool:
        return index not in done and (index in milestones or any(map(waits, needs[index])))

    def emit(index: int) -> None:
        if index not in done:
            for earlier in sorted(needs[index]):
                emit(earlier)
            done[index] = None

    stores = [index for index, op in enumerate(ops) if not op.results]
    for number, value in enumerate(wanted):
        if value in maker:
            emit(maker[value])
        if number % 2:  # a butterfly's two results come together
            for store in stores:
                if not waits(store):
                    emit(store)
    for index in range(len(ops)):
        emit(index)
    return [ops[index] for index in done]

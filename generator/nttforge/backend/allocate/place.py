"""Gives one operation its form and its registers."""

from collections.abc import Sequence
from functools import cache

from nttforge.backend.allocate.state import NEVER, OutOfRegisters, Place, RegisterFile
from nttforge.ir.machine import Argument, Form, Instruction, Machine, Reg
from nttforge.ir.nodes import STACK, Const, Item, Op, Operand


def place_op(op: Op, state: RegisterFile, dying: Sequence[Item]) -> None:
    """Append the instruction, after any moves it needs. `dying` operands are not read again."""
    if op.name == "copy":
        _place_copy(op, state, dying)
        return
    form = _cheapest_form(op, state, dying)
    busy: list[Place] = []
    for item in op.operands:
        if not isinstance(item, int) and (register := state.any_register(item)):
            busy.append(register)
    arguments = [
        _locate(item, wanted, state, busy)
        for item, wanted in zip(op.operands, form.operands, strict=True)
    ]
    results: list[str] = []
    for result, tie in zip(op.results, form.ties, strict=False):
        item, register = op.operands[tie], str(arguments[tie])
        assert not isinstance(item, int)
        if register in results or not _may_overwrite(item, register, result, state, dying):
            register = state.take(result, busy)
            state.copy(item, register, busy)
            arguments[tie] = register
            busy.append(register)
        results.append(register)
    for result in op.results[len(results) :]:
        reusable = [] if form.fresh else _reusable(op.operands, arguments, state, dying, results)
        results.append(state.take(result, [*busy, *results], reusable))
    for item in dying:
        state.forget(item)
    for result, register in zip(op.results, results, strict=True):
        state.put(result, register)
    state.lines.append(Instruction(form, (*results, *arguments), op.note, False, op.topic))


def _place_copy(op: Op, state: RegisterFile, dying: Sequence[Item]) -> None:
    (result,), (source,) = op.results, op.operands
    assert not isinstance(source, int)
    register = state.work_register(source)
    if register is None or not _may_overwrite(source, register, result, state, dying):
        busy: list[Place] = [register] if register else []
        register = state.take(result, busy)
        state.copy(source, register, busy)
    for item in dying:
        state.forget(item)
    state.put(result, register)


def _locate(item: Operand, wanted: object, state: RegisterFile, busy: list[Place]) -> Argument:
    if isinstance(item, int):
        return item
    if item is STACK:
        return STACK.name
    register = (wanted is Reg.ANY and state.any_register(item)) or state.fetch(item, busy)
    busy.append(register)
    return register


def _may_overwrite(
    item: Item, register: str, result: Item, state: RegisterFile, dying: Sequence[Item]
) -> bool:
    pinned_for_another = register in state.pins.values() and state.pins.get(result.role) != register
    if pinned_for_another or not state.is_open_to(result, register):
        return False
    return item in dying or state.is_expendable(register)


def _reusable(
    operands: Sequence[Operand],
    arguments: Sequence[Argument],
    state: RegisterFile,
    dying: Sequence[Item],
    taken: Sequence[str],
) -> list[str]:
    """The operands' registers that a result may take over."""
    held = [
        (item, register)
        for item, register in zip(operands, arguments, strict=True)
        if isinstance(register, str) and register in state.working
        if register not in taken and register not in state.locked
    ]
    found = [register for item, register in held if item in dying]
    if not found and all(r in state.holder for pool in state.pools.values() for r in pool.work):
        # Dropping a fetched copy is cheaper than spilling something else.
        found = [register for _, register in held if state.is_expendable(register)]
    return found


@cache
def _forms_taking(machine: Machine, name: str, operands: tuple[Operand, ...]) -> list[Form]:
    """Only the immediates matter, so callers put one stand-in for every register."""
    return [form for form in machine.forms[name] if form.takes(operands)]


def _cheapest_form(op: Op, state: RegisterFile, dying: Sequence[Item]) -> Form:
    on_stack = bool(op.operands) and op.operands[0] is STACK
    name = f"{op.name}_stack" if on_stack and state.machine.has(f"{op.name}_stack") else op.name
    shape = tuple(x if isinstance(x, int) else STACK for x in op.operands)
    forms = _forms_taking(state.machine, name, shape)
    if not forms:
        raise OutOfRegisters(f"{state.machine.name} cannot encode {op.name} with these operands")
    if len(forms) == 1:
        return forms[0]

    def moves(form: Form) -> float:
        total = float(form.cycles)
        for index, (item, wanted) in enumerate(zip(op.operands, form.operands, strict=True)):
            if isinstance(item, int) or item is STACK:
                continue
            register = state.work_register(item)
            if register is None and not (wanted is Reg.ANY and state.any_register(item)):
                total += 1
            if index in form.ties and item not in dying:
                result = op.results[form.ties.index(index)]
                if register and not _may_overwrite(item, register, result, state, dying):
                    total += 1
                elif isinstance(item, Const) or state.next_use(item) != NEVER:
                    total += 0.5  # it will have to be fetched again
        return total

    return min(forms, key=moves)

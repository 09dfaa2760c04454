"""MSP430 layout: loads folded into their users, interrupts masked around products, and jumps."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from nttforge.ir.machine import FLAGS, Assembly, Form, Instruction, Line, Repeat
from nttforge.ir.nodes import Remark, Topic, comment
from nttforge.targets.msp430.statements import OPERAND, RESULT, Statement, in_memory, registers_in

LONGEST_WAIT = 128  # cycles, from dint until a pending interrupt is accepted
# dint and the instruction after it, the restore and the instruction after that
_WINDOW_OVERHEAD = 1 + 6 + 3 + 6
_JUMP_REACH = 1020
_NOP = Statement("nop")
JUMP_UNLESS_ZERO = Form("jne {0}", cycles=2, results=0, reads={FLAGS}, writes={"pc"})
_OPPOSITE = {JUMP_UNLESS_ZERO: Form("jeq {0}", cycles=2, results=0, reads={FLAGS}, writes={"pc"})}


class _StatementLoop(NamedTuple):
    turns: float
    note: str
    body: "list[_Part]"
    branch: Instruction


_Part = list[Statement] | Remark | _StatementLoop


def lay_out_msp430(lines: list[Line], label_prefix: str) -> list[Assembly]:
    parts = _fold_loads(_parts(lines), {"r12"})
    statements = list(_statements(parts))
    labels = (f"{label_prefix}{number}" for number in count(1))
    # The caller's interrupt enable is pushed before the prologue, so it lies just above the frame.
    restore = Statement("bis", f"{_frame_bytes(statements)}(sp)", "sr", "as the caller had it")
    *body, back = _assembly(parts, restore, labels)
    if not any(RESULT in statement.writes for statement in statements):
        return [*body, back]
    return [
        _line(Statement("push", "", "sr")),
        _line(Statement("and", "#8", "0(sp)", "whether interrupts are enabled")),
        *body,
        _line(Statement("add", "#2", "sp")),
        back,
    ]


def cycles_as_laid_out(lines: Sequence[Line]) -> float:
    """With loads folded and interrupts masked; without what is the same in any order."""
    restore = Statement("bis", "0(sp)", "sr")

    def cycles(part: _Part) -> float:
        if isinstance(part, _StatementLoop):
            return part.turns * sum(map(cycles, part.body))
        return 0 if isinstance(part, Remark) else sum(x.cycles for x in _masked(part, restore))

    return sum(map(cycles, _fold_loads(_parts(list(lines)), {"r12"})))


def _frame_bytes(statements: list[Statement]) -> int:
    total = 0
    for mnemonic, source, destination, *_ in statements:
        if mnemonic == "push":
            total += 2
        elif mnemonic == "sub" and destination == "sp":
            total += int(source.removeprefix("#"))
    return total


def _parts(lines: list[Line]) -> list[_Part]:
    parts: list[_Part] = []
    for line in lines:
        if isinstance(line, Remark):
            parts.append(line)
        elif isinstance(line, Repeat):
            parts.append(_StatementLoop(line.turns, line.note, _parts(line.body), line.branch))
        elif parts and isinstance(parts[-1], list):
            parts[-1] += _split(line)
        else:
            parts.append(_split(line))
    return parts


def _split(instruction: Instruction) -> list[Statement]:
    """The last gets the comment. All of a reduction is marked, so that its cycles are counted."""
    *first, last = instruction.text.split("\n")
    mark = comment(Topic.REDUCTION, "") if instruction.topic is Topic.REDUCTION else ""
    earlier = [Statement.parse(text, mark) for text in first]
    final = Statement.parse(last, instruction.comment)
    return [*earlier, final._replace(explains_constant=instruction.explains_constant)]


def _statements(parts: list[_Part]) -> Iterator[Statement]:
    for part in parts:
        if not isinstance(part, Remark):
            yield from _statements(part.body) if isinstance(part, _StatementLoop) else part


def _liveness(statements: list[Statement], live: set[str]) -> list[set[str]]:
    """What is still needed before each statement, and then after the last."""
    needed = [live]
    for statement in reversed(statements):
        needed.append(needed[-1] - statement.writes | statement.reads)
    return needed[::-1]


def _fold_loads(parts: list[_Part], live: set[str]) -> list[_Part]:
    """A source may be in memory or immediate, so a value that is used once needs no register."""
    folded: list[_Part] = []
    for part in reversed(parts):
        if isinstance(part, _StatementLoop):
            statements = list(_statements(part.body))
            part = part._replace(body=_fold_loads(part.body, live | _liveness(statements, live)[0]))
        elif not isinstance(part, Remark):
            part = _folded(part, live)
        folded.append(part)
        live = _liveness(list(_statements([part])), live)[0]
    return folded[::-1]


def _folded(statements: list[Statement], live: set[str]) -> list[Statement]:
    needed = _liveness(statements, live)
    result, dropped = list(statements), set[int]()
    for index, load in enumerate(result):
        if not _is_foldable(load) or (at := _next_mention(result, index)) is None:
            continue
        user, register = result[at], load.destination
        only_as_source = user.source == register and register not in registers_in(user.destination)
        if only_as_source and user.mnemonic != "mov.b" and register not in needed[at + 1]:
            result[at] = _with_source_of(user, load)
            dropped.add(index)
    return [statement for index, statement in enumerate(result) if index not in dropped]


def _is_foldable(load: Statement) -> bool:
    if load.mnemonic != "mov" or in_memory(load.destination):
        return False
    if load.source.endswith("+"):
        return False  # clang 14 cannot assemble a stepping source with a destination in memory
    return in_memory(load.source) or load.source.startswith("#")


def _next_mention(statements: list[Statement], index: int) -> int | None:
    """Where the register that is loaded at `index` next occurs, unless its source changes first."""
    source, register = statements[index].source, statements[index].destination
    for at in range(index + 1, len(statements)):
        later = statements[at]
        if register in later.reads | later.writes:
            return at
        if later.writes & registers_in(source) or (later.stores and in_memory(source)):
            break
    return None


def _with_source_of(user: Statement, load: Statement) -> Statement:
    """The user keeps its comment, but a note that explains a constant must follow the constant."""
    note = user.note or load.note
    if user.note and load.explains_constant:
        note = f"{user.note}; {load.note}"
    explains = user.explains_constant or load.explains_constant
    return user._replace(source=load.source, note=note, explains_constant=explains)


def _windows(statements: list[Statement]) -> list[range]:
    """Stretches that no interrupt may split, joined for as long as one may be kept waiting."""
    busy = [not needed.isdisjoint((OPERAND, RESULT)) for needed in _liveness(statements, set())]
    windows: list[range] = []
    start = 0
    for end in range(1, len(statements) + 1):
        if busy[end]:
            continue
        if busy[end - 1]:
            if windows and _is_brief(statements[windows[-1].start : end]):
                start = windows.pop().start
            windows.append(range(start, end))
        start = end
    return windows


def _is_brief(statements: list[Statement]) -> bool:
    return sum(statement.cycles for statement in statements) <= LONGEST_WAIT - _WINDOW_OVERHEAD


def _masked(statements: list[Statement], restore: Statement) -> list[Statement]:
    """dint acts one instruction late, and so does the restore: each needs one to follow it."""
    masked: list[Statement] = []
    done = 0
    for window in _windows(statements):
        gap = statements[done : window.start]
        fewest = 2 if done else 1
        gap += [_NOP] * (fewest - len(gap))
        masked += [*gap[:-1], Statement("dint"), gap[-1]]
        masked += [*statements[window.start : window.stop], restore]
        done = window.stop
    rest = statements[done:]
    if done and not rest:
        rest = [_NOP]
    return masked + rest


def _line(statement: Statement) -> Assembly:
    return Assembly(statement.text, statement.note, statement.size)


def _assembly(parts: list[_Part], restore: Statement, labels: Iterator[str]) -> list[Assembly]:
    lines: list[Assembly] = []
    for part in parts:
        if isinstance(part, Remark):
            lines.append(Assembly.of(part))
        elif isinstance(part, _StatementLoop):
            top, body = next(labels), _assembly(part.body, restore, labels)
            lines += [Assembly(f"{top}:", part.note), *body]
            if sum(line.size for line in body) <= _JUMP_REACH:
                lines.append(Assembly(part.branch.to(top).text, size=part.branch.form.size))
            else:
                done = next(labels)
                leave = part.branch._replace(form=_OPPOSITE[part.branch.form]).to(done)
                lines.append(Assembly(leave.text, size=leave.form.size))
                lines += [_line(Statement("br", "", f"#{top}")), Assembly(f"{done}:")]
        else:
            lines += map(_line, _masked(part, restore))
    return lines

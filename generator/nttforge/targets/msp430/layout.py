"""MSP430 layout: loads folded into their users, interrupts masked around products, and jumps."""

from collections.abc import Iterator
from itertools import count, groupby
from typing import NamedTuple

from nttforge.ir.machine import Assembly, Instruction, Line, Repeat
from nttforge.ir.nodes import Remark
from nttforge.targets.msp430.steps import OPERAND, RESULT, Step, in_memory, registers_in

LONGEST_WAIT = 128  # cycles, from dint until a pending interrupt is accepted
# dint and the instruction after it, the restore and the instruction after that
_WINDOW_OVERHEAD = 1 + 6 + 3 + 6
_JUMP_REACH = 1020
_NOP = Step("nop")


class _Loop(NamedTuple):
    turns: int
    body: "list[_Part]"


_Part = list[Step] | Remark | _Loop


def lay_out_msp430(lines: list[Line], label_prefix: str) -> list[Assembly]:
    parts = _fold_loads(_parts(lines), {"r12"})
    steps = list(_steps(parts))
    labels = (f"{label_prefix}{number}" for number in count(1))
    frame = 2 * sum(step.mnemonic == "push" for step in steps)
    frame += sum(int(s.source[1:]) for s in steps if (s.mnemonic, s.destination) == ("sub", "sp"))
    *body, back = _assembly(
        parts, Step("bis", f"{frame}(sp)", "sr", "as the caller had it"), labels
    )
    if not any(RESULT in step.writes for step in steps):
        return [*body, back]
    save = Step("push", "", "sr"), Step("and", "#8", "0(sp)", "whether interrupts are enabled")
    return [*map(_line, save), *body, _line(Step("add", "#2", "sp")), back]


def _parts(lines: list[Line]) -> list[_Part]:
    parts: list[_Part] = []
    for _, run in groupby(lines, key=type):
        steps: list[Step] = []
        for line in run:
            if isinstance(line, Instruction):
                *first, last = line.text.split("\n")
                topic = "reduce" if line.comment.startswith("reduce") else ""
                steps += [
                    *(Step.parse(text, topic) for text in first),
                    Step.parse(last, line.comment),
                ]
            else:
                parts.append(
                    _Loop(line.turns, _parts(line.body)) if isinstance(line, Repeat) else line
                )
        parts += [steps] if steps else []
    return parts


def _steps(parts: list[_Part]) -> Iterator[Step]:
    for part in parts:
        if not isinstance(part, Remark):
            yield from _steps(part.body) if isinstance(part, _Loop) else part


def _liveness(steps: list[Step], live: set[str]) -> list[set[str]]:
    """What is still needed before each step, and then after the last."""
    needed = [live]
    for step in reversed(steps):
        needed.append(needed[-1] - step.writes | step.reads)
    return needed[::-1]


def _fold_loads(parts: list[_Part], live: set[str]) -> list[_Part]:
    """A source may be in memory or immediate, so a value that is used once needs no register."""
    folded: list[_Part] = []
    for part in reversed(parts):
        if isinstance(part, _Loop):
            steps = list(_steps(part.body))
            part = part._replace(body=_fold_loads(part.body, live | _liveness(steps, live)[0]))
        elif not isinstance(part, Remark):
            part = _folded(part, live)
        folded.append(part)
        live = _liveness(list(_steps([part])), live)[0]
    return folded[::-1]


def _folded(steps: list[Step], live: set[str]) -> list[Step]:
    needed = _liveness(steps, live)
    result, dropped = list(steps), set[int]()
    for index, load in enumerate(result):
        source, register = load.source, load.destination
        fetches = in_memory(source) or source.startswith("#")
        # clang 14 cannot assemble a stepping source with a destination in memory.
        if load.mnemonic != "mov" or in_memory(register) or not fetches or source.endswith("+"):
            continue
        for at in range(index + 1, len(result)):
            user = result[at]
            if register in user.reads | user.writes:
                plain = user.source == register and register not in registers_in(user.destination)
                if plain and user.mnemonic != "mov.b" and register not in needed[at + 1]:
                    # What says how an immediate is computed must stay with it.
                    notes = (
                        [user.note, load.note] if " = " in load.note else [user.note or load.note]
                    )
                    result[at] = user._replace(source=source, note="; ".join(filter(None, notes)))
                    dropped.add(index)
                break
            if user.writes & registers_in(source) or (user.stores and in_memory(source)):
                break
    return [step for index, step in enumerate(result) if index not in dropped]


def _windows(steps: list[Step]) -> list[range]:
    """Runs of steps that no interrupt may split, joined for as long as one may be kept waiting."""
    busy = [not needed.isdisjoint((OPERAND, RESULT)) for needed in _liveness(steps, set())]
    windows: list[range] = []
    start = 0
    for end in range(1, len(steps) + 1):
        if busy[end - 1] and not busy[end]:
            joined = steps[windows[-1].start : end] if windows else None
            if joined and sum(step.cycles for step in joined) <= LONGEST_WAIT - _WINDOW_OVERHEAD:
                start = windows.pop().start
            windows.append(range(start, end))
        start = start if busy[end] else end
    return windows


def _masked(steps: list[Step], restore: Step) -> list[Step]:
    """dint acts one instruction late, and so does the restore: each needs one to follow it."""
    masked: list[Step] = []
    done = 0
    for window in _windows(steps):
        gap = steps[done : window.start]
        gap += [_NOP] * ((2 if done else 1) - len(gap))
        masked += [*gap[:-1], Step("dint"), gap[-1], *steps[window.start : window.stop], restore]
        done = window.stop
    rest = steps[done:]
    return masked + (rest if rest or not done else [_NOP])


def _line(step: Step) -> Assembly:
    return Assembly(step.text, step.note, step.size)


def _assembly(parts: list[_Part], restore: Step, labels: Iterator[str]) -> list[Assembly]:
    lines: list[Assembly] = []
    for part in parts:
        if isinstance(part, Remark):
            lines.append(Assembly.of(part))
        elif isinstance(part, _Loop):
            top, body = next(labels), _assembly(part.body, restore, labels)
            lines += [Assembly(f"{top}:", f"{part.turns} turns"), *body]
            if sum(line.size for line in body) <= _JUMP_REACH:
                lines.append(_line(Step("jne", "", top)))
            else:
                done = next(labels)
                lines += [_line(Step("jeq", "", done)), _line(Step("br", "", f"#{top}"))]
                lines.append(Assembly(f"{done}:"))
        else:
            lines += map(_line, _masked(part, restore))
    return lines

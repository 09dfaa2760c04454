"""Armv6-M layout: merged loads and stores, literal pools in reach, and short-range branches."""

from itertools import count, islice

from nttforge.ir.machine import Assembly, Instruction, Line, Repeat
from nttforge.ir.nodes import Remark
from nttforge.targets.arm.thumb1_forms import (
    BRANCH_IF_ZERO,
    BRANCH_UNLESS_ZERO,
    LITERAL,
    RELATIVE_LITERAL,
)

_OPPOSITE = {BRANCH_UNLESS_ZERO: BRANCH_IF_ZERO}

# Each is a little under what the encoding reaches, as later stepping stones and padding add bytes.
_CONDITIONAL_REACH, _BRANCH_REACH, _LITERAL_REACH = 236, 2020, 960
_STONES_APART = 1664  # with room for a literal pool, which cannot be parted
_FAR_BRANCH_BYTES = 4


def lay_out_thumb1(lines: list[Line], label_prefix: str) -> list[Assembly]:
    layout = _Assembler(label_prefix)
    layout.block(lines, depth=0)
    layout.pool(jump_over=False)
    return layout.output


class _Assembler:
    def __init__(self, label_prefix: str) -> None:
        self.labels = (f"{label_prefix}{number}" for number in count(1))
        self.output: list[Assembly] = []
        self.literals: set[str | int] = set()
        self.distances: dict[str, str] = {}  # by label: literals that the assembler cannot pool
        self.since_first_literal = 0

    def add(self, text: str, note: str = "", size: int = 2) -> None:
        self.output.append(Assembly(text, note, size))
        self.since_first_literal += size if self.literals else 0

    def block(self, lines: list[Line], depth: int) -> None:
        for line in _merge_multiples(lines):
            if isinstance(line, Remark):
                self.output.append(Assembly.of(line))
            elif isinstance(line, Repeat):
                # A pool inside the loop would cost a jump in every turn.
                if depth == 0 and self.overdue(_bytes([line])):
                    self.pool(jump_over=True)
                self.loop(line, depth)
            else:
                if self.overdue(max(line.form.size, LITERAL.size)):
                    self.pool(jump_over=True)
                self.instruction(line)

    def instruction(self, line: Instruction) -> None:
        if line.form is RELATIVE_LITERAL:
            (register, address), literal, anchor = line.arguments, *islice(self.labels, 2)
            self.literals.add(literal)
            self.distances[literal] = f"{address} - ({anchor} + 4)"
            self.add(f"ldr {register}, {literal}", line.comment, size=4)
            self.add(f"{anchor}:", size=0)
            self.add(f"add {register}, pc", size=0)
            return
        if line.form is LITERAL:
            self.literals.add(line.arguments[1])
        first, *rest = line.text.split("\n")
        size = 2 if line.form is LITERAL else max(line.form.size, 2)
        self.add(first, line.comment, size)
        for text in rest:  # counted with the first, so nothing is put between them
            self.add(text, size=0)

    def overdue(self, upcoming: int) -> bool:
        distance = self.since_first_literal + 4 * len(self.literals) + upcoming
        return bool(self.literals) and distance > _LITERAL_REACH

    def pool(self, jump_over: bool) -> None:
        if not self.literals:
            return
        after = next(self.labels)
        if jump_over:
            self.add(f"b {after}")
        self.add(".ltorg", size=4 * len(self.literals) + 2)
        if self.distances:
            self.add(".balign 4", size=0)
        for label, distance in self.distances.items():
            self.add(f"{label}:", size=0)
            self.add(f".long {distance}", size=0)
        if jump_over:
            self.add(f"{after}:", size=0)
        self.literals, self.distances, self.since_first_literal = set(), {}, 0

    def loop(self, loop: Repeat, depth: int) -> None:
        top, start = next(self.labels), len(self.output)
        self.add(f"{top}:", loop.note, 0)
        self.block(loop.body, depth + 1)
        size = sum(line.size for line in self.output[start:])
        if size <= _CONDITIONAL_REACH:
            self.add(loop.branch.to(top).text)
            return
        done = next(self.labels)
        if size > _BRANCH_REACH:
            top = self.stepping_stones(top, start)
        self.add(loop.branch._replace(form=_OPPOSITE[loop.branch.form]).to(done).text)
        self.add(f"b {top}")
        if self.since_first_literal > _LITERAL_REACH // 4 or self.overdue(0):
            self.pool(jump_over=False)
        self.add(f"{done}:", size=0)

    def stepping_stones(self, top: str, start: int) -> str:
        """Relay a branch back to `top` through the body; returns the label nearest the end."""
        body, self.output, distance = self.output[start:], self.output[:start], 0
        for line in body:
            # Not before a branch, which may be half of a pair. Passing over bics does no harm.
            plain = line.size == 2 and not line.text.startswith("b")
            if distance > _STONES_APART and plain:
                stone, after = next(self.labels), next(self.labels)
                self.output += [Assembly(f"b {after}", size=2), Assembly(f"{stone}:")]
                self.output += [Assembly(f"b {top}", size=2), Assembly(f"{after}:")]
                top, distance = stone, 0
            self.output.append(line)
            distance += line.size
        return top


def _bytes(lines: list[Line]) -> int:
    total = 0
    for line in lines:
        if isinstance(line, Repeat):
            total += _bytes(line.body) + _FAR_BRANCH_BYTES
        elif isinstance(line, Instruction):
            total += line.form.size
    return total


def _merge_multiples(lines: list[Line]) -> list[Line]:
    """Join neighbouring one-word ldm or stm instructions whose registers ascend.

    The result is only for printing: one argument of a joined instruction holds its whole list.
    """
    merged: list[Line] = []
    latest: Instruction | None = None  # the line before, if it is an ldm or stm
    for line in lines:
        if not isinstance(line, Instruction) or (at := line.form.joins) is None:
            merged.append(line)
            latest = None
            continue
        if latest and line.continues(latest):
            joined = merged.pop()
            assert isinstance(joined, Instruction)
            arguments = list(joined.arguments)
            arguments[at] = f"{arguments[at]}, {line.arguments[at]}"
            merged.append(joined._replace(arguments=tuple(arguments)))
        else:
            merged.append(line)
        latest = line
    return merged

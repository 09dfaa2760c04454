"""The lifetimes of values in allocated code, for passes that move them to better places."""

from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from itertools import groupby

from nttforge.backend.allocate.state import Place
from nttforge.ir.machine import Instruction, Line, Machine, Repeat


@dataclass(eq=False)
class Web:
    """One stay in one place. Instruction i reads at time 2i, and writes at 2i + 1."""

    place: Place
    start: int
    end: int
    fixed: bool = False  # code before or after the run counts on this place
    mentions: list[tuple[int, int]] = field(default_factory=list)  # (instruction, argument)

    def overlaps(self, other: "Web") -> bool:
        return self.start <= other.end and other.start <= self.end


@dataclass
class Run:
    """Straight code. A pass changes its webs' places and its instructions' forms."""

    instructions: list[Instruction]
    webs: list[Web]
    at: dict[tuple[int, int], Web]  # by mention


def rewrite_runs(
    lines: Sequence[Line], machine: Machine, live_out: Set[Place], improve: Callable[[Run], None]
) -> list[Line]:
    """Apply `improve` to every stretch between loops. Drops moves from a register to itself."""
    return _Rewriter(machine, improve).block(lines, set(live_out))


class _Rewriter:
    def __init__(self, machine: Machine, improve: Callable[[Run], None]) -> None:
        self.improve = improve
        banks = machine.banks.values()
        self.registers = {register for bank in banks for register in (*bank.work, *bank.park)}
        self.moves = {id(bank.move) for bank in banks}
        copies = [(b.move, b.spill, b.reload, b.to_park, b.from_park) for b in banks]
        self.copies = {id(form) for forms in copies for form in forms}

    def block(self, lines: Sequence[Line], live: set[Place]) -> list[Line]:
        """`live` is what is needed afterwards, and becomes what is needed before."""
        parts: list[list[Line]] = []
        groups = [list(group) for _, group in groupby(lines, lambda x: isinstance(x, Repeat))]
        for group in reversed(groups):
            if not isinstance(group[0], Repeat):
                parts.append(self.straight(group, live))
                continue
            for loop in reversed(group):
                assert isinstance(loop, Repeat)
                live |= self.exposed(loop.body, set())
                parts.append([loop._replace(body=self.block(loop.body, live))])
        return [line for part in reversed(parts) for line in part]

    def exposed(self, lines: Sequence[Line], written: set[Place]) -> set[Place]:
        """The places that are read before they are written."""
        found: set[Place] = set()
        previous = None
        for line in lines:
            if isinstance(line, Repeat):
                found |= self.exposed(line.body, written)
            elif isinstance(line, Instruction):
                for index, is_written in self.touched(line, previous):
                    if line.arguments[index] not in written:
                        (written if is_written else found).add(line.arguments[index])
                previous = line
        return found

    def straight(self, lines: list[Line], live: set[Place]) -> list[Line]:
        run = self.webs([line for line in lines if isinstance(line, Instruction)], live)
        live.clear()
        live.update(web.place for web in run.webs if web.start < 0)
        self.improve(run)
        arguments = [list(instruction.arguments) for instruction in run.instructions]
        for (number, index), web in run.at.items():
            arguments[number][index] = web.place
        rewritten = zip(run.instructions, arguments, strict=True)
        output: list[Line] = []
        for line in lines:
            if isinstance(line, Instruction):
                instruction, new = next(rewritten)
                if id(instruction.form) in self.moves and new[0] == new[1]:
                    continue
                line = instruction._replace(arguments=tuple(new))
            output.append(line)
        return output

    def webs(self, instructions: list[Instruction], live_out: Set[Place]) -> Run:
        run = Run(instructions, [], {})
        current: dict[Place, Web] = {}

        def begin(place: Place, time: int) -> Web:
            current[place] = Web(place, time, time, fixed=time < 0)
            run.webs.append(current[place])
            return current[place]

        for number, (previous, line) in enumerate(
            zip([None, *instructions], instructions, strict=False)
        ):
            for index, is_written in self.touched(line, previous):
                place, time = line.arguments[index], 2 * number + is_written
                if is_written and index >= len(line.form.ties):
                    web = begin(place, time - line.form.fresh)
                else:
                    web = current.get(place) or begin(place, -1)
                web.end = time
                web.mentions.append((number, index))
                run.at[number, index] = web
        for place in sorted(live_out, key=str):
            web = current.get(place) or begin(place, -1)
            web.end, web.fixed = 2 * len(instructions), True
        return run

    def touched(
        self, line: Instruction, previous: Instruction | None
    ) -> Iterator[tuple[int, bool]]:
        """The arguments that are places, those read first, and whether each is written."""
        form, arguments = line.form, line.arguments
        if id(form) in self.copies:
            yield from ((1, False), (0, True))
        elif not arguments:
            return
        elif not form.operands:
            # A step in building a constant: all but the first work on the step before.
            assert arguments[0] in self.registers, f"{line.text} hides its register"
            first = (
                previous is None
                or bool(previous.form.operands)
                or id(previous.form) in self.copies
                or previous.arguments[:1] != arguments[:1]
            )
            yield 0, first
        else:
            results = len(arguments) - len(form.operands)
            for index in range(results, len(arguments)):
                if arguments[index] in self.registers:
                    yield index, False
            yield from ((index, True) for index in range(results))

"""Execute a kernel for every value of its caller's randomness.

A random byte stays unknown, like any secret, until it is ANDed with a constant. There the run
forks into every possible result. Each case goes on to the next fork or to the return, and all must
arrive with the very same expressions in the buffers. Whatever else differs is forgotten, so the
cases of one fork are joined before the next begins, and their numbers add instead of multiplying.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from nttcheck.proof.graph import AND, LEAF, Graph, Node, Op, Term
from nttcheck.proof.memory import Memory
from nttcheck.proof.refusal import Refusal
from nttcheck.proof.words import Pair, Word, Words

MAX_INSTRUCTIONS = 50_000_000  # of all the cases together

Cells = dict[int, tuple[int, Word]]


class SharingGraph(Graph):
    """The same operation on the same operands is one node, whenever it is done."""

    def __init__(self) -> None:
        super().__init__()
        self._known: dict[tuple[Op, Term, Term, int], Node] = {}

    def node(self, op: Op, a: Term, b: Term, bits: int = 0) -> Node:
        key = (op, a, b, bits)
        node = self._known.get(key)
        if node is None or op is LEAF:
            node = self._known[key] = super().node(op, a, b, bits)
        return node


class Fork(Exception):
    """The current instruction takes these bits of a random byte. It has changed nothing yet."""

    def __init__(self, mask: int) -> None:
        super().__init__()
        self.mask = mask


class ChoosingWords(Words):
    def __init__(self, graph: Graph, bits: int) -> None:
        super().__init__(graph, bits)
        self.random_bytes: set[Word] = set()
        self.choice: tuple[int, int] | None = None  # the mask and the result of the next fork

    def bitwise(self, op: Op, a: Word, b: Word) -> Word:
        byte, mask = (b, a) if isinstance(a, int) else (a, b)
        if op is not AND or not isinstance(mask, int) or byte not in self.random_bytes:
            return super().bitwise(op, a, b)
        choice, self.choice = self.choice, None
        if choice is None:
            raise Fork(mask & 0xFF)
        if choice[0] != mask & 0xFF:
            raise _diverged()
        return choice[1]


class ForkingMemory(Memory):
    def save(self) -> list[Cells]:
        """The frame comes first."""
        return [dict(area.cells) for area in self._areas.values()]

    def restore(self, saved: Sequence[Cells], stack_pointer: int) -> None:
        self.stack_pointer = stack_pointer
        for area, cells in zip(self._areas.values(), saved, strict=True):
            area.cells = dict(cells)

    def name_of(self, index: int) -> str:
        return list(self._areas.values())[index].name


@dataclass(frozen=True)
class Stop:
    """Where a stretch of execution ended."""

    instructions: int
    at: int | None  # the instruction that forks; None after the return
    mask: int = 0


class Resumable(Protocol):
    """A front end whose run can be repeated from a fork."""

    registers: list[Word]
    zeros: dict[Term, int]  # data that it took to be 0, each with the instruction that relies on it

    def advance(self, start: int, limit: int) -> Stop | None:
        """Run to the next fork or the return, with unknown flags. None if it takes too long."""


@dataclass(frozen=True)
class _State:
    registers: list[Word]
    memory: list[Cells]
    stack_pointer: int


def call_every_way(
    machine: Resumable, memory: ForkingMemory, words: ChoosingWords, entry: int, limit: int
) -> int | None:
    """The instructions on the longest path, or None if they are more than `limit`."""

    def enter(state: _State) -> None:
        machine.registers[:] = state.registers
        memory.restore(state.memory, state.stack_pointer)

    def present() -> _State:
        return _State(list(machine.registers), memory.save(), memory.stack_pointer)

    choices: Sequence[tuple[int, int] | None] = [None]
    start, longest, spent, before = entry, 0, 0, present()
    while True:
        stops: list[Stop] = []
        joined: _State | None = None
        for choice in choices:
            enter(before)
            words.choice = choice
            if (stop := machine.advance(start, limit - longest)) is None:
                return None
            stops.append(stop)
            spent += stop.instructions
            if stop.at != stops[0].at:
                raise _diverged(start)
            if spent > MAX_INSTRUCTIONS:
                message = f"all its orders together take over {MAX_INSTRUCTIONS:,} instructions"
                raise Refusal(message, fix="use fewer random bits at a time.", site=start)
            joined = _joined(joined, present(), memory, start) if joined else present()
        assert joined
        before, longest = joined, longest + max(stop.instructions for stop in stops)
        if stops[0].at is None:
            enter(joined)
            return longest
        start, mask = stops[0].at, stops[0].mask
        choices = [(mask, value) for value in range(mask + 1) if value & mask == value]


def _joined(first: _State, second: _State, memory: ForkingMemory, fork: int) -> _State:
    if first.stack_pointer != second.stack_pointer:
        raise _diverged(fork)
    registers = [
        mine if _same(mine, theirs) else memory.words.graph.junk(memory.words.bits)
        for mine, theirs in zip(first.registers, second.registers, strict=True)
    ]
    areas = []
    for index, (mine, theirs) in enumerate(zip(first.memory, second.memory, strict=True)):
        common = {
            offset: cell
            for offset, cell in mine.items()
            if (other := theirs.get(offset)) and other[0] == cell[0] and _same(other[1], cell[1])
        }
        # A cell that the frame lacks reads as junk, but one that a buffer lacks as its input.
        is_frame = index == 0
        if not is_frame and (lost := (mine.keys() | theirs.keys()) - common.keys()):
            raise Refusal(
                f"what {memory.name_of(index)} holds at byte {min(lost)} depends on the randomness",
                why=["Every value of the random bits that are taken here must give one result."],
                fix="shuffle only independent blocks, and visit each exactly once.",
                site=fork,
            )
        areas.append(common)
    return _State(registers, areas, first.stack_pointer)


def _same(a: Word, b: Word) -> bool:
    if isinstance(a, Pair) and isinstance(b, Pair):
        return (a.low, a.high) == (b.low, b.high)
    return a == b


def _diverged(site: int | None = None) -> Refusal:
    return Refusal(
        "the paths for different random bits do not meet again",
        fix="take the next random bits at one place, whatever the last ones were.",
        site=site,
    )

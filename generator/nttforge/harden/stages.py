"""What the countermeasures share: a function as a list of stages, and its stack frame."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from nttforge.ir.builder import Builder
from nttforge.ir.nodes import STACK, Item, Loop, Node, Op, Value

# Words of the frame. The output's address is kept twice, so that no single fault can misdirect
# both the check and the clearing.
ALARM, TALLY, TO_CHECK, TO_CLEAR, SUMS = 0, 4, 8, 12, 16
MOST_BLOCKS = 16  # of a checksum; each has a word at SUMS
FRAME_BYTES = SUMS + 4 * MOST_BLOCKS


def raise_alarm_unless_zero(code: Builder, word: Item, note: str) -> None:
    alarm = code.op("orr", code.load(STACK, ALARM, note="alarm"), word, note=note)
    code.store(STACK, ALARM, alarm)


def redirected(nodes: Sequence[Node], pointers: Mapping[Value, Value]) -> tuple[Node, ...]:
    """The same accesses through other pointers."""

    def moved(node: Node) -> Node:
        if isinstance(node, Loop):
            advance = tuple((pointers.get(pointer, pointer), by) for pointer, by in node.advance)
            return replace(node, body=redirected(node.body, pointers), advance=advance)
        if isinstance(node, Op) and node.access and (to := pointers.get(node.access.pointer)):
            access = node.access._replace(pointer=to)
            return node._replace(operands=(to, *node.operands[1:]), access=access)
        return node

    return tuple(map(moved, nodes))


def with_each_loop(
    nodes: Sequence[Node], rewrite: Callable[[Loop], Sequence[Node]]
) -> tuple[Node, ...]:
    """Replace every loop, inner ones first."""
    result: list[Node] = []
    for node in nodes:
        if isinstance(node, Loop):
            result += rewrite(replace(node, body=with_each_loop(node.body, rewrite)))
        else:
            result.append(node)
    return tuple(result)


class Width(NamedTuple):
    """The widest way to go through a buffer."""

    load: str
    store: str
    size: int


def widest_access(align: int) -> Width:
    return Width("32", "32", 4) if align >= 4 else Width("u16", "16", 2)

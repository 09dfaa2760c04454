"""Cuts a block into stretches of straight code, each with the values that cross its ends."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from nttforge.backend.allocate.room import Room
from nttforge.ir.nodes import Item, Node, Op, Region, Remark, Value, reads, writes


class Stretch(NamedTuple):
    nodes: Sequence[Node]
    before: Sequence[Item]  # live in, and in work registers if there is room
    after: Sequence[Item]  # live out, and wanted in work registers
    leaving: Sequence[Item] = ()  # live out, and wanted elsewhere


class Block:
    """The body of a loop or of a function. Nodes go by their index."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self.nodes = nodes
        self.born = {value: index for index, node in enumerate(nodes) for value in writes(node)}
        self.last_read = {item: index for index, node in enumerate(nodes) for item in reads(node)}

    @cached_property
    def spans(self) -> list[range]:
        """The straight code. Nothing moves past a loop, or into another pass."""

        def is_straight(index: int) -> bool:
            node = self.nodes[index]
            return isinstance(node, Op) or (isinstance(node, Remark) and node.starts_pass is None)

        groups = groupby(range(len(self.nodes)), is_straight)
        found = (list(indices) for straight, indices in groups if straight)
        return [range(indices[0], indices[-1] + 1) for indices in found]

    def groups(self, span: range, least: int) -> Iterator[range]:
        """Parts of at least `least` nodes, which pass nothing but twiddles to each other."""
        start = busy_until = span.start
        for index in span:
            node = self.nodes[index]
            if not (isinstance(node, Op) and node.access and node.access.region is Region.TABLE):
                ends = (self.last_read.get(value, index) for value in writes(node))
                busy_until = max([busy_until, *(end for end in ends if end < span.stop)])
            is_store = isinstance(node, Op) and not node.results
            if is_store and busy_until <= index and start + least <= index + 1 <= span.stop - least:
                yield range(start, index + 1)
                start = index + 1
        yield range(start, span.stop)

    def stretch(self, span: range, room: Room) -> Stretch:
        """Constants are left out of its ends, since they can be made again."""
        last_read = self.last_read | dict.fromkeys(room.live_out, len(self.nodes))

        def live_at(index: int) -> list[Value]:
            return [
                value
                for value, end in last_read.items()
                if isinstance(value, Value) and end >= index > self.born.get(value, -1)
                if room.counts(value)
            ]

        at_end = live_at(span.stop)
        unwanted = room.away.difference(room.tested if span.stop == len(self.nodes) else ())
        return Stretch(
            self.nodes[span.start : span.stop],
            before=[value for value in live_at(span.start) if value not in room.away],
            after=[value for value in at_end if value not in unwanted],
            leaving=[value for value in at_end if value in unwanted],
        )


def shape_of(nodes: Sequence[Node]) -> tuple[object, ...]:
    """Equal for stretches with one dependence graph: copies that differ in values and in place."""
    numbers: dict[Item, int] = {}
    origins: dict[Region, int] = {}
    shape: list[object] = []
    for node in nodes:
        if not isinstance(node, Op):
            shape.append(None)
            continue
        items = [x for x in (*node.operands, *node.results) if not isinstance(x, int)]
        shape.append((node.name, *(numbers.setdefault(item, len(numbers)) for item in items)))
        if access := node.access:
            origin = origins.setdefault(access.region, access.offset)
            shape.append((access.region.value, access.offset - origin))
    return tuple(shape)

"""Which operations must stay in order, and the interface of a pass that reorders the rest."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from nttforge.ir.machine import VECTOR, Machine
from nttforge.ir.nodes import CORE, Access, Item, Loop, Node, Op, Operand, writes

_Edges = Iterator[tuple[int, int]]  # (earlier, later)


class Dag(NamedTuple):
    """Nodes go by their index in the given order, which is always a valid one."""

    nodes: Sequence[Node]
    needs: Sequence[set[int]]  # for each, the earlier nodes that must stay before it


class Room(NamedTuple):
    """The registers that an ordering may keep live."""

    bank: str
    registers: int
    resident: frozenset[Item] = frozenset()  # have registers of their own, and are not counted
    live_out: frozenset[Item] = frozenset()


Ordering = Callable[[Dag, Machine, Room], list[Node]]


def dependences(nodes: Sequence[Node], machine: Machine) -> Dag:
    """Needs SSA form. Nothing may pass a loop, and anything may pass a remark."""
    needs: list[set[int]] = [set() for _ in nodes]
    kinds = (
        _on_values(nodes),
        _on_memory(nodes),
        _on_state(nodes, machine),
        _on_loops(nodes),
    )
    for edges in kinds:
        for earlier, later in edges:
            needs[later].add(earlier)
    return Dag(nodes, needs)


def order_blocks(nodes: Sequence[Node], machine: Machine, ordering: Ordering) -> tuple[Node, ...]:
    """Reorder each stretch of operations between remarks and loops, before registers are known."""
    bank = VECTOR if VECTOR in machine.banks else CORE  # where the coefficients are
    room = Room(bank, len(machine.banks[bank].work))
    result: list[Node] = []
    for are_ops, group in groupby(nodes, lambda node: isinstance(node, Op)):
        if are_ops:
            dag = dependences(list(group), machine)
            result += ordering(dag, machine, room)
            continue
        for node in group:
            if isinstance(node, Loop):
                node = replace(node, body=order_blocks(node.body, machine, ordering))
            result.append(node)
    return tuple(result)


def _on_values(nodes: Sequence[Node]) -> _Edges:
    made_by: dict[Operand, int] = {}
    for index, node in enumerate(nodes):
        if isinstance(node, Op):
            for operand in node.operands:
                if operand in made_by:
                    yield made_by[operand], index
        for value in writes(node):
            made_by[value] = index


def _on_memory(nodes: Sequence[Node]) -> _Edges:
    by_word: defaultdict[int, list[tuple[int, Access]]] = defaultdict(list)
    for index, node in enumerate(nodes):
        if not isinstance(node, Op) or not (access := node.access):
            continue
        last_byte = access.offset + max(access.size - 1, 0)
        for word in range(access.offset // 4, last_byte // 4 + 1):
            for earlier, other in by_word[word]:
                if other.conflicts_with(access):
                    yield earlier, index
            by_word[word].append((index, access))


def _on_state(nodes: Sequence[Node], machine: Machine) -> _Edges:
    """A write that nothing reads may move, but not in between another write and its reader."""
    forms = [machine.forms.get(node.name, ()) if isinstance(node, Op) else () for node in nodes]
    for reader, choices in enumerate(forms):
        for state in {state for form in choices for state in form.reads}:
            writers = [i for i, each in enumerate(forms) if any(state in f.writes for f in each)]
            before = [writer for writer in writers if writer < reader]
            yield from ((writer, before[-1]) for writer in before[:-1])
            yield from ((writer, reader) for writer in before[-1:])
            yield from ((reader, writer) for writer in writers if writer > reader)


def _on_loops(nodes: Sequence[Node]) -> _Edges:
    latest: int | None = None
    for index, node in enumerate(nodes):
        if isinstance(node, Loop):
            yield from ((earlier, index) for earlier in range(latest or 0, index))
            latest = index
        elif latest is not None:
            yield latest, index

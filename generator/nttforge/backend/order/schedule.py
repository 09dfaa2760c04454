"""Shares out the search's steps among a function's blocks, and puts their orders together."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from nttforge.backend.allocate.room import Room
from nttforge.backend.order.anneal import Annealer
from nttforge.backend.order.costs import Costs
from nttforge.backend.order.stored import stored_order
from nttforge.backend.order.stretches import Block, Stretch, shape_of
from nttforge.ir.machine import Machine
from nttforge.ir.nodes import Const, Loop, Node, reads

_LEAST_GROUP = 32  # nodes; shorter groups are searched together, so that they can overlap
_LEAST_STEPS = 40  # fewer seldom find what would pay for allocating again

# Blocks go by number: each loop's body after the loops inside it, and the function's body last.
Orders = Mapping[int, Sequence[int]]  # by block, the indices of its nodes


class Effort(NamedTuple):
    """The steps of a search. Time is never counted, so that every computer finds the same."""

    per_cycle: float  # that a stretch spends above its bound, in a whole call
    per_task: int  # at most
    per_stretch: int = sys.maxsize  # at most
    seed: int = 0


USUAL = Effort(per_cycle=0.6, per_task=60, per_stretch=2500)


def stored_orders_for(body: Sequence[Node]) -> Orders:
    found = (stored_order(nodes) for nodes, _ in _blocks(body, 1))
    return {number: order for number, order in enumerate(found) if order}


def searched_orders(
    body: Sequence[Node], rooms: Mapping[int, Room], machine: Machine, effort: Effort
) -> Orders:
    """For those blocks that it can improve. `rooms` are what they had in their present order."""
    orders, blocks = {}, list(_blocks(body, 1))
    for number, room in rooms.items():
        nodes, runs = blocks[number]
        block, order = Block(nodes), list(range(len(nodes)))
        for copies in _repeated_groups(block):
            stretch = _recurring(block.stretch(copies[len(copies) // 2], room), room)
            if found := _search(stretch, room, machine, runs * len(copies), effort):
                for group in copies:
                    order[group.start : group.stop] = [group[index] for index in found]
                orders[number] = order
    return orders


def in_orders(body: Sequence[Node], orders: Orders) -> tuple[Node, ...]:
    numbers = count()

    def ordered(nodes: Sequence[Node]) -> tuple[Node, ...]:
        inner = [replace(x, body=ordered(x.body)) if isinstance(x, Loop) else x for x in nodes]
        return tuple(inner[index] for index in orders.get(next(numbers), range(len(nodes))))

    return ordered(body)


def _blocks(nodes: Sequence[Node], runs: float) -> Iterator[tuple[Sequence[Node], float]]:
    """Each with how often a call runs it."""
    for node in nodes:
        if isinstance(node, Loop):
            yield from _blocks(node.body, runs * node.turns)
    yield nodes, runs


def _repeated_groups(block: Block) -> list[list[range]]:
    """Unrolling repeats a group, and one search serves all of its copies."""
    copies = defaultdict[object, list[range]](list)
    for span in block.spans:
        for group in block.groups(span, _LEAST_GROUP):
            copies[shape_of(block.nodes[group.start : group.stop])].append(group)
    return list(copies.values())


def _recurring(stretch: Stretch, room: Room) -> Stretch:
    """The next copy wants its constants too, so an order gains by leaving them a register."""
    read = dict.fromkeys(item for node in stretch.nodes for item in reads(node))
    kept = [item for item in read if isinstance(item, Const) or item in room.away]
    return stretch._replace(before=[*stretch.before, *kept], after=[*stretch.after, *kept])


def _search(
    stretch: Stretch, room: Room, machine: Machine, runs: float, effort: Effort
) -> list[int] | None:
    if effort.per_cycle * runs * len(stretch.nodes) < _LEAST_STEPS:
        return None
    costs = Costs(stretch, machine, room)
    own = list(range(len(costs.tasks.all)))
    excess = costs.of(own, costs.ends) - costs.bound
    steps = int(
        min(effort.per_cycle * runs * excess, effort.per_task * len(own), effort.per_stretch)
    )
    if steps < _LEAST_STEPS:
        return None
    order = Annealer(costs, effort.seed).search(steps)
    return None if order == own else costs.tasks.nodes_in(order)

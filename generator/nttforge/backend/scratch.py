"""Passes that keep values in a function's scratch bytes, by loads and stores of their own.

The allocator would spill them too, but only loads that are operations can join a pipelined run.
"""

from collections import deque
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from nttforge.ir.builder import Builder
from nttforge.ir.nodes import STACK, Const, Item, Loop, Node, Op, Region, Value, reads, writes

_REUSED_WITHIN = 6  # operations; a loaded copy that is needed no sooner is not worth a register


class Scratch:
    """Hands out offsets from STACK."""

    def __init__(self) -> None:
        self.size = 0

    def reserve(self, size: int = 4) -> int:
        self.size += size
        return self.size - size


def hoist_invariants(code: Builder, scratch: Scratch, constant: Collection[Value]) -> None:
    """Take out of the loop that ends `code` the operations whose result is the same in every turn.

    Nothing may write what the `constant` pointers point at. The loop reads those results from the
    scratch bytes, so they hold no registers between uses.
    """
    loop = _take_loop(code)
    early, rest = _split_off_invariants(loop.body, constant)
    needed = {item for node in rest for item in reads(node)}
    slots: dict[Item, int] = {}
    for op in early:
        code.nodes.append(op)
        for result in filter(needed.__contains__, op.results):
            slots[result] = scratch.reserve()
            code.store(STACK, slots[result], result)
    body = Builder(code.machine)
    copies: dict[Item, Item] = {}
    last_use: dict[Item, int] = {}
    for now, node in enumerate(rest):
        for item in filter(slots.__contains__, reads(node)):
            if item not in last_use or now - last_use[item] > _REUSED_WITHIN:
                copies[item] = body.load(STACK, slots[item], note="the same in every turn")
            last_use[item] = now
        body.nodes.append(_renamed(node, copies))
    code.nodes.append(replace(loop, body=tuple(body.nodes)))


def _split_off_invariants(
    nodes: Sequence[Node], constant: Collection[Value]
) -> tuple[list[Op], list[Node]]:
    invariant: set[Item] = set(constant)
    early: list[Op] = []
    rest: list[Node] = []
    for node in nodes:
        if isinstance(node, Op) and node.results and _is_invariant(node, invariant):
            early.append(node)
            invariant.update(node.results)
        else:
            rest.append(node)
    return early, rest


def _is_invariant(op: Op, invariant: Collection[Item]) -> bool:
    in_frame = op.access is not None and op.access.region is Region.FRAME
    return not in_frame and all(isinstance(x, Const) or x in invariant for x in reads(op))


def spill_ahead(code: Builder, scratch: Scratch, room: int) -> None:
    """Make the loop that ends `code`, which holds no other, keep at most `room` words in registers.

    The value that is needed last makes way. It is stored right after it is computed.
    """
    loop = _take_loop(code)
    code.nodes.append(_with_reloads(loop, _reloads(loop, room), Builder(code.machine), scratch))


def _reloads(loop: Loop, room: int) -> list[list[Item]]:
    """The values that must be loaded again before each node, and before the end of the turn."""
    uses: dict[Item, deque[int]] = {}
    read = [_data_read_by(node) for node in loop.body]
    read.append([carried.next for carried in loop.carried])
    for now, items in enumerate(read):
        for item in items:
            uses.setdefault(item, deque()).append(now)
    held: dict[Item, None] = dict.fromkeys(c.current for c in loop.carried if c.current in uses)
    reloads: list[list[Item]] = []
    evicted: set[Item] = set()

    def make_room(count: int, spared: Collection[Item]) -> None:
        while len(held) + count > room:
            victim = max((x for x in held if x not in spared), key=lambda x: uses[x][0])
            evicted.add(victim)
            del held[victim]

    for now, items in enumerate(read):
        missing = [item for item in items if item not in held]
        reloads.append([item for item in missing if item in evicted and isinstance(item, Value)])
        make_room(len(missing), items)
        held.update(dict.fromkeys(missing))
        for item in items:
            uses[item].popleft()
            if not uses[item]:
                del held[item]
        if now < len(loop.body):
            results = [x for x in writes(loop.body[now]) if x in uses]
            make_room(len(results), ())
            held.update(dict.fromkeys(results))
    return reloads


def _with_reloads(
    loop: Loop, reloads: Sequence[Sequence[Item]], body: Builder, scratch: Scratch
) -> Loop:
    last_reload = {item: now for now, items in enumerate(reloads) for item in items}
    slots: dict[Item, int] = {}
    free: list[int] = []
    copies: dict[Item, Value] = {}

    def save(values: Sequence[Value]) -> None:
        for value in filter(last_reload.__contains__, values):
            slots[value] = free.pop(0) if free else scratch.reserve()
            body.store(STACK, slots[value], value, note="spill")

    save([carried.current for carried in loop.carried])
    for now, items in enumerate(reloads):
        for item in items:
            copies[item] = body.load(STACK, slots[item], note=item.name)
            if last_reload[item] == now:
                free.append(slots[item])
        if now < len(loop.body):
            body.nodes.append(_renamed(loop.body[now], copies))
            save(writes(loop.body[now]))
    carried = tuple(c._replace(next=copies.get(c.next, c.next)) for c in loop.carried)
    return replace(loop, body=tuple(body.nodes), carried=carried)


def _take_loop(code: Builder) -> Loop:
    loop = code.nodes.pop()
    assert isinstance(loop, Loop)
    return loop


def _data_read_by(node: Node) -> list[Item]:
    pointer = node.access.pointer if isinstance(node, Op) and node.access else None
    return [item for item in dict.fromkeys(reads(node)) if item is not pointer]


def _renamed(node: Node, names: Mapping[Item, Item]) -> Node:
    if isinstance(node, Op):
        operands = tuple(x if isinstance(x, int) else names.get(x, x) for x in node.operands)
        return node._replace(operands=operands)
    if isinstance(node, Loop):
        carried = tuple(c._replace(first=names.get(c.first, c.first)) for c in node.carried)
        return replace(node, body=tuple(_renamed(n, names) for n in node.body), carried=carried)
    return node

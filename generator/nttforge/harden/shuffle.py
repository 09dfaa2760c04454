"""Against power analysis: independent turns in a random order, and random delays.

Random bytes reach control flow only through an AND with a constant, one section at a time. That is
where the checker tries every value.
"""

from collections.abc import Sequence
from dataclasses import replace

from nttforge.harden.rewrite import redirected
from nttforge.ir.builder import Builder
from nttforge.ir.nodes import Const, Item, Loop, Node, Value, countdown


def write_delay(code: Builder, random: Value, offset: int, lengths: int) -> None:
    extra = _draw(code, random, offset, lengths, "delay")
    code.remark("A random delay, of at most")
    code.nodes.append(Loop(lengths, (), countdown=countdown(code.op("add", extra, 1))))


def orders(nodes: Sequence[Node], most: int) -> int:
    """How many orders the best loop nest can take: a power of two."""
    loops = [node for node in nodes if isinstance(node, Loop) and _is_shufflable(node)]
    own = [(loop, min(_own_orders(loop), most)) for loop in loops]
    return max((mine * orders(loop.body, most // mine) for loop, mine in own), default=1)


def write_shuffled(
    code: Builder, nodes: Sequence[Node], random: Value, offset: int, most: int
) -> None:
    """Needs loops whose turns are independent unless they carry values."""
    choices = orders(nodes, most)
    if choices == 1:
        code.nodes += nodes
    else:
        _write_nest(code, nodes, _draw(code, random, offset, choices, "order"), choices)


def _draw(code: Builder, random: Value, offset: int, choices: int, name: str) -> Value:
    byte = code.load(random, offset, "u8", "random")
    drawn = Value(name)
    code.emit("and", (drawn,), (byte, choices - 1), f"{name}, one of {choices}")
    return drawn


def _is_shufflable(loop: Loop) -> bool:
    return bool(loop.advance) and not loop.carried and not loop.leaps


def _own_orders(loop: Loop) -> int:
    """The largest power of two that is at most its number of turns."""
    return 1 << (loop.count.bit_length() - 1)


def _write_nest(code: Builder, nodes: Sequence[Node], key: Value, choices: int) -> None:
    """`key` is below `choices`. Outer loops take its low bits, and inner ones what is left."""
    for node in nodes:
        if not (isinstance(node, Loop) and _is_shufflable(node)):
            code.nodes.append(node)
            continue
        mine, turn = min(_own_orders(node), choices), Builder(code.machine)
        counter = countdown(Const(node.count))
        place = _shuffled_turn(turn, counter.current, key, node.count, mine)
        pointers = {}
        for pointer, step in node.advance:
            pointers[pointer] = Value(pointer.name, region=pointer.region)
            start, distance = turn.address(pointer), _times(turn, place, step)
            turn.emit("add", (pointers[pointer],), (start, distance), "this turn's place")
        body = redirected(node.body, pointers)
        if orders(body, choices // mine) > 1:
            rest = turn.op("lsr", key, mine.bit_length() - 1, note="order of the inner loops")
            _write_nest(turn, body, rest, choices // mine)
        else:
            turn.nodes += body
        code.nodes.append(replace(node, body=tuple(turn.nodes), advance=(), countdown=counter))


def _shuffled_turn(code: Builder, left: Value, key: Value, turns: int, choices: int) -> Value:
    """For every key, a permutation that takes `left`, from 1 to `turns`, to 0 to turns - 1."""
    if turns & (turns - 1) == 0:
        return code.op("and", code.op("eor", left, key), turns - 1, note="shuffled turn")
    start = code.op("add", left, code.op("and", key, choices - 1))
    beyond = code.add(start, -1 - turns)
    wrap = code.op("and", code.op("asr", beyond, 31), turns)
    return code.op("add", beyond, wrap, note="rotated turn")


def _times(code: Builder, number: Value, factor: int) -> Item:
    if factor > 1 and factor & (factor - 1) == 0:
        return code.op("lsl", number, factor.bit_length() - 1)
    return code.op("mul", number, code.const(factor, "stride"))

"""Plain passes over memory: copy, compare, clear, and add up a table."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from nttcheck.spec.contract import Buffer
from nttforge.harden.frame import raise_alarm_unless_zero
from nttforge.ir.builder import Builder
from nttforge.ir.nodes import Const, Item, Table, Value

_ACCESSES_PER_TURN = 8


class Width(NamedTuple):
    """The widest way to go through a buffer."""

    load: str
    store: str
    size: int


def widest_access(align: int) -> Width:
    return Width("32", "32", 4) if align >= 4 else Width("u16", "16", 2)


@contextmanager
def over(code: Builder, buffer: Buffer, *pointers: Value) -> Iterator[range]:
    """A loop over the buffer. Gives the offsets of one turn."""
    size = widest_access(buffer.align).size
    step = _ACCESSES_PER_TURN * size
    with code.loop(buffer.size // step, dict.fromkeys(pointers, step)):
        yield range(0, step, size)


def write_copy(code: Builder, buffer: Buffer, to: Value, source: Value) -> None:
    width = widest_access(buffer.align)
    with over(code, buffer, to, source) as offsets:
        for pair in zip(offsets[::2], offsets[1::2], strict=True):
            words = [code.load(source, offset, width.load) for offset in pair]
            for offset, word in zip(pair, words, strict=True):
                code.store(to, offset, word, width.store)


def write_comparison(code: Builder, buffer: Buffer, first: Value, second: Value) -> None:
    kind = widest_access(buffer.align).load
    with over(code, buffer, first, second) as offsets:
        differing: Item | None = None
        for offset in offsets:
            bits = code.op("eor", code.load(first, offset, kind), code.load(second, offset, kind))
            differing = code.op("orr", differing, bits) if differing else bits
        assert differing
        raise_alarm_unless_zero(code, differing, "bits in which the two results differ")


def write_clearing(code: Builder, buffer: Buffer, pointer: Value) -> None:
    with over(code, buffer, pointer) as offsets:
        for offset in offsets:
            code.store(pointer, offset, code.const(0), widest_access(buffer.align).store)


def write_table_check(code: Builder, table: Table) -> None:
    """The sum of its words must be what it was when it was generated."""
    data = b"".join(
        (entry % (1 << 8 * table.entry_bytes)).to_bytes(table.entry_bytes, "little")
        for entry in table.entries
    )
    width = widest_access(4 if len(data) % 4 == 0 else 2)
    starts = range(0, len(data), width.size)
    expected = sum(int.from_bytes(data[at : at + width.size], "little") for at in starts)
    per_turn = max(k for k in range(1, _ACCESSES_PER_TURN + 1) if len(starts) % k == 0)
    pointer, step = code.pointer(Const(table.name, "table"), "table"), per_turn * width.size
    with code.loop(len(starts) // per_turn, {pointer: step}, [code.const(-expected)]) as turn:
        for offset in range(0, step, width.size):
            turn.state = [code.op("add", turn.state[0], code.load(pointer, offset, width.load))]
    raise_alarm_unless_zero(code, turn.state[0], f"damage to {table.name}")

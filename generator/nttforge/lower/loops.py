"""Chooses a sweep's loops, and writes its groups into them."""

from dataclasses import dataclass
from typing import NamedTuple

from nttcheck.spec.contract import Ring
from nttforge.idioms.interface import Unsuitable
from nttforge.idioms.limits import LIMITS
from nttforge.ir.builder import Builder
from nttforge.ir.cost import Cost
from nttforge.ir.machine import Machine
from nttforge.ir.nodes import COEFFICIENT, Item, Op, Operand, Table, Value
from nttforge.lower.hoist import Block, Column, GroupInstance, fetched_by, hoist
from nttforge.lower.nest import bit_orders, fold, unroll
from nttforge.lower.sweep import Sweep
from nttforge.lower.twiddles import (
    NOT_GEOMETRIC,
    SPACINGS,
    Derived,
    FullTable,
    TwiddleSource,
    is_geometric,
)
from nttforge.numbers.interval import Interval

FULL = 1 << 20  # an unroll factor beyond any sweep


class Names(NamedTuple):
    unit: str  # starts the names of tables that kernels share
    table: str  # of the sweep's own table


@dataclass(frozen=True)
class Loops:
    sweep: Sweep
    top: Block
    unroll: int
    twiddles: str
    overhead: Cost  # estimated: everything but the cycles of the codelets


def choose_loops(
    sweep: Sweep, machine: Machine, cycles_per_byte: float, groups: int | None, twiddles: str
) -> Loops:
    """The cheapest nest with at most `groups` groups to a loop body; or with any number."""
    derived = twiddles != "full"
    largest = max(codelet.code_bytes(machine) for codelet in sweep.codelets)
    if groups:
        unrolls = [groups]
    elif derived:
        unrolls = [1]
    else:
        unrolls = [u for u in LIMITS.unrolls if u == 1 or u * largest <= LIMITS.body_bytes]
    choices = []
    for order in bit_orders(sweep):
        folded = fold(sweep, order)
        # Where several limits give one nest, it goes by the smallest.
        nests = {unroll(folded, most): most for most in reversed(unrolls)}
        for nest, most in nests.items():
            top = hoist(sweep, nest)
            if derived and not is_geometric(sweep, top):
                continue
            overhead = _overhead(top, machine, derived, 1).plus(_cache_misses(top, machine))
            choices.append(Loops(sweep, top, most, twiddles, overhead))
    if not choices:
        raise Unsuitable(NOT_GEOMETRIC)
    return min(choices, key=lambda loops: loops.overhead.weighed(cycles_per_byte))


def _overhead(block: Block, machine: Machine, derived: bool, runs: int) -> Cost:
    """Of a block whose body is run `runs` times in all."""
    timing = machine.timing
    if derived:
        fetch = Cost(timing.twiddle_derivation, timing.twiddle_derivation_bytes)
    else:
        table_bytes = timing.twiddle_entry_bytes * runs
        fetch = Cost(timing.twiddle_load, timing.twiddle_load_bytes + table_bytes)
    cycles = size = 0.0
    for part in block.parts:
        if isinstance(part, Block):
            inner = _overhead(part, machine, derived, runs * part.turns)
            control = timing.loop_setup + part.turns * (timing.branch + timing.loop_test)
            cycles += inner.cycles + runs * control
            size += inner.size + timing.loop_bytes
            continue
        fetches = len(fetched_by(part))
        cycles += runs * fetches * fetch.cycles
        size += fetches * fetch.size
        if isinstance(part, GroupInstance):
            size += part.codelet.code_bytes(machine)
    return Cost(cycles, size)


def _cache_misses(top: Block, machine: Machine) -> Cost:
    timing = machine.timing

    def bytes_of(block: Block) -> tuple[float, float]:
        """Its code, and how much of that is fetched in all."""
        size = fetched = 0.0
        for part in block.parts:
            if isinstance(part, Block):
                body, turn = bytes_of(part)
                size += body + timing.loop_bytes
                fetched += (turn + timing.loop_bytes) * timing.cache.fetches(body, part.turns)
                continue
            straight = len(fetched_by(part)) * timing.twiddle_load_bytes
            if isinstance(part, GroupInstance):
                straight += part.codelet.code_bytes(machine)
            size += straight
            fetched += straight
        return size, fetched

    miss_cycles = timing.cache.miss_cycles
    return Cost(miss_cycles * bytes_of(top)[1] if miss_cycles else 0)


def write_loops(loops: Loops, code: Builder, ring: Ring, names: Names) -> list[Table]:
    """Append the sweep to `code`. Returns the tables that it reads."""
    source: TwiddleSource
    if loops.twiddles == "full":
        source = FullTable(loops.sweep, loops.top, code, ring, names.table)
    else:
        source = Derived(loops.sweep, code, ring, names.unit, SPACINGS[loops.twiddles])
    _write_block(loops.top, loops.sweep, code, source, {})
    return source.tables


def _write_block(
    block: Block, sweep: Sweep, code: Builder, source: TwiddleSource, fetched: dict[Column, Item]
) -> None:
    for part in block.parts:
        if isinstance(part, Column):
            fetched[part] = source.fetch(part)
        elif isinstance(part, GroupInstance):
            _write_group(part, sweep, code, source, fetched)
        else:
            advance = {
                pointer: int(addresses[part.position + part.stride] - addresses[part.position])
                for pointer, addresses in sweep.addresses.items()
            }
            with source.loop(part, advance):
                _write_block(part, sweep, code, source, fetched)


def _write_group(
    group: GroupInstance,
    sweep: Sweep,
    code: Builder,
    source: TwiddleSource,
    fetched: dict[Column, Item],
) -> None:
    """A copy of its codelet, with values of its own, its twiddles and its offsets."""
    renamed: dict[Operand, Operand] = {}
    for op in group.codelet.ops:
        for operand in op.operands:
            if isinstance(operand, Value) and (column := group.columns.get(operand)):
                if column not in fetched:
                    fetched[column] = source.fetch(column)
                renamed[operand] = fetched[column]
        operands = [x if isinstance(x, int) else renamed.get(x, x) for x in op.operands]
        # What has a planned range is a coefficient; the rest are temporaries.
        roles = (COEFFICIENT if x in group.codelet.bounds else x.role for x in op.results)
        results = tuple(Value(x.name, r, x.bank) for x, r in zip(op.results, roles, strict=True))
        renamed.update(zip(op.results, results, strict=True))
        access = op.access
        if access:
            start = int(sweep.addresses[access.pointer][group.position])
            access = access._replace(offset=start + access.offset)
            operands[1] = access.offset
        bound = group.codelet.bounds.get(op.results[-1]) if op.results else None
        note = _note(op.note, bound)
        code.nodes.append(Op(op.name, results, tuple(operands), note, access, op.topic))


def _note(meaning: str, bound: Interval | None) -> str:
    if bound is None:
        return meaning
    if bound.low == -bound.high:
        return f"{meaning}, within +-{bound.high}"
    return f"{meaning}, in {bound}"

"""Chooses a sweep's loops, and writes its groups into them."""

from dataclasses import dataclass
from typing import NamedTuple

from nttcheck.spec.contract import Ring
from nttforge.idioms.interface import Unsuitable
from nttforge.ir.builder import Builder
from nttforge.ir.cost import Cost
from nttforge.ir.machine import Machine
from nttforge.ir.nodes import COEFFICIENT, Item, Op, Operand, Table, Value
from nttforge.lower.hoist import Block, Column, Use, hoist
from nttforge.lower.nest import bit_orders, fold, unroll
from nttforge.lower.sweep import Sweep, Template
from nttforge.lower.twiddles import NOT_GEOMETRIC, Derived, FullTable, Source, is_geometric
from nttforge.numbers.interval import Interval

_UNROLLS = (1, 2, 4, 8, 16, 32)
_LARGEST_BODY = 1800  # bytes; beyond it the gain is slight and short branches no longer reach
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
    overhead: Cost  # estimated: everything but the cycles of the templates


def choose_loops(
    sweep: Sweep, machine: Machine, cycles_per_byte: float, groups: int | None, twiddles: str
) -> Loops:
    """The cheapest nest with at most `groups` groups to a loop body; or with any number."""
    derived = twiddles != "full"
    largest = max(template_bytes(template, machine) for template in sweep.templates)
    sensible = [u for u in _UNROLLS if u == 1 or (u * largest <= _LARGEST_BODY and not derived)]
    choices = []
    for order in bit_orders(sweep):
        folded = fold(sweep, order)
        nests = {unroll(folded, most): most for most in reversed([groups] if groups else sensible)}
        for nest, most in nests.items():
            top = hoist(sweep, nest)
            if derived and not is_geometric(sweep, top):
                continue
            choices.append(Loops(sweep, top, most, twiddles, _overhead(top, machine, derived, 1)))
    if not choices:
        raise Unsuitable(NOT_GEOMETRIC)
    return min(choices, key=lambda loops: loops.overhead.weighed(cycles_per_byte))


def template_bytes(template: Template, machine: Machine) -> int:
    return sum(machine.forms[op.name][0].size for op in template.ops)


def _overhead(block: Block, machine: Machine, derived: bool, runs: int) -> Cost:
    fetch = Cost(8, 24) if derived else Cost(1.25 if machine.pipelined_loads else 2, 4)
    cycles = size = 0.0
    for part in block.parts:
        if isinstance(part, Block):
            inner = _overhead(part, machine, derived, runs * part.turns)
            cycles += inner.cycles + runs * (2 + part.turns * (machine.branch_cycles + 2))
            size += inner.size + 24
            continue
        fetches = len(part.fresh) if isinstance(part, Use) else 1
        cycles += runs * fetches * fetch.cycles
        size += fetches * (fetch.size + (0 if derived else 4 * runs))
        size += template_bytes(part.template, machine) if isinstance(part, Use) else 0
    return Cost(cycles, size)


def write_loops(loops: Loops, code: Builder, ring: Ring, names: Names) -> list[Table]:
    """Append the sweep to `code`. Returns the tables that it reads."""
    source: Source
    if loops.twiddles == "full":
        source = FullTable(loops.sweep, loops.top, code, ring, names.table)
    else:
        spacing = {"computed": 0, "shared": 1, "half": 2}[loops.twiddles]
        source = Derived(loops.sweep, code, ring, names.unit, spacing)
    _write_block(loops.top, loops.sweep, code, source, {})
    return source.tables


def _write_block(
    block: Block, sweep: Sweep, code: Builder, source: Source, fetched: dict[Column, Item]
) -> None:
    for part in block.parts:
        if isinstance(part, Column):
            fetched[part] = source.fetch(part)
        elif isinstance(part, Use):
            _write_group(part, sweep, code, source, fetched)
        else:
            advance = {
                pointer: int(addresses[part.position + part.step] - addresses[part.position])
                for pointer, addresses in sweep.addresses.items()
            }
            with source.loop(part, advance):
                _write_block(part, sweep, code, source, fetched)


def _write_group(
    use: Use, sweep: Sweep, code: Builder, source: Source, fetched: dict[Column, Item]
) -> None:
    renamed: dict[Operand, Operand] = {}
    for op in use.template.ops:
        for operand in op.operands:
            if isinstance(operand, Value) and (column := use.columns.get(operand)):
                if column not in fetched:
                    fetched[column] = source.fetch(column)
                renamed[operand] = fetched[column]
        operands = [x if isinstance(x, int) else renamed.get(x, x) for x in op.operands]
        # What has a planned range is a coefficient; the rest are temporaries.
        roles = (COEFFICIENT if x in use.template.bounds else x.role for x in op.results)
        results = tuple(Value(x.name, r, x.bank) for x, r in zip(op.results, roles, strict=True))
        renamed.update(zip(op.results, results, strict=True))
        access = op.access
        if access:
            start = int(sweep.addresses[access.pointer][use.position])
            access = access._replace(offset=start + access.offset)
            operands[1] = access.offset
        bound = use.template.bounds.get(op.results[-1]) if op.results else None
        code.nodes.append(Op(op.name, results, tuple(operands), _note(op.note, bound), access))


def _note(meaning: str, bound: Interval | None) -> str:
    if bound is None:
        return meaning
    return (
        f"{meaning}, within +-{bound.high}"
        if bound.low == -bound.high
        else f"{meaning}, in {bound}"
    )

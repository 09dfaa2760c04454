"""A quick guess at what a planned pass will cost, for ranking plans before any is lowered."""

import numpy as np

from nttforge.backend.platform import Platform
from nttforge.ir.cost import rough_cycles
from nttforge.ir.machine import Machine
from nttforge.ir.nodes import CORE, Const, Operand
from nttforge.lower.loops import template_bytes
from nttforge.lower.sweep import Sweep, Template

_LOOP_BYTES = 40
_SPILL_CYCLES = 1.5
_DERIVE_CYCLES, _DERIVE_BYTES = 8, 24


def guess_cost(sweep: Sweep, platform: Platform, twiddles: str) -> float:
    """Cycles, plus bytes at the platform's rate."""
    machine, rate = platform.machine, platform.cycles_per_byte
    counts = np.bincount(sweep.template_at[sweep.positions]).tolist()
    turn, fetch = machine.branch_cycles + 2, 1.4 if machine.pipelined_loads else 2
    total = 0.0
    for template, groups in zip(sweep.templates, counts, strict=True):
        shared: set[Operand] = set()
        for value, parameter in template.parameters.items():
            bits = len(sweep.varies_with(parameter))
            values = groups / 2 ** (len(sweep.free_bits) - bits)
            if twiddles == "full" or not bits:
                total += values * (fetch + 4 * rate) + 4 * rate
            else:
                total += values * _DERIVE_CYCLES + rate * _DERIVE_BYTES
            shared.update([value] if bits < len(sweep.free_bits) else [])
        moves = _moves(template, shared, platform) + _pointer_steps(template, machine)
        size = template_bytes(template, machine) + 2 * moves
        total += groups * (rough_cycles(template.ops, machine) + moves) + rate * _LOOP_BYTES
        total += min(groups * turn / copies + rate * size * copies for copies in (1, 2, 4, 8))
    return total


def _moves(template: Template, shared: set[Operand], platform: Platform) -> float:
    """Cycles for spills and fetches, from a bare run of furthest-next-use allocation."""
    machine, ops = platform.machine, template.ops
    banks = {result.bank for op in ops for result in op.results}
    bank = machine.banks[next(iter(banks - {CORE}), CORE)]
    streams = len(template.parameters) > len(shared)
    room = len(set(bank.work) - platform.policy.banned) - 1 - streams
    read = [[x for x in op.operands[bool(op.access) :] if not isinstance(x, int)] for op in ops]
    uses: dict[Operand, list[int]] = {}
    for index, items in enumerate(read):
        for operand in items:
            uses.setdefault(operand, []).append(index)
    lasting: list[Operand] = [item for item in uses if item in shared or isinstance(item, Const)]
    for item in lasting:
        uses[item].append(uses[item][0] + len(ops))  # the next group wants it too
    lasting.sort(key=lambda item: -len(uses[item]))
    parked = set(lasting[: max(len(bank.park) - 1, 0)])
    held = dict.fromkeys(lasting[: room // 2])
    seen, evicted, cycles = set(lasting), set[Operand](), 0.0

    def make_room() -> float:
        spills = 0
        while len(held) > room:
            victim = max(held, key=lambda item: uses[item][0])
            spills += victim not in lasting
            evicted.add(victim)
            del held[victim]
        return _SPILL_CYCLES * spills

    for op, items in zip(ops, read, strict=True):
        for item in items:
            if item not in held and item in seen:
                cycles += 1 if item in parked else 2 if item in evicted or bank.park else 0
            held[item] = None
            seen.add(item)
        cycles += make_room()
        for item in items:
            uses[item].pop(0)
            if not uses[item]:
                held.pop(item, None)
        held.update((result, None) for result in op.results if result in uses)
        seen.update(op.results)
        cycles += make_room()
    return cycles + (0 if bank.park else 2 * sum(item not in held for item in lasting))


def _pointer_steps(template: Template, machine: Machine) -> float:
    steps, position = 0.0, 0
    for op in template.ops:
        if op.access and abs(op.access.offset - position) > machine.memory[op.name].reach[-1]:
            steps += 1 if abs(op.access.offset - position) < 256 else 1.7
            position = op.access.offset
    return steps

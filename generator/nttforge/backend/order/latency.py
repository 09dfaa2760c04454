"""Orders operations for a core whose results arrive some cycles after they were started."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from nttforge.ir.machine import Form, Machine
from nttforge.ir.nodes import CORE, Function, Item, Loop, Node, Op, reads

_LOOK_AHEAD = 48
_SPARE = 1  # for a copy that a tied operand may need
_RESIDENT = 3  # constants and twiddles that keep a register; the others are fetched for each use
_UNKNOWN = Form("")


def hide_latencies(function: Function, machine: Machine) -> Function:
    """Needs SSA form, before addressing. Preserves the order of accesses that could meet."""
    banks = [bank for name, bank in machine.banks.items() if name != CORE]
    if not banks:
        return function

    def ordered(nodes: Sequence[Node]) -> tuple[Node, ...]:
        result: list[Node] = []
        for _, group in groupby(nodes, lambda node: isinstance(node, Op)):
            run = list(group)
            ops = [node for node in run if isinstance(node, Op)]
            result += _fill_waits(ops, machine, len(banks[0].work)) or [
                replace(node, body=ordered(node.body)) if isinstance(node, Loop) else node
                for node in run
            ]
        return tuple(result)

    return replace(function, body=ordered(function.body))


def _fill_waits(ops: list[Op], machine: Machine, registers: int) -> list[Op]:
    """Keep the given order, but where it would wait, bring forward an operation that need not."""
    made = {result for op in ops for result in op.results}
    operands = [[x for x in dict.fromkeys(reads(op)) if x in made] for op in ops]
    outside = {x for op in ops for x in reads(op) if x not in made and x.bank != CORE}
    room = registers - _SPARE - min(len(outside), _RESIDENT)
    forms = [machine.forms.get(op.name, (_UNKNOWN,))[0] for op in ops]
    uses = Counter[Item](x for row in operands for x in row)
    ready: dict[Item, int] = {}
    waiting, result = list(range(len(ops))), list[Op]()
    now = live = 0

    def growth(index: int, left: Counter[Item]) -> int:
        dying = sum(left[x] == 1 and x.bank != CORE for x in operands[index])
        return sum(x.bank != CORE for x in ops[index].results) - dying

    def choose() -> int:
        best: tuple[int, int] | None = None
        passed: list[Op] = []
        left, level, peak = uses.copy(), live, live
        for index in waiting[:_LOOK_AHEAD]:
            op = ops[index]
            if all(x in ready for x in operands[index]):
                start = max([now, *(ready[x] for x in operands[index])])
                extra = growth(index, uses)
                fits = extra <= 0 or peak + extra <= room
                if best is None or (start < best[0] and fits and _may_pass(op, passed, machine)):
                    best = start, index
                if best[0] == now:
                    break
            level += growth(index, left)
            peak = max(peak, level)
            left.subtract(operands[index])
            passed += [op] if op.access else []
        assert best
        return best[1]

    while waiting:
        index = choose()
        waiting.remove(index)
        now = max([now, *(ready[x] for x in operands[index])])
        live += growth(index, uses)
        uses.subtract(operands[index])
        ready.update(dict.fromkeys(ops[index].results, now + forms[index].latency))
        now += forms[index].cycles
        result.append(ops[index])
    return result


def _may_pass(op: Op, accesses: Sequence[Op], machine: Machine) -> bool:
    """Accesses that step their pointer stay in order too, or it would have to go to and fro."""
    if op.access is None:
        return True
    steps = op.name not in machine.memory or machine.memory[op.name].stepping
    return not any(
        other.access.conflicts_with(op.access)
        or (steps and other.access.pointer is op.access.pointer)
        for other in accesses
        if other.access
    )

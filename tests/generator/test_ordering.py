"""The dependence graph, and orderings that must respect it."""

import random
from dataclasses import replace

import pytest

from nttcheck.spec.cores import CORES, Target
from nttforge.backend.order.dependences import Room, dependences
from nttforge.backend.order.latency import hide_latencies
from nttforge.backend.order.loads import cluster_loads
from nttforge.ir.builder import Builder
from nttforge.ir.machine import GE, Form, Reg
from nttforge.ir.nodes import CORE, Value
from nttforge.targets import machine_for

M4 = machine_for(Target(CORES["cortex-m4"]))
SELECT = Form("sel {0}, {1}, {2}", (Reg.WORK, Reg.WORK), reads={GE})
SLOW = {name: (replace(M4.forms[name][0], latency=4),) for name in ("mul", "load_32", "load_u8")}
MACHINE = replace(M4, forms=M4.forms | SLOW | {"sel": (SELECT,)})


def test_a_reader_of_implicit_state_keeps_its_writer():
    code, x = Builder(MACHINE), Value()
    for name in ("uadd16", "usub16", "mul", "sel", "sadd16"):
        code.op(name, x, x)
    assert dependences(code.nodes, MACHINE).needs == [set(), {0}, set(), {1}, {3}]


def test_nothing_passes_a_loop():
    code, x = Builder(MACHINE), Value()
    code.op("neg", x)
    with code.loop(2):
        code.op("neg", x)
    code.op("neg", x)
    assert dependences(code.nodes, MACHINE).needs == [set(), {0}, {1}]


def drawn_block(rng):
    code, pointer = Builder(MACHINE), Value()
    values = [code.load(pointer, 0)]
    for _ in range(60):
        roll, word = rng.random(), 4 * rng.randrange(4)
        if roll < 0.15:
            values.append(code.load(pointer, word))
        elif roll < 0.3:
            values.append(code.load(pointer, word + rng.randrange(4), "u8"))
        elif roll < 0.6:
            code.store(pointer, word, rng.choice(values[-3:]))
        else:
            values.append(code.op(rng.choice(["mul", "uadd16", "sel"]), *rng.choices(values, k=2)))
    return code.nodes


def inputs_of_each(ops):
    """Which store or packed addition each operation sees, and what memory holds at the end."""
    seen, latest, made = {}, {}, set()
    for op in ops:
        assert made.issuperset(x for x in op.operands[1:] if isinstance(x, Value))
        made.update(op.results)
        if op.name == "uadd16":
            latest[GE] = id(op)
        elif op.name == "sel":
            seen[id(op)] = latest.get(GE)
        elif op.access and op.access.writes:
            latest[op.access.offset // 4] = id(op)
        elif op.access:
            seen[id(op)] = latest.get(op.access.offset // 4)
    latest.pop(GE, None)
    return seen, latest


@pytest.mark.parametrize("ordering", [cluster_loads, hide_latencies])
def test_an_ordering_changes_nothing_that_an_operation_sees(ordering):
    changed = 0
    for seed in range(100):
        ops = drawn_block(random.Random(seed))
        ordered = ordering(dependences(ops, MACHINE), MACHINE, Room(CORE, 24))
        assert sorted(map(id, ordered)) == sorted(map(id, ops))
        assert inputs_of_each(ordered) == inputs_of_each(ops), seed
        changed += ordered != ops
    assert changed > 50

"""The instruction scheduler: what must stay in order, what an order costs, and what it finds."""

import random
from dataclasses import replace
from itertools import pairwise

import pytest

from nttcheck.spec.cores import CORES, Target
from nttforge.backend.allocate.room import FETCH, RELEASE, Room
from nttforge.backend.allocate.state import Policy
from nttforge.backend.compile import compile_function
from nttforge.backend.order import schedule
from nttforge.backend.order.arrange import Arrangement
from nttforge.backend.order.costs import Costs
from nttforge.backend.order.dependences import dependences
from nttforge.backend.order.greedy import list_scheduled
from nttforge.backend.order.schedule import Effort, in_orders, searched_orders
from nttforge.backend.order.stored import key_of, stored_order, stored_orders
from nttforge.backend.order.stretches import Stretch
from nttforge.backend.platform import Platform
from nttforge.backend.reorder import reordered
from nttforge.ir.builder import Builder
from nttforge.ir.machine import GE, Form, Reg
from nttforge.ir.nodes import (
    CORE,
    STACK,
    Access,
    Const,
    Function,
    Loop,
    Op,
    Region,
    Remark,
    Value,
    reads,
)
from nttforge.targets import machine_for
from tools.orders import SEARCHES, loop_body

M0, M4 = (machine_for(Target(CORES[core])) for core in ("cortex-m0", "cortex-m4"))
SELECT = Form("sel {0}, {1}, {2}", (Reg.WORK, Reg.WORK), reads={GE})
SLOW = {name: (replace(M4.forms[name][0], latency=4),) for name in ("mul", "load_32", "load_u8")}
PIPELINED = replace(M4, forms=M4.forms | {"sel": (SELECT,)})
LATE = replace(PIPELINED, forms=PIPELINED.forms | SLOW, timing=M0.timing)
THOROUGH = Effort(per_cycle=1000, per_task=30)


def needs_of(code):
    return dependences(code.nodes, code.machine).needs


def test_a_reader_of_implicit_state_keeps_its_writer():
    code, x = Builder(PIPELINED), Value()
    for name in ("uadd16", "usub16", "mul", "sel", "sadd16"):
        code.op(name, x, x)
    assert needs_of(code) == [set(), {0}, set(), {1}, {3}]


def test_a_load_waits_only_for_stores_that_may_be_to_its_bytes():
    code, a, b, x = Builder(M4), Value(), Value(), Value()
    code.store(a, 0, x)
    for pointer, offset in ((b, 0), (b, 4), (STACK, 0), (Value(region=Region.TABLE), 0)):
        code.load(pointer, offset)
    code.nodes.append(Op("load_32_indexed", (Value(),), (a, x), access=Access(a, 8, 4, False)))
    assert needs_of(code)[1:] == [{0}, set(), set(), set(), {0}]


def test_pointers_into_the_frame_may_meet_at_any_offsets():
    code = Builder(M0)
    code.store(code.address(STACK, 20), 0, Value())
    code.load(STACK, 20)
    assert needs_of(code)[2] == {1}


def test_a_store_follows_every_access_through_another_pointer():
    code, a, b, x = Builder(M4), Value(), Value(), Value()
    code.load(a, 16)
    code.store(b, 0, x)
    code.store(b, 4, x)
    code.store(STACK, 8, x)
    assert needs_of(code) == [set(), {0}, {0}, {0, 1, 2}]


def drawn_block(rng, machine):
    """Through two pointers that are in fact the same."""
    code, pointers = Builder(machine), (Value(), Value())
    values = [code.load(pointers[0], 0)]
    for _ in range(rng.choice([40, 100])):
        roll, pointer, word = rng.random(), rng.choice(pointers), 4 * rng.randrange(6)
        if roll < 0.15:
            values.append(code.load(pointer, word))
        elif roll < 0.25:
            values.append(code.load(pointer, word + rng.randrange(4), "u8"))
        elif roll < 0.45:
            code.store(pointer, word, rng.choice(values[-3:]))
        else:
            values.append(code.op(rng.choice(["mul", "uadd16", "sel"]), *rng.choices(values, k=2)))
    return code.nodes


def inputs_of_each(ops):
    """Which store or packed addition each operation sees, and what memory holds at the end."""
    seen, latest, made = {}, {}, set()
    for op in ops:
        assert made.issuperset(reads(op)[1:] if op.access else reads(op))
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


def arranged(ops, machine):
    return [
        op for op in Arrangement(ops, machine)(Room(CORE, 8)) if op.name not in (FETCH, RELEASE)
    ]


def searched(ops, machine):
    return in_orders(ops, searched_orders(ops, {0: Room(CORE, 8)}, machine, Effort(1000, 3)))


@pytest.mark.parametrize(
    ("ordering", "machine"),
    [(arranged, PIPELINED), (list_scheduled, LATE), (searched, PIPELINED), (searched, LATE)],
)
def test_an_ordering_changes_nothing_that_an_operation_sees(ordering, machine):
    changed = 0
    for seed in range(20):
        ops = drawn_block(random.Random(seed), machine)
        ordered = list(ordering(ops, machine))
        assert sorted(map(id, ordered)) == sorted(map(id, ops))
        assert inputs_of_each(ordered) == inputs_of_each(ops), seed
        changed += ordered != ops
    assert changed > 12


def fetches_by_furthest_use(ops, registers):
    held, fetches = set(), 0
    for now, op in enumerate(ops):
        fetches += len(set(op.operands) - held)
        held |= set(op.operands)
        for busy, later in ((op.operands, now), (op.results, now + 1)):
            held |= set(busy)
            uses = [x for other in ops[later:] for x in other.operands]
            others = sorted(held.intersection(uses) - set(busy), key=uses.index)
            held = {*busy, *others[: registers - len(set(busy))]}
    return fetches


def test_the_costs_fetch_what_evicting_by_furthest_next_use_does():
    for seed in range(30):
        rng, code, values = random.Random(seed), Builder(M0), [Const(1), Const(2)]
        for _ in range(50):
            values.append(code.op("add", *rng.sample(values, 2)))
        costs = Costs(Stretch(code.nodes, (), ()), M0, Room(CORE, 5))
        traffic = costs.registers.traffic(range(len(costs.tasks.all)), costs.ends)
        assert len(traffic.missed) == fetches_by_furthest_use(code.nodes, 5), seed


def crowded(machine, turns=16, far=4):
    """A loop that squares every word before it stores any, which a better order need not do."""
    code, a = Builder(machine), Value("a")
    with code.loop(turns, {a: 4}):
        offsets = [far * (index % 2) + 8 * (index // 2) for index in range(16)]
        words = [code.load(a, offset) for offset in offsets]
        squares = [code.op("mul", word, word) for word in words]
        for index, offset in enumerate(offsets):
            code.store(a, offset, code.op("sub", squares[index], squares[index ^ 2]))
    return Function((a,), tuple(code.nodes))


def both(function, machine, effort=THOROUGH):
    start = compile_function(function, machine, Policy())
    return start, reordered(start, Platform(machine.target, Policy()), effort)


@pytest.mark.parametrize("machine", [M0, M4], ids=["m0", "m4"])
def test_it_removes_spills_and_finds_the_same_each_time(machine):
    (start, found), (_, again) = (both(crowded(machine), machine) for _ in range(2))
    assert found.spills < start.spills / 2
    assert machine.lay_out(found.lines, "", False) == machine.lay_out(again.lines, "", False)


def test_it_removes_pointer_steps():
    def steps(compiled):
        (loop,) = (line for line in compiled.lines if hasattr(line, "body"))
        return sum(line.text.startswith(("add", "sub")) for line in loop.body)

    start, found = both(crowded(M0, far=200), M0)
    assert steps(found) < steps(start) / 2


def test_it_waits_less_where_the_data_give_a_latency():
    code = Builder(LATE)
    for x in (Value(), Value(), Value(), Value()):
        code.op("mul", code.op("mul", code.op("mul", x, x), x), x)
    room = Room(CORE, 12)
    found = in_orders(code.nodes, searched_orders(code.nodes, {0: room}, LATE, Effort(1000, 100)))
    waits = []
    for ops in (code.nodes, found):
        costs = Costs(Stretch(ops, [op.operands[1] for op in ops], ()), LATE, room)
        waits.append(costs.of(range(len(ops)), costs.ends))
    assert waits == [24, 0]


def test_nothing_passes_a_loop_or_a_heading():
    (loop,) = crowded(M4).body
    nodes = [*loop.body[:30], Loop(2, ()), *loop.body[30:45], Remark("", 2), *loop.body[45:]]
    orders = searched_orders(nodes, {1: Room(CORE, 6)}, M4, THOROUGH)
    assert orders[1] != sorted(orders[1])
    for barrier in (30, 46):
        assert sorted(orders[1][: barrier + 1]) == list(range(barrier + 1))
        assert orders[1][barrier] == barrier


def test_an_order_that_the_costs_misjudge_is_not_kept(monkeypatch):
    _, good = both(crowded(M4), M4)
    function = replace(good.lowered, body=searched_loop(good))
    of = Costs.of
    monkeypatch.setattr(schedule.Costs, "of", lambda *arguments: 1000 - of(*arguments))
    start, found = both(function, M4)
    assert found is start


def searched_loop(compiled):
    body, rooms = compiled.lowered.body, {0: compiled.allocations[0].room}
    return in_orders(body, searched_orders(body, rooms, M4, THOROUGH))


def test_no_steps_go_to_code_that_runs_once(monkeypatch):
    monkeypatch.setattr(schedule, "Annealer", None)
    start, found = both(crowded(M4, turns=1), M4, schedule.USUAL)
    assert found is start


def test_it_pairs_instructions_where_the_data_say_that_two_issue_at_once():
    paired = replace(M4.forms["mul"][0], cycles=0.5, latency=1)
    code = Builder(replace(LATE, forms=M4.forms | {"mul": (paired,)}))
    for x in (Value(), Value()):
        code.op("mul", code.op("mul", code.op("mul", x, x), x), x)
    order = searched_orders(code.nodes, {0: Room(CORE, 12)}, code.machine, Effort(1000, 100))[0]
    assert all((one < 3) != (other < 3) for one, other in pairwise(order))


def test_the_stored_orders_are_of_todays_code():
    blocks = [loop_body(search.function) for search in SEARCHES]
    assert set(stored_orders()) == set(map(key_of, blocks)), "run `make orders`"
    for block in blocks:
        order, done = stored_order(block), set()
        needs = dependences(block, M4).needs
        assert sorted(order) == list(range(len(block)))
        for index in order:
            assert needs[index] <= done
            done.add(index)

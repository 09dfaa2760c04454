"""Random programs with loops, far offsets and too many live values keep their meaning."""

import random
from dataclasses import fields

import numpy as np
import pytest
from matrix import sample

from nttcheck.emulation.emulator import emulator_for
from nttcheck.spec.contract import DTYPES, Buffer, Condition, Kernel
from nttcheck.spec.cores import CORES, Target
from nttforge.backend.allocate.state import Policy
from nttforge.backend.compile import compile_function
from nttforge.backend.platform import Platform
from nttforge.backend.routine import Routine
from nttforge.driver.artifact import artifact_of
from nttforge.driver.link import assembled
from nttforge.driver.unit import Unit
from nttforge.ir.builder import Builder
from nttforge.ir.machine import Form, Reg
from nttforge.ir.nodes import Const, Function, Loop, Op, Value
from nttforge.targets import machine_for
from nttforge.targets.arm.thumb2 import Thumb2

WORDS = 1024
MEANING = {
    "add": lambda x, y: x + y,
    "sub": lambda x, y: x - y,
    "mul": lambda x, y: x * y,
    "eor": lambda x, y: x ^ y,
}


def write_block(rng, code, pointer, values, depth):
    for _ in range(rng.randint(4, 25)):
        roll, offset = rng.random(), 4 * rng.choice([rng.randrange(8), rng.randrange(WORDS // 2)])
        if roll < 0.25:
            values.append(code.load(pointer, offset))
        elif roll < 0.4:
            code.store(pointer, offset, rng.choice(values))
        elif roll < 0.92 or depth == 2:
            other = rng.choice([*values, code.const(rng.getrandbits(rng.choice([7, 32])))])
            values.append(code.op(rng.choice(list(MEANING)), rng.choice(values), other))
        else:
            carry = rng.choices(values, k=rng.randint(0, 4))
            with code.loop(rng.randint(1, 3), {pointer: rng.choice([0, 4, 300])}, carry) as turn:
                inside = values + turn.state
                write_block(rng, code, pointer, inside, depth + 1)
                turn.state = [code.op("add", x, rng.choice(inside)) for x in turn.state]
            values += turn.state


def interpret(nodes, memory, known, moved=0):
    def read(item):
        return item.value if isinstance(item, Const) else known[item]

    for node in nodes:
        if isinstance(node, Loop):
            state = [read(carried.first) for carried in node.carried]
            for turn in range(node.count):
                known.update(zip((carried.current for carried in node.carried), state, strict=True))
                interpret(node.body, memory, known, moved + turn * sum(s for _, s in node.advance))
                state = [read(carried.next) for carried in node.carried]
        elif node.name == "load_32":
            known[node.results[0]] = memory[(moved + node.access.offset) // 4]
        elif node.name == "store_32":
            memory[(moved + node.access.offset) // 4] = read(node.operands[2])
        else:
            known[node.results[0]] = MEANING[node.name](*map(read, node.operands)) % 2**32


class ComparesInItsBranch(Thumb2):
    """Ends its loops as a machine without flags would."""

    def loop_test(self, induction, end):
        if end is not None:
            return (Op("branch_unless_equal", (), (induction.next, end)),)
        count_down = Op("sub", (induction.next,), (induction.current, 1))
        return count_down, Op("branch_unless_equal", (), (induction.next, Const(0)))


def comparing_in_its_branch(machine):
    branch = Form("cmp.w {0}, {1}\nbne.w {2}", (Reg.WORK, Reg.WORK), size=8, results=0)
    settings = {field.name: getattr(machine, field.name) for field in fields(machine)}
    settings["forms"] = machine.forms | {"branch_unless_equal": (branch,)}
    return ComparesInItsBranch(**settings)


@pytest.mark.parametrize("core", ["cortex-m0", "cortex-m4"])
@pytest.mark.parametrize("seed", sample(range(12), 3))
def test_allocation_preserves_meaning(core, seed):
    run_random_programs(Target(CORES[core]), seed)


@pytest.mark.parametrize("seed", sample(range(4), 1))
def test_a_loop_may_end_in_a_branch_with_operands(seed):
    # Parking registers bring in the passes after allocation.
    target = Target(CORES["cortex-m4"], fpu=True)
    run_random_programs(target, seed, comparing_in_its_branch(machine_for(target)))


def run_random_programs(target, seed, machine=None):
    rng = random.Random(seed)
    banned = frozenset(rng.sample(["r5", "r6", "r9", "r12"], seed % 3))
    platform = Platform(target, Policy(banned))
    machine = machine or platform.machine
    word = DTYPES["uint32"]
    anything = Condition(word, word.range)
    functions, routines = {}, []
    for number in range(10):
        code, pointer = Builder(machine), Value("a", "data")
        values = [code.load(pointer, 0)]
        write_block(rng, code, pointer, values, 0)
        for index, value in enumerate(values):
            code.store(pointer, 4 * index, value)
        function = functions[f"f{number}"] = Function((pointer,), tuple(code.nodes))
        kernel = Kernel(f"f{number}", "opaque", (Buffer("a", word, 4, WORDS, anything, anything),))
        routines.append(Routine(kernel, compile_function(function, machine, platform.policy), ""))
    kernels = tuple(artifact_of(routine, platform) for routine in routines)
    with assembled(Unit("x", platform, kernels, "")) as files:
        emulator = emulator_for(files.image, platform.target)
        for symbol, function in functions.items():
            memory = [rng.getrandbits(32) for _ in range(WORDS)]
            result = emulator.run(files.contract.kernels[symbol], {"a": np.array(memory)})
            interpret(function.body, memory, {})
            assert result["a"].tolist() == memory, symbol

"""Random programs that crowd the registers, as these kernels do, against Python's own integers."""

import operator
import random

import pytest
from matrix import scaled

from nttcheck.binary.toolchain import build_image
from nttcheck.emulation.emulator import emulator_for
from nttcheck.spec.contract import DTYPES, Buffer, Condition, Kernel
from nttcheck.spec.cores import CORES, Target
from nttforge.backend.allocate.state import Policy
from nttforge.backend.compile import compile_function
from nttforge.backend.order.schedule import Effort
from nttforge.backend.platform import Platform
from nttforge.backend.reorder import reordered
from nttforge.backend.routine import Routine
from nttforge.driver.artifact import artifact_of
from nttforge.driver.emit import render
from nttforge.driver.unit import Unit
from nttforge.ir.builder import Builder
from nttforge.ir.nodes import Function, Value

WORDS = 96
OPERATIONS = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "eor": operator.xor,
    "bic": lambda x, y: x & ~y,
}


def steps(rng, live, count, depth):
    """A program on `live` variables, as nested tuples."""
    program = []
    for _ in range(count):
        to, x, y = (rng.randrange(live) for _ in range(3))
        run = rng.sample(range(live), rng.randint(1, min(live, 5)))
        kind = rng.choices(["op", "const", "load", "store", "loop"], [12, 3, 1, 2, 0.5 * depth])[0]
        if kind == "loop":
            program.append((kind, rng.randint(2, 3), steps(rng, live, count // 2, depth - 1)))
        elif kind in ("load", "store"):
            program.append((kind, rng.randrange(40), run))
        else:
            number = rng.choice([1, 200, 512, 0x0F0F_0F0F, 0xFFFF_FFFD, 0x1234_5678])
            program.append(
                (kind, rng.choice(list(OPERATIONS)), to, x, y if kind == "op" else number)
            )
    return program


def interpret(program, variables, memory, base):
    for kind, *fields in program:
        if kind == "loop":
            for turn in range(fields[0]):
                interpret(fields[1], variables, memory, base + 2 * turn)
        elif kind in ("load", "store"):
            for at, variable in enumerate(fields[1], base + fields[0]):
                if kind == "load":
                    variables[variable] = memory[at]
                else:
                    memory[at] = variables[variable]
        else:
            name, to, x, y = fields
            other = variables[y] if kind == "op" else y
            variables[to] = OPERATIONS[name](variables[x], other) % 2**32


def describe(program, variables, code, pointer):
    for kind, *fields in program:
        if kind == "loop":
            with code.loop(fields[0], {pointer: 8}, variables) as turn:
                first = list(turn.state)
                describe(fields[1], turn.state, code, pointer)
                turn.state = [code.op("add", x, 0) if x in first else x for x in turn.state]
            variables[:] = turn.state
        elif kind in ("load", "store"):
            for at, variable in enumerate(fields[1], fields[0]):
                if kind == "load":
                    variables[variable] = code.load(pointer, 4 * at)
                else:
                    code.store(pointer, 4 * at, variables[variable])
        else:
            name, to, x, y = fields
            other = variables[y] if kind == "op" else code.const(y)
            variables[to] = code.op(name, variables[x], other)


@pytest.mark.parametrize(
    ("core", "options", "banned"),
    [
        ("cortex-m0", {}, ()),
        ("cortex-m0plus", {"execute_only": True}, ("r7", "r9")),
        ("cortex-m4", {}, ()),
        ("cortex-m4", {"fpu": True}, ("r7", "r9")),
    ],
)
def test_allocated_code_computes_what_was_described(tmp_path, core, options, banned):
    platform = Platform(Target(CORES[core], **options), Policy(frozenset(banned)), banned)
    any_word = Condition(DTYPES["uint32"], DTYPES["uint32"].range)
    buffer = Buffer("a", any_word.dtype, 4, WORDS, any_word, any_word)
    routines, cases = [], []
    for seed in range(scaled(6, 40)):
        rng = random.Random(seed)
        live = rng.choice([3, 7, 12, 20])
        everything = list(range(live))
        program = [("load", 0, everything), *steps(rng, live, 40, 2), ("store", 60, everything)]
        code, pointer = Builder(platform.machine), Value("a")
        describe(program, [None] * live, code, pointer)
        function = Function((pointer,), tuple(code.nodes))
        compiled = compile_function(function, platform.machine, platform.policy)
        compiled = reordered(compiled, platform, Effort(per_cycle=10, per_task=3))
        routines.append(Routine(Kernel(f"f{seed}", "opaque", (buffer,)), compiled, "a test"))
        cases.append((program, live, [rng.getrandbits(32) for _ in range(WORDS)]))
    source = tmp_path / "random.S"
    kernels = tuple(artifact_of(routine, platform) for routine in routines)
    source.write_text(render(Unit("random", platform, kernels, "pytest"))["random.S"])
    emulator = emulator_for(build_image([source], platform.target), platform.target)
    for routine, (program, live, memory) in zip(routines, cases, strict=True):
        got = emulator.run(routine.contract, {"a": memory})["a"]
        interpret(program, [0] * live, memory, 0)
        assert list(got) == memory, routine.contract.symbol
        assert not routine.compiled.registers & set(banned)

"""The emulator, the prover's front end and the cycle table, each against mspdebug."""

import re
import struct
from itertools import pairwise, product

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from matrix import scaled
from proving import with_bytes

from nttcheck.binary.tools import run_tool
from nttcheck.emulation.emulator import Fault, emulator_for
from nttcheck.isa.msp430.decode import MAC, MACS, MPY, MPYS, OP2, RESHI, RESLO, Undefined, decode
from nttcheck.isa.msp430.simulator import Simulator
from nttcheck.proof.run import execute
from nttcheck.spec.reader import parse_contract

WORDS, DATA, BUFFER = 32, range(4, 11), 0x2100
CONTRACT = parse_contract(f"""format = 1
target = "msp430"
[kernels.f]
computes = "opaque"
arguments = ["a"]
buffers.a = {{ dtype = "uint16", length = {WORDS}, align = 2 }}
requires.a = {{}}
ensures.a = {{}}
""")
MOV, ADD, ADDC, BIS = 4, 5, 6, 13
OPERATIONS = (4, 5, 6, 7, 8, 9, 11, 12, 13, 14, 15)
CONSTANTS = [(3, 0), (3, 1), (3, 2), (3, 3), (2, 2), (2, 3)]

edges = st.sampled_from([0, 1, 0x7F, 0x80, 0xFF, 0x100, 0x7FFF, 0x8000, 0xFF00, 0xFFFF])
words = edges | st.integers(0, 0xFFFF)
registers = st.sampled_from(DATA).map(lambda number: (number, 0))


def double(operation, source, destination, byte=0):
    """An operand is (register, mode), and then its extra word if it has one."""
    (r, mode, *first), (d, indexed, *second) = source, destination
    return [operation << 12 | r << 8 | indexed << 7 | byte << 6 | mode << 4 | d, *first, *second]


def single(operation, operand, byte=0):
    return [0x1000 | operation << 7 | byte << 6 | operand[1] << 4 | operand[0], *operand[2:]]


@st.composite
def instructions(draw):
    """r12 stays at the buffer, and r13 is set to it before each use."""
    byte = draw(st.integers(0, 1))
    cells = st.integers(0, 31).map(lambda offset: (12, 1, offset if byte else offset & -2))
    pointed = st.sampled_from([(13, 2), (13, 3)])
    sources = registers | cells | pointed | st.sampled_from(CONSTANTS)
    sources |= words.map(lambda word: (0, 3, word))
    code = double(MOV, (12, 0), (13, 0))
    kind = draw(st.integers(0, 9))
    if kind < 6:
        operation = draw(st.sampled_from(OPERATIONS))
        code += double(operation, draw(sources), draw(registers | cells), byte)
        return code + double(MOV, (13, 2), (10, 0), 1) * (kind == 0)  # shows how far it stepped
    if kind < 8:
        operation = draw(st.sampled_from([0, 2] if byte else [0, 1, 2, 3]))
        return code + single(operation, draw(registers | cells | pointed), byte)
    if kind == 8:  # push, and pop; or set or clear the carry
        pushed = single(4, draw(registers), byte) + double(MOV, (1, 2), draw(registers), byte)
        pushed += double(MOV, (1, 3), (15, 0))  # mspdebug's pop.b would leave sp odd
        return draw(st.sampled_from([pushed, [0xC312], [0xD312]]))
    code = [0x1202, 0xC232, 0x4303]  # push sr, dint, nop
    for address in (draw(st.sampled_from([MPY, MPYS])), *draw(accumulations)):
        code += double(MOV, draw(registers), (2, 1, address))
        code += double(MOV, draw(registers), (2, 1, OP2)) * (address < OP2)
    code += double(MOV, (2, 1, RESLO), draw(registers))
    code += double(MOV, (2, 1, RESHI), draw(registers))
    return [*code, 0x4132, *double(ADD, (4, 0), (5, 0))]  # pop sr, and set the flags anew


accumulations = st.lists(st.sampled_from([MAC, MACS, RESLO, RESHI]), max_size=3)


def program(body, values, known):
    """With `known`, data comes from immediates, and every condition is recorded after each step."""
    code = [word for number in DATA for word in single(4, (number, 0))]
    for index, value in enumerate(values[:16] if known else ()):
        code += double(MOV, (0, 3, value), (12, 1, 2 * index))
    for index, number in enumerate(DATA):
        code += double(MOV, (12, 1, 2 * index), (number, 0))
    code += double(ADD, (4, 0), (5, 0))
    for index, step in enumerate(body):
        code += step
        for condition in range(8) if known else ():
            code += [0x2003 | condition << 10]
            code += double(BIS, (0, 3, 1 << condition), (12, 1, 48 + 2 * index))
    code += double(ADDC, (3, 0), (4, 0))
    for index, number in reversed(list(enumerate(DATA))):
        code += double(MOV, (number, 0), (12, 1, 32 + 2 * index)) + double(MOV, (1, 3), (number, 0))
    return struct.pack(f"<{len(code) + 1}H", *code, 0x4130)


@pytest.fixture(scope="module")
def blank(assemble):
    return assemble(".space 1024")


@pytest.fixture(scope="module")
def chip(blank, target, tmp_path_factory):
    return Simulator(blank, target, tmp_path_factory.mktemp("chip"))


@settings(max_examples=scaled(120, 600), derandomize=True, deadline=None, phases=[Phase.generate])
@given(
    body=st.lists(instructions(), min_size=3, max_size=8),
    values=st.lists(words, min_size=16, max_size=16),
    known=st.booleans(),
)
def test_three_readings_of_random_code_agree(blank, chip, target, body, values, known):
    code, entry, kernel = (
        program(body, values, known),
        blank.symbol("f").address,
        CONTRACT.kernels["f"],
    )
    values, image = values + [0] * (WORDS - 16), with_bytes(blank, entry, code)
    contents = {entry: code, BUFFER: struct.pack(f"<{WORDS}H", *values)}
    finished = chip.call(entry, [BUFFER], 0x2000, contents)
    reference = list(struct.unpack_from(f"<{WORDS}H", finished.memory, BUFFER))
    assert not finished.clobbered
    assert emulator_for(image, target).run(kernel, {"a": values})["a"].tolist() == reference

    run = execute(image, CONTRACT, kernel)

    def leaf(node):
        source = run.graph.sources[node.index]
        assert source.buffer, "a result depends on junk"
        return values[source.offset // 2]

    assert run.graph.evaluate(run.results, leaf) == reference


def test_cycles_are_the_simulators_but_for_generated_constants(tmp_path):
    """mspdebug prices a generated constant by its encoding; on a chip it is like a register."""
    sources = [(4, 0), (4, 1, 2), (4, 2), (4, 3), (0, 3, 0x2100), (2, 1, 0x2100), (0, 1, 0x100)]
    cases = [double(ADD, *pair) for pair in product(sources, [(5, 0), (5, 1, 2), (2, 1, 0x2100)])]
    cases += [double(MOV, source, (0, 0)) for source in sources]
    cases += [single(operation, source) for operation, source in product((4, 5), sources)]
    cases += [single(2, source) for source in sources if source[:2] != (0, 3)]
    cases += [[0x2001], [0x2401], [0x3C01]]
    commands, ours = ["simio add tracer t"], []
    for case in cases:
        code = struct.pack(f"<{len(case)}H", *case)
        instruction = decode(code, 0x4000)
        assert instruction.size == len(code)
        ours.append(instruction.cycles)
        commands += [f"mw 0x4000 {code.hex(' ')}", "set 0 0x4000", "set 1 0x2000", "set 2 0"]
        commands += ["set 4 0x2100", "set 5 0x2100", "step", "simio info t"]
    output = run_tool(["mspdebug", "-n", "-q", "sim", *commands], tmp_path).stdout
    totals = [0, *map(int, re.findall(r"\bMCLK: +(\d+)", output))]
    theirs = [after - before for before, after in pairwise(totals)]
    assert theirs == ours
    for constant in CONSTANTS:
        assert decode(struct.pack("<H", *double(ADD, constant, (5, 0))), 0).cycles == 1


MSP430X = [0x0000, 0x1445, 0x1840]
UNMODELLED = [0x1300, 0xA405, 0x5400, 0x4005]  # reti, dadd, add to pc, mov from pc
ERRATA = [0x1222, 0x1201]  # push #4, push sp
MALFORMED = [0x10C4, 0x1123, 0x4034]  # swpb.b, rra #2, and an immediate that is cut off


@pytest.mark.parametrize("word", MSP430X + UNMODELLED + ERRATA + MALFORMED, ids=hex)
def test_doubtful_encodings_are_undefined(word):
    with pytest.raises(Undefined):
        decode(struct.pack("<H", word), 0x4000)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("mov &0x2001, r12; ret", "misaligned"),
        ("mov r12, &f; ret", "outside RAM"),
        ("nop; .word 0x1445", "unknown instruction 0x1445"),
        ("br #0x3000", "left the code"),
        ("1: jmp 1b", "did not return"),
    ],
)
def test_the_emulator_reports_faults(assemble, target, body, message):
    with pytest.raises(Fault, match=message):
        emulator_for(assemble(body), target).call("f", max_instructions=1000)

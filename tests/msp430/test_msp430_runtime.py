"""C for the MSP430: every helper that clang calls, and a measured call."""

import operator
import random

import pytest
from matrix import scaled

from nttcheck.binary.toolchain import build_image
from nttcheck.cycles.timing import measure_call
from nttcheck.emulation.emulator import emulator_for
from nttcheck.isa.msp430.simulator import Simulator
from nttcheck.spec.cores import CORES, Target


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


OPERATORS = {
    "mul": ("*", operator.mul),
    "shl": ("<<", operator.lshift),
    "shr": (">>", operator.rshift),
    "div": ("/", quotient),
    "rem": ("%", lambda a, b: a - b * quotient(a, b)),
}
CASES = [
    (name, f"{sign}int{bits}_t", bits)
    for name in OPERATORS
    for bits in (16, 32, 64)
    for sign in ("", "u")
    if (sign or name not in ("mul", "shl")) and (bits < 64 or name not in ("div", "rem"))
]


@pytest.fixture(scope="module")
def image(tmp_path_factory, target):
    lines = ["#include <stddef.h>", "#include <stdint.h>"]
    for name, kind, _ in CASES:
        lines.append(f"void {name}_{kind}({kind} *x) {{ x[0] = x[0] {OPERATORS[name][0]} x[1]; }}")
    for name in ("memcpy", "memmove", "memset", "memcmp"):
        second = "int" if name == "memset" else "void *"
        call = f"return (int)__builtin_{name}(a, b, n);"
        lines.append(f"int call_{name}(void *a, {second} b, size_t n) {{ {call} }}")
    source = tmp_path_factory.mktemp("runtime") / "calls.c"
    source.write_text("\n".join(lines))
    return build_image([source], target, flags=["-Wall", "-Wextra", "-Werror"])


@pytest.mark.parametrize(("name", "kind", "bits"), CASES)
def test_arithmetic(image, target, name, kind, bits):
    emulator, draw, size = emulator_for(image, target), random.Random(bits), bits // 8
    address, offset = emulator.allocate(bytes(16)), 0 if kind[0] == "u" else 1 << bits - 1

    def number():
        word = draw.choice([1, -1, 1 << bits - 1, draw.getrandbits(draw.randint(1, bits))])
        return (word * draw.choice([1, -1]) + offset) % 2**bits - offset

    for _ in range(scaled(60, 400)):
        a, b = number(), draw.randrange(bits) if name.startswith("sh") else number() or 3
        emulator.write(address, b"".join((x % 2**bits).to_bytes(size, "little") for x in (a, b)))
        assert not emulator.call(f"{name}_{kind}", [address]).clobbered
        found = int.from_bytes(emulator.read(address, size), "little")
        assert found == OPERATORS[name][1](a, b) % 2**bits, (a, b)


@pytest.mark.parametrize("size", [0, 1, 7])
def test_memory(image, target, size):
    emulator, text = emulator_for(image, target), bytes(range(120, 140))
    for name, to, source in [("memcpy", 1, 10), ("memmove", 1, 3), ("memmove", 3, 1)]:
        at = emulator.allocate(text)
        assert emulator.call(f"call_{name}", [at + to, at + source, size]).result == at + to
        assert emulator.read(at, 20) == text[:to] + text[source:][:size] + text[to + size :]
    at = emulator.allocate(text)
    emulator.call("call_memset", [at, 0x1FF, size])
    assert emulator.read(at, 20) == b"\xff" * size + text[size:]
    other = emulator.allocate(b"\xff" * 6 + b"\0")
    assert emulator.call("call_memcmp", [at, other, size]).result == (255 if size == 7 else 0)


def test_products_survive_interrupts_and_are_measured(image, target, tmp_path):
    a, b = 0xFEDC_BA98_7654_3211, 0x8F1E_2D3C_4B5A_6979
    operands = a.to_bytes(8, "little") + b.to_bytes(8, "little")
    entry = image.symbol("mul_uint64_t").address
    finished = Simulator(image, target, tmp_path).call(entry, [0x2100], 0x2000, {0x2100: operands})
    assert finished.interrupts
    assert finished.memory[0x2100:0x2108] == (a * b % 2**64).to_bytes(8, "little")

    emulator = emulator_for(image, target)
    timing = measure_call(emulator, "mul_uint64_t", [emulator.allocate(operands)])
    products, carries = 10 * (3 + 1 + 1 + 4 + 4 + 3 + 2), 6 * 3 + 2
    assert timing.by_function(image)["__mspabi_mpyll"] == products + carries + 4 * 7 + 3
    caller = -sum(instruction.stack_change for instruction in timing.code[timing.trace[0]])
    assert timing.stack_bytes == caller + 2 * (4 + 1)  # four registers, and sr


def test_variables_lie_in_ram_even_without_initialised_data(tmp_path):
    source = tmp_path / "count.c"
    source.write_text("int total;\nint count(void) { return ++total; }\n")
    target = Target(CORES["msp430"])
    assert build_image([source], target).symbol("total").address == target.core.memory.ram

"""Armv7-A with NEON: Thumb-2, and a bank of sixteen 128-bit registers."""

import re
from dataclasses import fields, replace

from nttcheck.spec.cores import Target
from nttforge.ir.machine import (
    VECTOR,
    Assembly,
    Bank,
    Form,
    Instruction,
    Line,
    Memory,
    Reg,
)
from nttforge.ir.nodes import Const
from nttforge.targets.arm.thumb import LITTLE_ENDIAN, UNIFIED_THUMB
from nttforge.targets.arm.thumb2 import Thumb2, thumb2

R = Reg.WORK
_CALLEE_SAVED = range(4, 8)
_WORK = tuple(f"q{number}" for number in (*range(4), *range(8, 16), *_CALLEE_SAVED))
_REACH = range(-1020, 1013, 4)
_HALF = re.compile(r"q(\d+)\.(lo|hi)")  # how a form names a d register


def _form(
    text: str, *operands: Reg | range, ties: tuple[int, ...] = (), cycles: int = 1, latency: int = 3
) -> Form:
    kind = {"vld": "load", "vst": "store"}.get(text[:3], "")
    return Form(text, operands, ties, cycles, 4 * len(text.split("\n")), kind, latency=latency)


def _whole(operation: str, register: str, base: str, offset: str, *operands: Reg | range) -> Form:
    """Two halves with an offset each, which costs no more than one vld1 and moves no pointer."""
    low, high = (
        f"{operation} {register}.{half}, [{base}, #{offset}{beyond}]"
        for half, beyond in (("lo", ""), ("hi", " + 8"))
    )
    return _form(f"{low}\n{high}", *operands, cycles=2)


def _arithmetic(bits: int) -> dict[str, Form]:
    """An accumulating operation takes its accumulator first."""
    two, three, shifts = "{0}, {1}, {2}", "{0}, {2}, {3}", range(1, bits + 1)
    passes = bits // 8  # through the multiplier
    forms = {
        "add": _form(f"vadd.i{bits} {two}", R, R),
        "sub": _form(f"vsub.i{bits} {two}", R, R),
        "half_sub": _form(f"vhsub.s{bits} {two}", R, R, latency=4),
        "and": _form(f"vand {two}", R, R),
        "asr": _form(f"vshr.s{bits} {{0}}, {{1}}, #{{2}}", R, shifts),
        "lsr": _form(f"vshr.u{bits} {{0}}, {{1}}, #{{2}}", R, shifts),
        "asr_rounded": _form(f"vrshr.s{bits} {{0}}, {{1}}, #{{2}}", R, shifts, latency=4),
        "mls": _form(
            f"vmls.i{bits} {three}", R, R, R, ties=(0,), cycles=passes, latency=5 + passes
        ),
    }
    for name, mnemonic in (
        ("mul", "vmul.i"),
        ("high", "vqdmulh.s"),
        ("high_rounded", "vqrdmulh.s"),
    ):
        forms[name] = _form(f"{mnemonic}{bits} {two}", R, R, cycles=passes, latency=4 + passes)
    return {f"vector{bits}_{name}": form for name, form in forms.items()}


def _accesses() -> tuple[dict[str, Form], dict[str, Memory]]:
    """A "vector" is word-aligned; "lanes" need only their own alignment; "each" fills all lanes."""
    forms = {
        "load_vector": _whole("vldr", "{0}", "{1}", "{2}", R, _REACH),
        "store_vector": _whole("vstr", "{2}", "{0}", "{1}", R, _REACH, R),
    }
    memory = dict.fromkeys(forms, Memory(16, _REACH))
    here = range(1)
    for bits in (16, 32):
        for kind, size, lane in ((f"{bits}_lanes", 16, ""), (f"{bits}_each", bits // 8, "[]")):
            name, load = f"load_{kind}", f"vld1.{bits} {{{{@.lo{lane}, @.hi{lane}}}}}"
            forms[name] = _form(load.replace("@", "{0}") + ", [{1}]", R, here, cycles=2)
            stepping = load.replace("@", "{1}") + ", [{0}]!"
            forms[f"{name}_step"] = _form(stepping, R, ties=(0,), cycles=2)
            memory[name] = Memory(size, here, f"{name}_step")
        name, store = f"store_{bits}_lanes", f"vst1.{bits} {{{{{{2}}.lo, {{2}}.hi}}}}, [{{0}}]"
        forms[name] = _form(store, R, here, R, cycles=2)
        forms[f"{name}_step"] = _form(f"{store}!", R, R, ties=(0,), cycles=2)
        memory[name] = Memory(16, here, f"{name}_step")
    return forms, memory


# Two registers swap their odd and even pieces of this many bytes: one step of a transposition.
_EXCHANGES = {
    "exchange_2": _form("vtrn.16 {0}, {1}", R, R, ties=(0, 1), cycles=2),
    "exchange_4": _form("vtrn.32 {0}, {1}", R, R, ties=(0, 1), cycles=2),
    "exchange_8": _form("vswp {0}.hi, {1}.lo", R, R, ties=(0, 1), latency=2),
}


class Neon(Thumb2):
    def materialise(self, register: str, constant: Const) -> list[Instruction]:
        """A vector constant is a word that is repeated. It is built a byte at a time."""
        if constant.bank != VECTOR:
            return super().materialise(register, constant)
        word = int(constant.value)
        bits = 16 if word >> 16 == word & 0xFFFF else 32

        def parts(number: int) -> list[int]:
            return [part for at in range(0, bits, 8) if (part := number & 0xFF << at)] or [0]

        plain, inverted = parts(word), parts(~word)
        first, later, chosen = ("vmov", "vorr", plain)
        if len(inverted) < len(plain):
            first, later, chosen = ("vmvn", "vbic", inverted)
        return [
            Instruction(
                _form(f"{later if index else first}.i{bits} {{0}}, #{part:#x}"),
                (register,),
                constant.name,
            )
            for index, part in enumerate(chosen)
        ]

    def frame(
        self, used: set[str], usable: set[str], stack_bytes: int
    ) -> tuple[list[Line], list[Line]]:
        push, pop = super().frame(used, usable, 0)
        grow, shrink = super().frame(set(), usable, stack_bytes)
        if saved := [number for number in _CALLEE_SAVED if f"q{number}" in used]:
            names = f"{{{{d{2 * saved[0]}-d{2 * saved[-1] + 1}}}}}"
            push.append(Instruction(_form(f"vpush {names}", cycles=2 * len(saved)), ()))
            pop.insert(0, Instruction(_form(f"vpop {names}", cycles=2 * len(saved)), ()))
        return [*push, *grow], [*shrink[:-1], *pop]

    def lay_out(self, lines: list[Line], label_prefix: str, compact: bool) -> list[Assembly]:
        def half(match: re.Match[str]) -> str:
            return f"d{2 * int(match[1]) + (match[2] == 'hi')}"

        laid = super().lay_out(lines, label_prefix, compact=True)  # alignment costs nothing here
        return [line._replace(text=_HALF.sub(half, line.text)) for line in laid]


def neon(target: Target) -> Neon:
    core = thumb2(target)
    accesses, memory = _accesses()
    forms = _arithmetic(16) | _arithmetic(32) | _EXCHANGES | accesses
    vectors = Bank(
        work=_WORK,
        move=_form("vmov {0}, {1}", R),
        spill=_whole("vstr", "{1}", "sp", "{0}", _REACH, R),
        reload=_whole("vldr", "{0}", "sp", "{1}", _REACH),
        slot_bytes=16,
        stack_reach=_REACH[-1],
    )
    return replace(
        Neon(**{field.name: getattr(core, field.name) for field in fields(core)}),
        needs="32-bit Arm with Thumb-2 and NEON",
        guard=f"defined(__arm__) && defined(__ARM_NEON) && {LITTLE_ENDIAN}",
        banks={**core.banks, VECTOR: vectors},
        forms={**core.forms, **{key: (form,) for key, form in forms.items()}},
        memory={**core.memory, **memory},
        orderings=("latency",),
        preamble=UNIFIED_THUMB,
        landing_pad=(),
        stack_note_if="",
    )

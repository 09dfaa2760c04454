"""Armv7-M and Armv8-M Mainline: fourteen registers that all compute."""

from collections.abc import Iterator
from itertools import count

from nttcheck.spec.cores import Target
from nttforge.ir.machine import (
    Assembly,
    Bank,
    Form,
    Instruction,
    Line,
    Machine,
    Memory,
    Repeat,
)
from nttforge.ir.nodes import CORE, Const, Remark
from nttforge.ir.timing import Timing
from nttforge.targets.arm.thumb import BTI_ATTRIBUTES, LANDING_PAD, LITTLE_ENDIAN, UNIFIED_THUMB
from nttforge.targets.arm.thumb2_forms import (
    ACCESSES,
    IMMEDIATE,
    REACH,
    STORES,
    all_low,
    base_forms,
    dsp_forms,
    long_multiply_forms,
    memory_form,
    wide,
)
from nttforge.targets.call_frames import thumb_call_frames

_WORK = ("r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "r12", "lr", "r8", "r9", "r10", "r11")
_CALLEE_SAVED = tuple(f"r{number}" for number in range(4, 12))
_FPU = tuple(f"s{number}" for number in range(16))  # the caller does not expect these back
_SET = wide("mov.w {0}, #{1}", short=all_low("movs {0}, #{1}", range(256)))
_SET_COMPLEMENT = wide("mvn {0}, #{1}")
_SET_LOW, _SET_HIGH = wide("movw {0}, #{1}"), wide("movt {0}, #{1}")
# One form, since each part counts on its distance from the addition. The nop restores alignment.
_SET_RELATIVE = Form(
    "movw {0}, #:lower16:({1} - (. + 12))\nmovt {0}, #:upper16:({1} - (. + 8))\nadd {0}, pc\nnop",
    cycles=4,
    size=12,
)
_SHORT_BRANCH_REACH = 240


def _plain(text: str, cycles: int = 1, size: int = 4) -> Instruction:
    return Instruction(Form("{0}", cycles=cycles, size=size), (text,))


class Thumb2(Machine):
    def materialise(self, register: str, constant: Const) -> list[Instruction]:
        value = constant.value
        steps: list[tuple[Form, int | str]]
        if isinstance(value, str) and self.target.position_independent:
            steps = [(_SET_RELATIVE, value)]
        elif isinstance(value, str):
            steps = [(_SET_LOW, f":lower16:{value}"), (_SET_HIGH, f":upper16:{value}")]
        elif value in IMMEDIATE:
            steps = [(_SET, value)]
        elif value ^ 0xFFFF_FFFF in IMMEDIATE:
            steps = [(_SET_COMPLEMENT, value ^ 0xFFFF_FFFF)]
        elif value >> 16:
            steps = [(_SET_LOW, f"{value & 0xFFFF:#06x}"), (_SET_HIGH, f"{value >> 16:#06x}")]
        else:
            steps = [(_SET_LOW, value)]
        return [Instruction(form, (register, part), constant.name) for form, part in steps]

    def frame(
        self, used: set[str], usable: set[str], stack_bytes: int
    ) -> tuple[list[Line], list[Line]]:
        saved = [register for register in _CALLEE_SAVED if register in used]
        prologue: list[Line] = []
        epilogue: list[Line] = [_plain("bx lr", 3, size=2)]
        if saved or "lr" in used:
            names = "".join(f"{register}, " for register in saved)
            prologue = [_plain(f"push.w {{{names}lr}}", 2 + len(saved))]
            epilogue = [_plain(f"pop.w {{{names}pc}}", 4 + len(saved))]
        for done in range(0, stack_bytes, 4092):
            step = min(-(-(stack_bytes - done) // 4) * 4, 4092)
            prologue.append(_plain(f"subw sp, sp, #{step}"))
            epilogue.insert(0, _plain(f"addw sp, sp, #{step}"))
        return prologue, epilogue

    def with_call_frames(self, lines: list[Assembly]) -> list[Assembly]:
        return thumb_call_frames(lines)

    def lay_out(self, lines: list[Line], label_prefix: str, compact: bool) -> list[Assembly]:
        compact = compact or self.target.wait_states > 0  # a word less to fetch outweighs a stall
        return _lay_out(lines, (f"{label_prefix}{number}" for number in count(1)), compact)


def _lay_out(lines: list[Line], labels: Iterator[str], compact: bool) -> list[Assembly]:
    """Unless `compact`, 16-bit encodings come in pairs, so that 32-bit ones stay word-aligned."""
    output: list[Assembly] = []
    unpaired: tuple[int, Instruction] | None = None

    def realign() -> None:
        nonlocal unpaired
        if unpaired and not compact:
            index, instruction = unpaired
            output[index] = Assembly(instruction.text, instruction.comment, instruction.form.size)
        unpaired = None

    for line in lines:
        if isinstance(line, Remark):
            output.append(Assembly.of(line))
        elif isinstance(line, Repeat):
            realign()
            top, body = next(labels), _lay_out(line.body, labels, compact)
            size = sum(part.size for part in body)
            output += [Assembly(f"{top}:", f"{line.turns} turns"), *body]
            if size <= _SHORT_BRANCH_REACH and (compact or size % 4):
                output.append(Assembly(f"bne.n {top}", size=2))
                continue
            if size % 4 and not compact:
                _widen_compare(output)
            output.append(Assembly(f"bne.w {top}", size=4))
        elif short := line.form.short and line.form.short(line.arguments):
            unpaired = None if unpaired else (len(output), line)
            output.append(Assembly(short, line.comment, 2))
        else:
            realign()
            first, *rest = line.text.split("\n")
            output += [Assembly(first, line.comment, line.form.size), *map(Assembly, rest)]
    realign()
    return output


def _widen_compare(output: list[Assembly]) -> None:
    last = output[-1]
    output[-1] = Assembly(last.text.replace("cmp ", "cmp.w "), last.note, 4)


def thumb2(target: Target) -> Machine:
    core = target.core
    dsp, long_multiply = "dsp" in core.features, core.constant_time_long_multiply
    forms = base_forms(core.pipeline.cycles("multiply-add"))
    if long_multiply:
        forms |= long_multiply_forms()
    if dsp:
        forms |= dsp_forms()
    timing = Timing(core.pipeline.branch_cycles, target.wait_states)
    if core.pipeline.overlaps_accesses:
        timing = timing.with_overlapping_loads()
    bank = Bank(
        work=_WORK,
        move=wide("mov.w {0}, {1}", short=lambda arguments: "mov {}, {}".format(*arguments)),
        spill=memory_form("str{w} {1}, [sp, #{0}]", 4, "store"),
        reload=memory_form("ldr{w} {0}, [sp, #{1}]", 4, "load"),
        park=_FPU if target.fpu else (),
        to_park=wide("vmov {0}, {1}"),
        from_park=wide("vmov {0}, {1}"),
        stack_reach=4092,
    )
    memory = {f"load_{kind}": Memory(size, REACH) for kind, (_, size) in ACCESSES.items()}
    memory |= {f"store_{kind}": Memory(size, REACH) for kind, (_, size) in STORES.items()}
    guard = ["defined(__thumb2__)", LITTLE_ENDIAN]
    guard += ["defined(__ARM_FEATURE_DSP)"] if dsp else []
    guard += ["defined(__ARM_FP)"] if target.fpu else []
    needs = "Thumb-2 with the DSP extension" if dsp else "Thumb-2"
    if long_multiply and not dsp:
        # Armv7-M without DSP is the Cortex-M3, whose long multiplications leak their operands.
        guard.append("(__ARM_ARCH >= 8 || defined(__ARM_FEATURE_DSP))")
        needs += " with constant-time long multiplication"
    return Thumb2(
        target=target,
        needs=needs,
        guard=" && ".join(guard),
        banks={CORE: bank},
        forms=forms,
        memory=memory,
        arguments=_WORK[:4],
        timing=timing,
        orderings=("loads",) if timing.overlaps_loads else (),
        reassigns_spills=target.fpu,
        preamble=(*UNIFIED_THUMB, *BTI_ATTRIBUTES),
        function_directives=(".thumb_func",),
        landing_pad=LANDING_PAD,
    )

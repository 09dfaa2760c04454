"""Armv6-M: eight low registers that compute, six high ones that mostly just hold."""

from collections.abc import Iterable

from nttcheck.spec.cores import Core, Target
from nttforge.ir.machine import (
    Assembly,
    Bank,
    Form,
    Instruction,
    Line,
    Machine,
    Memory,
    Reg,
)
from nttforge.ir.nodes import CORE, Const
from nttforge.ir.timing import Timing
from nttforge.targets.arm.thumb import BTI_ATTRIBUTES, LANDING_PAD, LITTLE_ENDIAN, UNIFIED_THUMB
from nttforge.targets.arm.thumb1_layout import (
    LITERAL,
    LOAD_NEXT,
    RELATIVE_LITERAL,
    STORE_NEXT,
    lay_out_thumb1,
)
from nttforge.targets.call_frames import thumb_call_frames

LOW = ("r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7")
HIGH = ("r12", "lr", "r8", "r9", "r10", "r11")
_CALLEE_SAVED_HIGH = HIGH[2:]
_LARGEST_SP_STEP = 508
_NEGATE = "rsbs {0}, {0}, #0"
_ADDRESS_BYTES = ("upper8_15", "upper0_7", "lower8_15", "lower0_7")
L, A = Reg.WORK, Reg.ANY
_MOVE = Form("mov {0}, {1}")
_MEMORY = {
    "32": ("", 4, range(0, 125, 4)),
    "16": ("h", 2, range(0, 63, 2)),
    "8": ("b", 1, range(32)),
}


def _forms(target: Target) -> dict[str, tuple[Form, ...]]:
    def either_way(mnemonic: str, cycles: int = 1) -> tuple[Form, ...]:
        return (
            Form(f"{mnemonic} {{0}}, {{2}}", (L, L), (0,), cycles),
            Form(f"{mnemonic} {{0}}, {{1}}", (L, L), (1,), cycles),
        )

    def arithmetic(mnemonic: str) -> tuple[Form, ...]:
        return (
            Form(f"{mnemonic} {{0}}, {{1}}, {{2}}", (L, L)),
            Form(f"{mnemonic} {{0}}, {{1}}, #{{2}}", (L, range(8))),
            Form(f"{mnemonic} {{0}}, #{{2}}", (L, range(256)), (0,)),
        )

    forms = {
        "add": (
            *arithmetic("adds"),
            Form("add {0}, {2}", (L, A), (0,)),
            Form("add {0}, {1}", (A, L), (1,)),
        ),
        "sub": arithmetic("subs"),
        "mul": (
            Form("muls {0}, {2}, {0}", (L, L), (0,), target.multiplier_cycles),
            Form("muls {0}, {1}, {0}", (L, L), (1,), target.multiplier_cycles),
        ),
        "and": either_way("ands"),
        "orr": either_way("orrs"),
        "eor": either_way("eors"),
        "bic": (Form("bics {0}, {2}", (L, L), (0,)),),
        "ror": (Form("rors {0}, {2}", (L, L), (0,)),),
        "mvn": (Form("mvns {0}, {1}", (L,)),),
        "neg": (Form("rsbs {0}, {1}, #0", (L,)),),
        "compare": (Form("cmp {0}, {1}", (A, A)),),
        "count_down": (Form("subs {0}, #1", (L,), (0,)),),
        "stack_address": (Form("add {0}, {1}, #{2}", (L, range(0, 1021, 4))),),
        "load_32_next": (LOAD_NEXT,),
        "store_32_next": (STORE_NEXT,),
    }
    for shift in ("lsl", "lsr", "asr"):
        forms[shift] = (
            Form(f"{shift}s {{0}}, {{1}}, #{{2}}", (L, range(1, 32))),
            Form(f"{shift}s {{0}}, {{2}}", (L, L), (0,)),
        )
    for name in ("sxth", "uxth", "sxtb", "uxtb", "rev", "rev16"):
        forms[name] = (Form(f"{name} {{0}}, {{1}}", (L,)),)
    accesses = {**_MEMORY, "32_stack": ("", 4, range(0, 1021, 4))}
    for bits, (suffix, size, reach) in accesses.items():
        load = Form(f"ldr{suffix} {{0}}, [{{1}}, #{{2}}]", (L, reach), cycles=2, kind="load")
        store = Form(f"str{suffix} {{2}}, [{{0}}, #{{1}}]", (L, reach, L), cycles=2, kind="store")
        forms[_load_name(bits, size)], forms[f"store_{bits}"] = (load,), (store,)
    for bits, (suffix, size, _) in _MEMORY.items():
        load = Form(f"ldr{suffix} {{0}}, [{{1}}, {{2}}]", (L, L), cycles=2, kind="load")
        store = Form(f"str{suffix} {{2}}, [{{0}}, {{1}}]", (L, L, L), cycles=2, kind="store")
        forms[f"{_load_name(bits, size)}_indexed"] = (load,)
        forms[f"store_{bits}_indexed"] = (store,)
    return forms


def _load_name(bits: str, size: int) -> str:
    return f"load_{bits}" if size == 4 else f"load_u{bits}"


def _plain(text: str, cycles: int = 1, note: str = "") -> Instruction:
    return Instruction(Form("{0}", cycles=cycles), (text,), note)


def _stack(mnemonic: str, registers: Iterable[str]) -> list[Line]:
    names = list(registers)
    return [_plain(f"{mnemonic} {{{', '.join(names)}}}", 1 + len(names))] if names else []


class Thumb1(Machine):
    def materialise(self, register: str, constant: Const) -> list[Instruction]:
        value = constant.value
        if isinstance(value, str):
            return [
                Instruction(_address_form(value, self.target), (register, value), constant.name)
            ]
        steps = _synthesise(value)
        if len(steps) <= 2 or self.target.execute_only:
            return [Instruction(Form(step), (register,), constant.name) for step in steps]
        literal = f"{value:#x}" if value >> 16 else value
        return [Instruction(LITERAL, (register, literal), constant.name)]

    def frame(
        self, used: set[str], usable: set[str], stack_bytes: int
    ) -> tuple[list[Line], list[Line]]:
        high = [register for register in _CALLEE_SAVED_HIGH if register in used]
        low = [register for register in LOW[4:] if register in used]
        if high and not low:
            low = [register for register in LOW[4:] if register in usable][:1]
        # High registers go to the stack through low ones that are already saved.
        batches = [high[i : i + len(low)] for i in range(0, len(high), len(low) or 1)]
        link = ["lr"] if low or "lr" in used else []
        prologue = _stack("push", low + link)
        epilogue = _stack("pop", [*low, "pc"] if link else []) or [_plain("bx lr", 3)]
        for batch in batches:
            pairs = list(zip(low, batch, strict=False))
            prologue += [Instruction(_MOVE, pair) for pair in pairs]
            prologue += _stack("push", low[: len(batch)])
            restore = [Instruction(_MOVE, pair[::-1]) for pair in pairs]
            epilogue[:0] = [*_stack("pop", low[: len(batch)]), *restore]
        for done in range(0, stack_bytes, _LARGEST_SP_STEP):
            step = min(-(-(stack_bytes - done) // 4) * 4, _LARGEST_SP_STEP)
            prologue.append(_plain(f"sub sp, #{step}"))
            epilogue.insert(0, _plain(f"add sp, #{step}"))
        return prologue, epilogue

    def with_call_frames(self, lines: list[Assembly]) -> list[Assembly]:
        return thumb_call_frames(lines)

    def lay_out(self, lines: list[Line], label_prefix: str, compact: bool) -> list[Assembly]:
        return lay_out_thumb1(lines, label_prefix)


def _address_form(address: str, target: Target) -> Form:
    """Takes (register, address), where the address is `symbol` or `(symbol + offset)`."""
    if not target.execute_only:
        return RELATIVE_LITERAL if target.position_independent else LITERAL
    # These relocations have no room for an offset, so its bytes are added one by one too.
    symbol, _, offset = address.strip("()").partition(" + ")
    steps: list[str] = []
    for part, extra in zip(_ADDRESS_BYTES, int(offset or 0).to_bytes(4, "big"), strict=True):
        steps += ["lsls {0}, {0}, #8"] if steps else []
        steps.append(f"{'adds' if steps else 'movs'} {{0}}, #:{part}:{symbol}")
        steps += [f"adds {{0}}, #{extra}"] if extra else []
        if target.position_independent:  # subs takes no relocation
            steps += [_NEGATE, f"adds {{0}}, #:{part}:1f", _NEGATE]
    if target.position_independent:  # the program counter reads four bytes ahead
        steps += ["add {0}, pc", "nop", "1:"]
    count = sum(not step.endswith(":") for step in steps)
    return Form("\n".join(steps), cycles=count, size=2 * count)


def _synthesise(value: int) -> list[str]:
    """Build a word from 8-bit immediates, shifts and complements, without reading memory."""

    def build(number: int) -> list[str]:
        if number < 256:
            return [f"movs {{0}}, #{number}"]
        zeros = (number & -number).bit_length() - 1
        if number & 0xFF and number >> zeros > 255:
            return [*build(number & ~0xFF), f"adds {{0}}, #{number & 0xFF}"]
        return [*build(number >> zeros), f"lsls {{0}}, {{0}}, #{zeros}"]

    complement = [*build(value ^ 0xFFFF_FFFF), "mvns {0}, {0}"]
    return min(build(value), complement, key=len)


def _architecture(core: Core) -> tuple[str, str]:
    """Its name, and a preprocessor condition for the cores that have all of its instructions."""
    if "baseline" in core.features:
        return "Armv8-M Baseline", "(__ARM_ARCH >= 8 || defined(__thumb2__))"
    return "Armv6-M", "__ARM_ARCH >= 6"


def _require_byte_relocations(architecture: str) -> tuple[str, ...]:
    return (
        "#if defined(__clang__) && __clang_major__ < 17",
        ".ifndef .gasversion.",
        f'.error "execute-only code for {architecture} needs GNU as, or clang 17 or later"',
        ".endif",
        "#endif",
    )


def thumb1(target: Target) -> Machine:
    bank = Bank(
        work=LOW,
        park=HIGH,
        move=_MOVE,
        spill=Form("str {1}, [sp, #{0}]", cycles=2, kind="store"),
        reload=Form("ldr {0}, [sp, #{1}]", cycles=2, kind="load"),
    )
    memory = {}
    for bits, (_, size, reach) in _MEMORY.items():
        for access in (_load_name(bits, size), f"store_{bits}"):
            memory[access] = Memory(size, reach, f"{access}_next" if size == 4 else None)
    needs, condition = _architecture(target.core)
    return Thumb1(
        target=target,
        needs=needs,
        guard=f"defined(__thumb__) && {condition} && {LITTLE_ENDIAN}",
        banks={CORE: bank},
        forms=_forms(target),
        memory=memory,
        arguments=LOW[:4],
        timing=Timing(target.core.pipeline.branch_cycles, target.wait_states),
        merges_transfers=True,
        reassigns_spills=True,
        preamble=(
            *UNIFIED_THUMB,
            *BTI_ATTRIBUTES,
            *(_require_byte_relocations(needs) if target.execute_only else ()),
        ),
        function_directives=(".thumb_func",),
        landing_pad=LANDING_PAD,
    )

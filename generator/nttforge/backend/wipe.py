"""After allocation, makes a Thumb function clear what it would leave behind.

That is its stack frame, and the flags and registers that it need not restore: the next interrupt or
call would push those onto the stack.
"""

from collections.abc import Sequence
from dataclasses import replace

from nttforge.backend.allocate.state import Policy
from nttforge.backend.compile import Compiled
from nttforge.ir.cost import estimate
from nttforge.ir.machine import Form, Instruction, Line, Machine
from nttforge.ir.nodes import CORE, Remark

# 16-bit encodings that every Cortex-M has.
_ZERO = Form("movs {0}, #0")
_ZERO_AND_SET_FLAGS = Form("subs {0}, {1}, {1}")
_COPY = Form("mov {0}, {1}")


def wiped(compiled: Compiled, machine: Machine, policy: Policy, cycles_per_byte: float) -> Compiled:
    """Needs a function with no result, and the use of r0-r3. Preserves all that it computes."""
    assert compiled.lowered.result is None and not machine.target.fpu
    assert policy.banned.isdisjoint(machine.arguments)
    used, bank = set(compiled.registers), machine.banks[CORE]
    frame_bytes = compiled.workspace_offset + compiled.lowered.workspace_bytes
    _, epilogue = machine.frame(used, {*bank.work, *bank.park} - policy.banned, frame_bytes)
    body = compiled.lines[: -len(epilogue)]
    assert compiled.lines[len(body) :] == epilogue
    # The epilogue restores these, so each can carry one more zero in every store.
    spare = [register for register in ("r4", "r5", "r6", "r7") if register in used]
    ways = (
        _clearing(machine, used, spare[:count], -(-frame_bytes // 4))
        for count in range(len(spare) + 1)
    )
    clearing = min(ways, key=lambda lines: estimate(lines, machine).weighed(cycles_per_byte))
    cost = compiled.cost.plus(estimate(clearing, machine))
    return replace(compiled, lines=[*body, *clearing, *epilogue], cost=cost)


def _clearing(machine: Machine, used: set[str], spare: Sequence[str], words: int) -> list[Line]:
    zeros = ["r1", "r2", "r3", *spare]
    lines: list[Line] = [
        Remark("Leave no secret in the scratch registers, the flags or the stack frame"),
        Instruction(_ZERO, ("r1",)),
        Instruction(_ZERO_AND_SET_FLAGS, ("r2", "r1")),
    ]
    if machine.has("uadd16"):
        lines.append(
            Instruction(machine.forms["uadd16"][0], ("r3", "r1", "r1"), "and the GE flags")
        )
    else:
        lines.append(Instruction(_ZERO, ("r3",)))
    lines += [Instruction(_ZERO, (register,)) for register in spare]
    lines += [
        Instruction(_COPY, (register, "r1")) for register in ("r12", "lr") if register in used
    ]
    lines.append(Instruction(_COPY, ("r0", "sp" if words else "r1")))
    for done in range(0, words, len(zeros)):
        run = zeros[: words - done]
        lines.append(Instruction(Form("stm r0!, {{{0}}}", cycles=1 + len(run)), (", ".join(run),)))
    return lines

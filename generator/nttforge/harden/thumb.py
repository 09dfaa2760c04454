"""Three operations that can be spelt out only once registers and the frame are known."""

from dataclasses import replace

from nttforge.backend.allocate.state import Policy
from nttforge.backend.compile import Compiled, compile_function
from nttforge.ir.machine import Form, Instruction, Line, Machine, Reg, Repeat
from nttforge.ir.nodes import CORE, Function

# SKIP_IF_ZERO(x) goes on at the function's one REJOIN(y), which then gives x in place of y.
SKIP_IF_ZERO, REJOIN, WORKSPACE = "skip_if_zero", "rejoin", "workspace"
_FORMS = {
    SKIP_IF_ZERO: (Form(SKIP_IF_ZERO, (Reg.WORK,), cycles=6, size=8),),
    REJOIN: (Form(REJOIN, (Reg.WORK,), (0,), cycles=0, size=0),),
    WORKSPACE: (Form(WORKSPACE),),
}


def compile_hardened(function: Function, machine: Machine, policy: Policy) -> Compiled:
    extended = replace(machine, forms={**machine.forms, **_FORMS})
    compiled = compile_function(function, extended, policy)
    return replace(compiled, lines=_spelt_out(compiled.lines, machine, compiled.workspace_offset))


def _spelt_out(lines: list[Line], machine: Machine, workspace_offset: int) -> list[Line]:
    result: list[Line] = []
    for line in lines:
        name = line.form.text if isinstance(line, Instruction) else ""
        if isinstance(line, Repeat):
            result.append(line._replace(body=_spelt_out(line.body, machine, workspace_offset)))
        elif not isinstance(line, Instruction) or name not in _FORMS:
            result.append(line)
        elif name == WORKSPACE:
            arguments = (line.arguments[0], "sp", workspace_offset)
            result.append(Instruction(machine.forms["stack_address"][0], arguments, "workspace"))
        elif name == REJOIN:
            result.append(Instruction(Form("2:", cycles=0, size=0), ()))
        else:
            rejoin = next(x for x in lines if isinstance(x, Instruction) and x.form.text == REJOIN)
            # The alarm itself is returned, so skipping the branch does not turn it into a 0.
            result += [
                Instruction(Form("cmp {0}, #0"), line.arguments, line.note),
                Instruction(Form("bne 1f"), ()),
                Instruction(machine.banks[CORE].move, (rejoin.arguments[0], *line.arguments)),
                Instruction(Form("b 2f", cycles=machine.timing.branch), ()),
                Instruction(Form("1:", cycles=0, size=0), ()),
            ]
    return result

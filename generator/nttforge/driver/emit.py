"""Writes a unit's assembly, C header and contract through the templates."""

import json
import textwrap
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache
from importlib.metadata import version
from itertools import chain

from jinja2 import Environment, PackageLoader, StrictUndefined

from nttcheck.binary.resources import c_core
from nttcheck.spec.contract import Buffer, Condition, Kernel
from nttforge.backend.routine import Routine
from nttforge.driver.unit import Unit
from nttforge.ir.machine import Assembly
from nttforge.ir.nodes import Meaning, Table, constants_in

_COMMENT_COLUMN = 40
_HEADER_WIDTH = 84
_DIRECTIVES = {1: ".byte", 2: ".short", 4: ".long"}
_ORDERS = {"natural": "natural order", "bitrev": "bit-reversed order"}


class _Address(int):
    """A number that a contract gives in hexadecimal."""


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("nttforge.templates", "."),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["toml"] = _toml
    return environment


def render(unit: Unit) -> dict[str, str]:
    """The unit's files, by name."""
    machine = unit.platform.machine
    shared = {"unit": unit, "machine": machine, "version": version("nttforge")}
    laid_out = [_laid_out(routine, unit) for routine in unit.routines]
    functions = [
        {
            "symbol": routine.contract.symbol,
            "prototype": _prototype(routine),
            "notes": _documentation(routine, unit),
            "lines": [_line(line, machine.comment) for line in lines],
        }
        for routine, lines in zip(unit.routines, laid_out, strict=True)
    ]
    find_multiplier = ""
    if any(map(machine.uses_mapped_multiplier, laid_out)):
        find_multiplier = (c_core() / "msp430" / "find_multiplier.h").read_text(encoding="utf-8")
    meanings = {table: table.meanings() for table in unit.tables}
    tables = [
        {
            "table": table,
            "purpose": textwrap.wrap(table.purpose, _HEADER_WIDTH),
            "rows": _rows(table, meanings[table], machine.comment),
        }
        for table in unit.tables
    ]
    constants = (c for r in unit.routines for c in constants_in(r.compiled.lowered.body))
    used = chain(*meanings.values(), filter(None, (constant.meaning for constant in constants)))
    definitions = sorted({meaning.definition for meaning in used})
    contract = {
        "target": _target(unit),
        "ring": unit.ring and {"q": unit.ring.q, "n": unit.ring.n, "psi": unit.ring.psi},
        "kernels": {r.contract.symbol: _entries(r.contract) for r in unit.routines},
    }
    template = templates().get_template
    return {
        f"{unit.name}.S": template("kernels.S.j2").render(
            shared,
            functions=functions,
            tables=tables,
            definitions=definitions,
            find_multiplier=find_multiplier,
        ),
        f"{unit.name}.h": template("kernels.h.j2").render(shared, functions=functions),
        "contract.toml": template("contract.toml.j2").render(shared, **contract),
    }


def _laid_out(routine: Routine, unit: Unit) -> list[Assembly]:
    machine = unit.platform.machine
    prefix = f".L{routine.contract.symbol}_"
    lines = machine.lay_out(routine.compiled.lines, prefix, unit.platform.compact)
    return machine.with_call_frames([*machine.landing_pad, *lines])


def _line(line: Assembly, comment: str) -> str:
    if not line.text:
        gap = "\n" if line.note.startswith("Pass ") else ""
        return f"{gap}    {comment} {line.note}"
    if line.text.startswith(("#if", "#endif")):
        return line.text
    mnemonic, _, operands = line.text.partition(" ")
    text = line.text if line.text.endswith(":") else f"    {mnemonic:7} {operands}".rstrip()
    return f"{text:{_COMMENT_COLUMN - 1}} {comment} {line.note}" if line.note else text


def _rows(table: Table, meanings: Sequence[Meaning], comment: str) -> list[str]:
    digits, per_row = 2 * table.entry_bytes + 2, 4 if meanings else 8
    entries = [f"{entry % (1 << 8 * table.entry_bytes):#0{digits}x}" for entry in table.entries]
    rows = []
    for start in range(0, len(entries), per_row):
        row = f"{_DIRECTIVES[table.entry_bytes]} {', '.join(entries[start : start + per_row])}"
        note = ", ".join(meaning.expression for meaning in meanings[start : start + per_row])
        rows.append(f"{row}  {comment} {note}" if note else row)
    return rows


def _prototype(routine: Routine) -> str:
    parameters = [
        f"{'' if buffer.ensures else 'const '}{buffer.dtype.c_name} *{buffer.name}"
        for buffer in routine.contract.memory
    ]
    result = "int" if routine.contract.returns else "void"
    return f"{result} {routine.contract.symbol}({', '.join(parameters)})"


def _documentation(routine: Routine, unit: Unit) -> list[str]:
    kernel, platform = routine.contract, unit.platform
    rows = [("requires", _describe(b, b.requires, kernel)) for b in kernel.buffers if b.requires]
    rows += [("ensures", _describe(b, b.ensures, kernel)) for b in kernel.buffers if b.ensures]
    rows += [
        ("buffers", f"{b.name}: {b.length} entries, aligned to {b.align} bytes")
        for b in kernel.buffers
    ]
    if len(kernel.buffers) > 1:
        same = " or ".join(" = ".join(group) for group in kernel.aliases)
        rows.append(("overlap", f"only {same}" if same else "none between an output and the rest"))
    if random := kernel.randomness:
        rows.append((random.name, f"{random.length} fresh, secret random bytes for each call"))
    if kernel.returns == "status":
        rows.append(("returns", "0; or, if it detects a fault, not 0 with the output cleared"))
    if kernel.computes == "opaque":
        rows.append(("tested", "what it computes: that is not part of the proof"))
    rows += [("schedule", routine.method)] if routine.method else []
    needs = [platform.machine.needs]
    if platform.target.core.family == "cortex-m":
        needs.append("FPU registers" if platform.target.fpu else "no FPU")
    needs += [f"leaves {register} alone" for register in platform.reserved]
    rows.append(("needs", "; ".join(needs)))
    lines = [routine.summary]
    previous = ""
    for label, text in rows:
        first = f"  {label if label != previous else '':10}"
        lines += textwrap.wrap(
            text, _HEADER_WIDTH, initial_indent=first, subsequent_indent=" " * 12
        )
        previous = label
    return lines


def _describe(buffer: Buffer, condition: Condition, kernel: Kernel) -> str:
    low, high = condition.range
    entry = f"{buffer.name}[i]"
    if condition.dtype != buffer.dtype:
        entry = f"({condition.dtype.c_name}){entry}"
    if condition.range == condition.dtype.range:
        parts = [f"{entry} is any {condition.dtype.c_name}"]
    else:
        parts = [f"|{entry}| <= {high}" if low == -high else f"{low} <= {entry} <= {high}"]
    if kernel.computes != "opaque":
        parts.append(_ORDERS[condition.order])
    if condition.scale != 1:
        parts.append(f"holds {condition.scale} times the true value")
    return ", ".join(parts)


def _target(unit: Unit) -> object:
    target = unit.platform.target
    plain = asdict(type(target)(target.core))
    options = {key: value for key, value in asdict(target).items() if value != plain[key]}
    if "multiplier_base" in options:
        options["multiplier_base"] = _Address(target.multiplier_base)
    return {"name": target.name, **options} if options else target.name


def _entries(kernel: Kernel) -> dict[str, object]:
    """The kernel's lines of the contract, with defaults left out."""
    entries: dict[str, object] = {"computes": kernel.computes}
    entries["arguments"] = [
        argument.name if isinstance(argument, Buffer) else asdict(argument)
        for argument in kernel.arguments
    ]
    plain = Kernel(kernel.symbol, kernel.computes, ())
    for key in ("returns", "aliases", "accumulate", "terms", "factor"):
        if getattr(kernel, key) != getattr(plain, key) or (key, kernel.computes) == (
            "factor",
            "scale",
        ):
            entries[key] = getattr(kernel, key)
    for buffer in kernel.buffers:
        shape: dict[str, object] = {"dtype": buffer.dtype.name, "align": buffer.align}
        if kernel.computes == "opaque":
            shape["length"] = buffer.length
        entries[f"buffers.{buffer.name}"] = shape
    for key in ("requires", "ensures"):
        for buffer in kernel.buffers:
            if condition := getattr(buffer, key):
                entries[f"{key}.{buffer.name}"] = _condition(condition, buffer, kernel)
    return entries


def _condition(condition: Condition, buffer: Buffer, kernel: Kernel) -> dict[str, object]:
    fields: dict[str, object] = {}
    if condition.dtype != buffer.dtype:
        fields["dtype"] = condition.dtype.name
    if kernel.computes != "opaque":
        fields |= {"order": condition.order, "range": condition.range, "scale": condition.scale}
    elif condition.range != condition.dtype.range:
        fields["range"] = condition.range
    return fields


def _toml(value: object) -> str:
    if isinstance(value, _Address):
        return hex(value)
    if isinstance(value, dict):
        inner = ", ".join(f"{key} = {_toml(entry)}" for key, entry in value.items())
        return f"{{ {inner} }}" if inner else "{}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value)

"""Folds a pointer's step into the store before it. That saves a cycle, and never costs a byte."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from nttforge.ir.machine import Form, Instruction, Line, Repeat

_STEPS = range(1, 256)


def with_stepping_stores(lines: Sequence[Line], forms: Mapping[str, Sequence[Form]]) -> list[Line]:
    """The result is only for printing: a store's offset then stands for its step."""
    stores = forms["store_16"][0], forms["store_32"][0]
    result: list[Line] = []
    for line in lines:
        if isinstance(line, Repeat):
            line = line._replace(body=with_stepping_stores(line.body, forms))
        elif isinstance(line, Instruction) and line.form in forms["add"]:
            moved, pointer, step = line.arguments
            at, store = _last_use(result, pointer) if moved == pointer else (0, None)
            if step in _STEPS and store and store.form in stores:
                base, offset, value = store.arguments
                if base == pointer != value and offset == 0:
                    text = store.form.text.replace(".w", "").replace(", #{1}]", "], #{1}")
                    form = replace(store.form, text=text, short=None)
                    result[at] = store._replace(form=form, arguments=(base, step, value))
                    continue
        result.append(line)
    return result


def _last_use(lines: Sequence[Line], register: object) -> tuple[int, Instruction | None]:
    """Since the last loop or label."""
    for at in reversed(range(len(lines))):
        line = lines[at]
        if isinstance(line, Repeat) or (isinstance(line, Instruction) and not line.form.size):
            break
        if isinstance(line, Instruction) and register in line.reads | line.writes:
            return at, line
    return 0, None

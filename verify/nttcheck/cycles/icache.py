"""An instruction cache: fully associative, least recently used first out, and empty at the call."""

from collections import Counter, OrderedDict
from collections.abc import Sequence

from nttcheck.cycles.model import Code, Instruction
from nttcheck.emulation.emulator import Block


def misses(trace: Sequence[Block], code: Code, size: int, line_bytes: int) -> Counter[int]:
    """By address of instruction, the lines that it brings from flash."""
    lines_of = {block: _lines(run, line_bytes) for block, run in code.items()}
    capacity = size // line_bytes
    cached: OrderedDict[int, None] = OrderedDict()
    missed = Counter[int]()
    for block in trace:
        for line, address in lines_of[block].items():
            if line in cached:
                cached.move_to_end(line)
                continue
            missed[address] += 1
            cached[line] = None
            if len(cached) > capacity:
                cached.popitem(last=False)
    return missed


def _lines(run: Sequence[Instruction], line_bytes: int) -> dict[int, int]:
    """Each line that the run needs, with the address of the first instruction in it."""
    lines: dict[int, int] = {}
    for instruction in run:
        for byte in (instruction.address, instruction.end - 1):
            lines.setdefault(byte // line_bytes, instruction.address)
    return lines

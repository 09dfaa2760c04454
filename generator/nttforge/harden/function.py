"""Puts a kernel's sections and its countermeasures together into one function."""

from collections.abc import Sequence

from nttcheck.errors import BadInput
from nttcheck.spec.contract import Kernel, Ring
from nttforge.backend.platform import Platform
from nttforge.harden import memory, shuffle
from nttforge.harden.checksum import Checksum
from nttforge.harden.flow import Tally, with_twin_counters
from nttforge.harden.frame import (
    ALARM,
    FRAME_BYTES,
    SUMS,
    TALLY,
    TO_CHECK,
    TO_CLEAR,
)
from nttforge.harden.options import RANDOM_BYTES, Hardening
from nttforge.harden.rewrite import redirected
from nttforge.ir.builder import Builder
from nttforge.ir.nodes import STACK, Function, Section, SkipIfZero, Table, Value

_FAULT_DETECTED = 1  # not the difference itself, which would tell the attacker about the error


class NothingToShuffle(BadInput):
    """Other choices may leave a loop."""


def hardened_function(
    hardening: Hardening,
    platform: Platform,
    ring: Ring,
    kernel: Kernel,
    pointers: tuple[Value, ...],
    sections: Sequence[Section],
    tables: Sequence[Table],
) -> Function:
    """`pointers` are the kernel's buffers, in order, and `sections` read `tables`."""
    if hardening.shuffle > 1 and all(shuffle.orders(s.nodes, 2) == 1 for s in sections):
        raise NothingToShuffle(
            f"{kernel.symbol} has no loop whose turns can be shuffled",
            where=kernel.where,
            why="Unrolled code has one order, and so have twiddles that follow from each other.",
            fix='give it a smaller unroll and twiddles="full", or a harden without shuffle.',
        )
    writer = _HardenedWriter(hardening, platform, kernel, pointers)
    return writer.function(ring, sections, tables)


class _HardenedWriter:
    def __init__(
        self, hardening: Hardening, platform: Platform, kernel: Kernel, pointers: tuple[Value, ...]
    ) -> None:
        self.hardening, self.kernel, self.pointers = hardening, kernel, pointers
        self.code = Builder(platform.machine)
        self.tally = Tally(platform.machine)
        self.random = Value("random")
        self.drawn = 0
        self.number = 0  # of the latest pass

    def function(
        self, ring: Ring, sections: Sequence[Section], tables: Sequence[Table]
    ) -> Function:
        hardening, code, output = self.hardening, self.code, self.kernel.buffers[0]
        checksum = Checksum(ring, self.kernel) if hardening.checksum else None
        code.remark(f"Hardened: {hardening}")
        if hardening.detects:
            for slot in (ALARM, TALLY):
                code.store(STACK, slot, code.const(0))
            for slot in (TO_CHECK, TO_CLEAR):
                code.store(STACK, slot, self.pointers[0], note=f"the address of {output.name}")
        self.write(self.opening(checksum), numbered=False)
        if hardening.twice:
            self.write_twice(sections)
        else:
            self.write(sections)
        self.write(self.closing(checksum, tables))
        if checksum:
            checksum.write_verdict(code)
        status = self.write_response() if hardening.detects else None
        scratch_bytes = 0
        if hardening.detects:
            scratch_bytes = FRAME_BYTES if checksum else SUMS  # the sums come last in the frame
        return Function(
            arguments=(*self.pointers, self.random) if hardening.randomises else self.pointers,
            body=tuple(code.nodes),
            tables=(*tables, *(checksum.tables if checksum else ())),
            scratch_bytes=scratch_bytes,
            result=status,
            workspace_bytes=output.size if hardening.twice else 0,
        )

    def opening(self, checksum: Checksum | None) -> list[Section]:
        code, output = self.code, self.kernel.buffers[0]
        sections: list[Section] = []
        for buffer, pointer in zip(self.kernel.buffers, self.pointers, strict=True):
            if checksum and buffer.requires:
                with code.section(f"checksum of {buffer.name}", sections):
                    checksum.write_input(code, buffer, pointer)
        if self.hardening.twice and output.requires:
            with code.section(f"a copy of {output.name}, for the first run", sections):
                memory.write_copy(code, output, self.workspace(), self.pointers[0])
        return sections

    def closing(self, checksum: Checksum | None, tables: Sequence[Table]) -> list[Section]:
        code, output = self.code, self.kernel.buffers[0]
        sections: list[Section] = []
        if self.hardening.tables and tables:
            with code.section("checksums of the tables", sections):
                for table in tables:
                    memory.write_table_check(code, table)
        if self.hardening.twice:
            with code.section("comparison of the two runs", sections):
                memory.write_comparison(code, output, self.workspace(), self.saved(code, TO_CHECK))
        if checksum:
            with code.section("checksum of the result", sections):
                checksum.write_output(code, self.saved(code, TO_CHECK))
        return sections

    def workspace(self) -> Value:
        return self.code.pointer(self.code.workspace(), "workspace")

    def saved(self, code: Builder, slot: int) -> Value:
        return code.pointer(code.load(STACK, slot), self.kernel.buffers[0].name)

    def write_twice(self, sections: Sequence[Section]) -> None:
        """One copy of the code gives its result first to the workspace, and then to the caller."""
        code, output = self.code, self.pointers[0]
        draws = [n for n in (self.hardening.shuffle, self.hardening.delay) if n > 1]
        per_run = len(sections) * len(draws)  # random bytes
        fresh = per_run if self.drawn + 2 * per_run <= RANDOM_BYTES else 0
        with code.loop(2, {self.random: fresh}, [self.workspace()]) as turn:
            moved = {output: code.pointer(turn.state[0], output.name)}
            self.write([s._replace(nodes=redirected(s.nodes, moved)) for s in sections], runs=2)
            turn.state = [self.saved(code, TO_CHECK)]
        self.drawn += fresh

    def write(self, sections: Sequence[Section], runs: int = 1, numbered: bool = True) -> None:
        hardening, code = self.hardening, self.code
        for heading, nodes in sections:
            if numbered:
                self.number += 1
            if hardening.shuffle > 1:
                heading += f"; orders: {shuffle.orders(nodes, hardening.shuffle)}"
            code.heading(self.number, heading)
            if hardening.delay > 1:
                shuffle.write_delay(code, self.random, self.draw(), hardening.delay)
            if hardening.progress:
                nodes = self.tally.counted(nodes, runs)
            if hardening.shuffle > 1:
                shuffled = Builder(code.machine)
                offset = self.draw()
                shuffle.write_shuffled(shuffled, nodes, self.random, offset, hardening.shuffle)
                nodes = tuple(shuffled.nodes)
            code.nodes += with_twin_counters(nodes, code.machine) if hardening.counters else nodes

    def draw(self) -> int:
        """The offset of the next random byte. They repeat only after very many sections."""
        self.drawn += 1
        return (self.drawn - 1) % RANDOM_BYTES

    def write_response(self) -> Value:
        code = self.code
        if self.hardening.progress:
            self.tally.check(code)
        alarm = code.load(STACK, ALARM, note="alarm")
        response = Builder(code.machine)
        response.remark("A fault was detected: clear the result.")
        memory.write_clearing(response, self.kernel.buffers[0], self.saved(response, TO_CLEAR))
        detected = response.copy(code.const(_FAULT_DETECTED), "status")
        status, note = Value(), "only a fault makes this other than 0"
        code.nodes.append(SkipIfZero(alarm, tuple(response.nodes), detected, status, note))
        return status

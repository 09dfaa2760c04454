"""Run a Thumb function on abstract data, under the rules of the AAPCS."""

from functools import partial

from nttcheck.isa.arm.semantics import alu, branch, multiply, packed, transfer
from nttcheck.isa.arm.semantics.decode import ALWAYS, FIRST_SINGLE, LR, NAMES, SP, decode
from nttcheck.isa.arm.semantics.state import RETURNED, Decoded, State, Step
from nttcheck.proof.graph import Term
from nttcheck.proof.memory import Memory
from nttcheck.proof.refusal import Leak, Refusal
from nttcheck.proof.sections import link_dependent, ran_off
from nttcheck.proof.words import Word, address_in

BUILDERS = alu.BUILDERS | branch.BUILDERS | multiply.BUILDERS | packed.BUILDERS | transfer.BUILDERS
CALLEE_SAVED = (*range(4, 12), *range(FIRST_SINGLE + 16, FIRST_SINGLE + 32))


class CortexM:
    """The front end for Armv6-M, Armv7-M and Armv8-M."""

    def __init__(self, memory: Memory, reserved: tuple[str, ...]) -> None:
        self.state = state = State(memory, reserved)
        self._steps: dict[int, tuple[Step, int, Decoded]] = {}
        self._conditions: list[int] = []  # of the rest of an IT block
        state.registers[: len(memory.arguments[:4])] = memory.arguments[:4]
        memory.pass_on_stack(memory.arguments[4:])
        state.registers[SP] = address_in(memory.stack)
        state.registers[LR] = state.return_address

    def call(self, entry: int, limit: int) -> int | None:
        """The number of instructions up to the return, or None if that is more than `limit`."""
        state, graph, steps = self.state, self.state.graph, self._steps
        before, pc = list(state.registers), entry
        for count in range(1, limit + 1):
            graph.site = pc
            if self._conditions:
                pc = self._conditional(pc)
            else:
                step, following, _ = steps.get(pc) or self._prepare(pc, False)
                target = step()
                pc = following if target is None else target
            if pc == RETURNED:
                self._check_preserved(before)
                return count
        return None

    def _prepare(self, address: int, in_block: bool) -> tuple[Step, int, Decoded]:
        step, decoded = self._build(address, self.state.memory.sections.fetch(address, 4), in_block)
        if decoded.relocation:
            raise link_dependent(decoded.relocation)
        if SP in decoded.written:
            step, decoded.plain = self._watching_stack(step), False
        if decoded.is_last:
            step = partial(_must_branch, step, decoded)
        # Addresses are even, so the odd key is free for the meaning inside an IT block.
        self._steps[address + in_block] = prepared = (step, decoded.instruction.next, decoded)
        return prepared

    def _build(self, address: int, code: bytes, in_block: bool) -> tuple[Step, Decoded]:
        instruction = decode(address, code)
        decoded = Decoded(self.state, instruction, in_block)
        if instruction.mnemonic == "it":
            return self._if_then(decoded), decoded
        if instruction.mnemonic not in BUILDERS:
            raise decoded.refuse()
        if instruction.size == 4 and instruction.mnemonic != "bl":
            decoded.needs("thumb2")
        return BUILDERS[instruction.mnemonic](decoded), decoded

    def _watching_stack(self, step: Step) -> Step:
        def watched() -> int | None:
            target = step()
            self.state.memory.move_stack_pointer(self.state.registers[SP])
            return target

        return watched

    def _if_then(self, decoded: Decoded) -> Step:
        decoded.needs("thumb2")
        first, mask = divmod(decoded.instruction.encoding & 0xFF, 16)
        length = 5 - (mask & -mask).bit_length()
        conditions = [first, *(first & 14 | mask >> (4 - i) & 1 for i in range(1, length))]
        if decoded.in_block or max(conditions) > ALWAYS:
            raise decoded.refuse()
        return lambda: self._conditions.extend(conditions)

    def _conditional(self, pc: int) -> int:
        step, following, decoded = self._steps.get(pc + 1) or self._prepare(pc, True)
        holds = self.state.flags.holds(self._conditions.pop(0))
        if not isinstance(holds, int):
            self._run_either_way(step, decoded, holds)
        elif holds and (target := step()) is not None:
            if self._conditions:  # only the last instruction of a block may branch
                raise decoded.refuse()
            return target
        if decoded.is_last:
            raise ran_off(decoded.sections.code_at(pc))
        return following

    def _run_either_way(self, step: Step, decoded: Decoded, holds: Term) -> None:
        """A one-cycle instruction costs the same when it is skipped, so data may decide on it."""
        if not decoded.plain:
            raise Leak(f"whether `{decoded.instruction.text}` runs")
        if "variable-time-it" in self.state.target.core.features:
            raise Leak(
                f"whether `{decoded.instruction.text}` runs",
                f"On {self.state.target.name}, an instruction that is skipped can be quicker.",
            )
        registers, words = self.state.registers, self.state.words
        before = {number: words.term(words.stale(registers[number])) for number in decoded.written}
        step()
        for number, old in before.items():
            registers[number] = words.wrap(
                words.choose(holds, words.term(registers[number]), old, 32)
            )

    def _check_preserved(self, before: list[Word]) -> None:
        registers = self.state.registers
        if registers[SP] != before[SP]:
            raise Refusal("sp is not restored", fix="pop as much as was pushed.")
        for number in CALLEE_SAVED:
            if registers[number] is not before[number]:
                writers = (d for _, _, d in self._steps.values() if number in d.written)
                raise Refusal(
                    f"{NAMES[number]} is not preserved",
                    why=["The caller expects to find it unchanged (AAPCS)."],
                    fix="save it on entry and restore it before the return.",
                    site=next(writers).instruction.address,
                )


def _must_branch(step: Step, decoded: Decoded) -> int:
    if (target := step()) is None:
        raise ran_off(decoded.sections.code_at(decoded.instruction.address))
    return target

"""The Cortex-M front end for kernels that take randomness or return a status."""

from nttcheck.isa.arm.semantics.flags import Flags
from nttcheck.isa.arm.semantics.machine import CortexM
from nttcheck.isa.arm.semantics.state import RETURNED
from nttcheck.proof.choices import Fork, Stop
from nttcheck.proof.graph import Term
from nttcheck.proof.memory import Memory
from nttcheck.proof.refusal import Refusal
from nttcheck.proof.words import Words

_EQUAL, _NOT_EQUAL = 0, 1


class _ExpectingZero(Flags):
    """Data that is tested for zero is taken to be zero. That it always is must then be proved."""

    def __init__(self, words: Words, zeros: dict[Term, int] | None) -> None:
        super().__init__(words)
        self.zeros = zeros

    def holds(self, condition: int) -> Term:
        bit = super().holds(condition)
        if isinstance(bit, int) or self.zeros is None or condition not in (_EQUAL, _NOT_EQUAL):
            return bit
        self.zeros.setdefault(self.words.value(self.result, True), self.graph.site)
        return int(condition == _EQUAL)


class HardenedCortexM(CortexM):
    def __init__(self, memory: Memory, reserved: tuple[str, ...], has_status: bool) -> None:
        super().__init__(memory, reserved)
        self.registers = self.state.registers
        self.zeros: dict[Term, int] = {}  # each with the instruction that relies on it
        self._expected = self.zeros if has_status else None
        self._on_entry = list(self.registers)
        self.state.flags = _ExpectingZero(memory.words, self._expected)

    def advance(self, start: int, limit: int) -> Stop | None:
        state, graph, steps, pc = self.state, self.state.graph, self._steps, start
        state.flags.forget()
        for count in range(1, limit + 1):
            graph.site, conditional = pc, bool(self._conditions)
            try:
                if conditional:
                    pc = self._conditional(pc)
                else:
                    step, following, _ = steps.get(pc) or self._prepare(pc, False)
                    target = step()
                    pc = following if target is None else target
            except Fork as fork:
                if conditional:
                    raise Refusal("random bits are taken inside an IT block") from None
                return Stop(count - 1, pc, fork.mask)
            if pc == RETURNED:
                self._check_preserved(self._on_entry)
                if self._expected is not None:
                    self.zeros.setdefault(state.words.value(self.registers[0], True), graph.site)
                return Stop(count, None)
        return None

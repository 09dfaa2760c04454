"""A vector instruction's view of the registers: lanes of 16 or 32 bits."""

from collections.abc import Callable, Sequence

from nttcheck.isa.arm.neon.decode import Element, Operand, Vector, VectorInstruction
from nttcheck.isa.arm.semantics.decode import Instruction
from nttcheck.isa.arm.semantics.state import Decoded, State, Step
from nttcheck.proof.graph import Term

Read = Callable[[], list[Term]]
Write = Callable[[Sequence[Term]], None]


class Lanes(Decoded):
    """One vector instruction on its way to becoming a step."""

    def __init__(self, state: State, address: int, vector: VectorInstruction) -> None:
        super().__init__(state, Instruction(address, 4, 0, vector.name, (), vector.text), False)
        self.vector = vector
        self.bits, self.signed = vector.bits, vector.kind == "s"

    def whole(self, operand: Operand) -> tuple[int, ...]:
        if not isinstance(operand, Vector) or operand.every_lane:
            raise self.refuse()
        return operand.words

    def count(self, operand: Operand, bits: int) -> int:
        return 32 * len(self.whole(operand)) // bits

    def reader(self, operand: Operand, bits: int, count: int, exact: bool = False) -> Read:
        """The terms count modulo 2^bits, unless `exact`. An element stands for `count` lanes."""
        registers, words, graph = self.state.registers, self.state.words, self.state.graph
        if bits not in (16, 32):
            raise self.refuse()
        numbers = operand.words if isinstance(operand, Element) else self.whole(operand)
        halves = (False,) if bits == 32 else (False, True)
        places = [(number, top) for number in numbers for top in halves]
        if isinstance(operand, Element):
            places = places[operand.lane : operand.lane + 1] * count
        if len(places) != count:
            raise self.refuse()

        def read() -> list[Term]:
            terms = [
                words.term(registers[number]) if bits == 32 else words.lane(registers[number], top)
                for number, top in places
            ]
            return [graph.view(term, bits, self.signed) for term in terms] if exact else terms

        return read

    def writer(self, numbers: tuple[int, ...], bits: int) -> Write:
        registers, words = self.state.registers, self.state.words
        if bits not in (16, 32):
            raise self.refuse()
        self.written += numbers

        def write(terms: Sequence[Term]) -> None:
            packed = (
                map(words.wrap, terms) if bits == 32 else map(words.pack, terms[::2], terms[1::2])
            )
            for number, word in zip(numbers, packed, strict=True):
                registers[number] = word

        return write


Builder = Callable[[Lanes], Step]

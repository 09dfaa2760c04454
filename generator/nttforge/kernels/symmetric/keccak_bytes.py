"""Between the bytes of FIPS 202 and the state as the permutation keeps it.

from_lanes and to_lanes serve libraries that keep the state as 25 plain lanes.
"""

from collections.abc import Iterable

from nttforge.ir.machine import Machine
from nttforge.ir.nodes import Const, Function, Item, Table, Value
from nttforge.ir.operations import EXTEND16_UNSIGNED
from nttforge.kernels.symmetric.keccak_layout import Spot
from nttforge.kernels.symmetric.keccak_rounds import rotations_for
from nttforge.kernels.symmetric.words import WORD, Word, Words

LANES, RATE_LANES = 25, 21
_DISTANCES = (16, 8, 4, 2, 1)


def absorb(machine: Machine, lanes: int, per_turn: int, overwrites: bool = False) -> Function:
    code, state, block = Words(machine), Value("state"), Value("block")
    rotator = _Rotator(code, "nttforge_keccak_absorb_rotations", -1, per_turn < lanes)
    with code.turns(lanes // per_turn, rotator.steps(state, block, per_turn)):
        for lane in range(per_turn):
            low, high = code.load(block, 8 * lane), code.load(block, 8 * lane + 4)
            words = []
            for half, word in enumerate(_exchange(code, low, high, _DISTANCES)):
                new = rotator.rotate(word, lane, half)
                old = None if overwrites else code.load(state, _offset(lane, half))
                words.append(code.op("eor", old, new) if old else new)
            for half, word in enumerate(words):
                code.store(state, _offset(lane, half), word)
    return Function((state, block), tuple(code.nodes), rotator.tables)


def extract(machine: Machine, lanes: int, per_turn: int) -> Function:
    code, words, state = Words(machine), Value("words"), Value("state")
    rotator = _Rotator(code, "nttforge_keccak_extract_rotations", 1, per_turn < lanes)
    with code.turns(lanes // per_turn, rotator.steps(state, words, per_turn)):
        for lane in range(per_turn):
            even, odd = (
                rotator.rotate(code.load(state, _offset(lane, half)), lane, half) for half in (0, 1)
            )
            for index, word in enumerate(_exchange(code, even, odd, reversed(_DISTANCES))):
                code.store(words, 8 * lane + 4 * index, word)
    return Function((words, state), tuple(code.nodes), rotator.tables)


def _offset(lane: int, half: int) -> int:
    return Spot(lane % 5, lane // 5, half).offset


class _Rotator:
    """Applies each word's pending rotation or its opposite. A loop reads them from a table."""

    def __init__(self, code: Words, name: str, direction: int, looped: bool) -> None:
        rotations = rotations_for(code.machine)
        spots = [Spot(lane % 5, lane // 5, half) for lane in range(LANES) for half in (0, 1)]
        self.entries = tuple(direction * rotations.of(spot) % 32 for spot in spots)
        table = Table(name, 1, self.entries, "how far to rotate each half of each lane")
        self.code = code
        self.tables: tuple[Table, ...] = ()
        self.pointer: Value | None = None
        if looped and any(self.entries):
            self.tables, self.pointer = (table,), code.pointer(Const(name), "rotations")

    def steps(self, state: Value, block: Value, lanes: int) -> dict[Value, int]:
        steps = {state: 4 * lanes, block: 8 * lanes}
        if self.pointer:
            steps[self.pointer] = 2 * lanes
        return steps

    def rotate(self, word: Item, lane: int, half: int) -> Item:
        code, index = self.code, 2 * lane + half
        if self.pointer:
            return code.op("ror", word, code.load(self.pointer, index, "u8"))
        return code.with_pending(Word(word, self.entries[index]), 0).item


def _exchange(code: Words, first: Item, second: Item, distances: Iterable[int]) -> list[Item]:
    """For each distance, swap the upper groups of bits of `first` with the lower ones of `second`.

    From 16 down, that turns a lane's low and high words into its even and odd bits.
    """
    for distance in distances:
        if distance == 16 and code.machine.has("pkhtb"):
            first, second = code.halves(first, second), code.op("pkhtb", second, first, 16)
            continue
        differ = code.with_shifted("eor", second, first, -distance, f"swap groups of {distance}")
        if distance == 16:
            differ = code.op(EXTEND16_UNSIGNED, differ)
        else:
            differ = code.op("and", differ, (WORD - 1) // ((1 << distance) + 1))
        second = code.op("eor", second, differ)
        first = code.with_shifted("eor", first, differ, distance)
    return [first, second]

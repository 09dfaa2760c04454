"""Keccak's rounds for a core with few registers, and instructions that overwrite an operand."""

from collections.abc import Sequence

from nttforge.ir.nodes import CORE, STACK, Item, Value
from nttforge.kernels.symmetric.keccak_layout import (
    ROUNDS,
    STATE_BYTES,
    HalfColumn,
    Spot,
    origin_of,
)
from nttforge.kernels.symmetric.keccak_rounds import Columns, Plane, Rounds, spots_of, values_of
from nttforge.kernels.symmetric.words import Word


class Rereading(Rounds):
    """Reads the state again for the parities, in the order of memory, as ldm and stm want it.

    The last five words are handed from round to round, and start the odd parities.
    """

    def start(self, state: Value) -> list[Value]:
        return values_of([self.read(state, spot) for spot in spots_of(4, 1)])

    def two_a_turn(self, state: Value) -> None:
        self.scratch.reserve(STATE_BYTES)
        with self.code.loop(ROUNDS // 2, {self.constants: 16}, self.start(state)) as turn:
            turn.state = self.round(STACK, state, self.round(state, STACK, turn.state, 0), 1)

    def round(self, old: Value, new: Value, handed: Sequence[Value], round_: int) -> list[Value]:
        self.code.remark("Parities of the columns")
        odd = self.parities(old, 1, range(4), handed)
        terms = self.theta_terms(odd | self.parities(old, 0, range(5), ()))
        words: list[Word] = []
        for index, (half, y) in enumerate((half, y) for half in range(2) for y in range(5)):
            # Sweeping up and down in turn moves the pointer once a plane.
            words = self.plane(old, (y, half), terms, round_, downwards=index % 2 == 1)
            pointer, start = self.stepping_pointer(new, Spot(0, y, half))
            for spot in spots_of(y, half):
                self.code.store(pointer, spot.offset - start, words[spot.x].item)
        return values_of(words)

    def plane(
        self, old: Value, plane: Plane, terms: Columns, round_: int, downwards: bool
    ) -> list[Word]:
        """In this order each mask but the first can overwrite an input that is finished with.

        A new word serves for the old one in the mask on its left: they agree wherever that looks.
        """
        self.start_plane(plane)
        spots = spots_of(*plane)
        row = {
            spot.x: self.moved_to(spot, self.read(old, origin_of(spot)[0]), terms)
            for spot in sorted(spots, key=lambda s: origin_of(s)[0].offset, reverse=downwards)
        }
        words: dict[int, Word] = {}
        for x in (4, 2, 0, 3, 1):
            next_ = words.get((x + 1) % 5) or row[(x + 1) % 5]
            words[x] = self.chi(spots[x], row[x], next_, row[(x + 2) % 5], round_)
        return [words[x] for x in range(5)]

    def parities(
        self, state: Value, half: int, planes: range, first: Sequence[Item]
    ) -> dict[HalfColumn, Word]:
        code, sums = self.code, list(first)
        spots = [spot for y in planes for spot in spots_of(y, half)]
        pointer, start = self.stepping_pointer(state, spots[0])
        while spots:
            # Five sums and the pointer leave the rest of the work registers to load into.
            count = len(code.machine.banks[CORE].work) - 6 if sums else 5
            batch, spots = spots[:count], spots[count:]
            loaded = [code.load(pointer, spot.offset - start) for spot in batch]
            for spot, word in zip(batch, loaded, strict=True):
                if len(sums) < 5:
                    sums.append(word)
                else:
                    sums[spot.x] = code.op("eor", sums[spot.x], word)
        return {HalfColumn(x, half): Word(total) for x, total in enumerate(sums)}

    def stepping_pointer(self, state: Value, first: Spot) -> tuple[Value, int]:
        """A pointer that can step through words from `first` on, and the offset it counts from."""
        if state is STACK:
            return self.code.address(STACK, first.offset), first.offset
        return state, 0

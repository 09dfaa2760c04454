"""Keccak's rounds for a core with the registers to sum parities as it goes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from nttforge.backend.scratch import Scratch
from nttforge.ir.nodes import STACK, Value
from nttforge.kernels.symmetric.keccak_layout import (
    COLUMNS,
    ROUNDS,
    HalfColumn,
    Spot,
    origin_of,
)
from nttforge.kernels.symmetric.keccak_rounds import Columns, Plane, Rounds, spots_of, values_of
from nttforge.kernels.symmetric.words import Word, Words

# One half after the other. Neighbours share two or three of theta's terms, and the middle two five.
_PLANES = [*((y, 0) for y in (1, 2, 0, 3, 4)), *((y, 1) for y in (1, 3, 0, 2, 4))]
_IN_PLACE = {Spot(x, *plane): Spot(x, *plane) for plane in _PLANES for x in range(5)}


class _State(NamedTuple):
    pointer: Value
    places: Mapping[Spot, Spot]  # where each word is in memory, if it is
    words: dict[Spot, Word]  # the others


class Accumulating(Rounds):
    """Sums the next round's parities as each word is made: five registers, and no second read.

    Between turns the even parities wait on the stack, and the odd ones are handed on.
    """

    def __init__(self, code: Words, scratch: Scratch, constants: Value) -> None:
        super().__init__(code, scratch, constants)
        self.slots = [scratch.reserve() for _ in range(5)]

    def start(self, state: Value) -> list[Value]:
        return _odd(self.first_parities(_State(state, _IN_PLACE, {})))

    def round(self, old: Value, new: Value, handed: Sequence[Value], round_: int) -> list[Value]:
        before, after = _State(old, _IN_PLACE, {}), _State(new, _IN_PLACE, {})
        return _odd(self.steps(before, after, self.parities(handed), round_, ends_turn=True))

    def two_a_turn(self, state: Value) -> None:
        """Between the two rounds, words that find no place in the state are left to the scheduler.

        Words that are made last and needed first are handed from turn to turn.
        """
        code = self.code
        kept = [spot for spot in _IN_PLACE if _is_soon_needed(spot, planes=2)]
        places = {spot: spot for spot in _IN_PLACE if spot not in kept}
        before, between, after = (_State(state, x, {}) for x in (places, _vacant_places(), places))
        parities = self.first_parities(before)
        first = [*_odd(parities), *values_of([before.words[spot] for spot in kept])]
        with code.loop(ROUNDS // 2, {self.constants: 16}, first) as turn:
            for spot, value in zip(kept, turn.state[5:], strict=True):
                before.words[spot] = Word(value, self.rotations.of(spot))
            parities = self.steps(
                before, between, self.parities(turn.state[:5]), 0, ends_turn=False
            )
            parities = self.steps(between, after, parities, 1, ends_turn=True)
            turn.state = [*_odd(parities), *values_of([after.words[spot] for spot in kept])]
        for spot, value in zip(kept, turn.state[5:], strict=True):
            code.store(state, spot.offset, value)

    def first_parities(self, state: _State) -> Columns:
        """Reads every word, and keeps those that the rounds will not look for in memory."""
        sums: dict[HalfColumn, Word] = {}
        for plane in _PLANES:
            for spot in spots_of(*plane):
                word = self.read(state.pointer, spot)
                if spot not in state.places:
                    state.words[spot] = word
                self.accumulate(sums, spot, word, ends_turn=True)
        return sums

    def parities(self, odd: Sequence[Value]) -> Columns:
        even = [self.code.load(STACK, slot, note="parity") for slot in self.slots]
        pending, found = self.rotations.of_parity, zip(COLUMNS, (*even, *odd), strict=True)
        return {column: Word(item, pending.get(column, 0)) for column, item in found}

    def steps(
        self, old: _State, new: _State, parities: Columns, round_: int, ends_turn: bool
    ) -> Columns:
        """Fills `new`, and gives its parities."""
        terms = self.theta_terms(parities)
        sums: dict[HalfColumn, Word] = {}
        for index in range(len(_PLANES)):
            for spot, word in self.plane(old, index, terms, round_):
                if spot in new.places:
                    self.code.store(new.pointer, new.places[spot].offset, word.item)
                else:
                    new.words[spot] = word
                self.accumulate(sums, spot, word, ends_turn)
        return sums

    def plane(
        self, old: _State, index: int, terms: Columns, round_: int
    ) -> Iterator[tuple[Spot, Word]]:
        """Two words come before the last input is read, so that no mask takes a sixth register."""
        self.start_plane(_PLANES[index])
        *early, late = _by_urgency(index)
        row: dict[int, Word] = {}
        for inputs, outputs in ((early, (2, 1)), ([late], (0, 4, 3))):
            for spot in inputs:
                origin, _ = origin_of(spot)
                word = old.words.get(origin) or self.read(old.pointer, origin, old.places[origin])
                row[spot.x] = self.moved_to(spot, word, terms)
            for x in (late.x + distance for distance in outputs):
                spot = late._replace(x=x % 5)
                yield spot, self.chi(spot, row[x % 5], row[(x + 1) % 5], row[(x + 2) % 5], round_)

    def accumulate(
        self, sums: dict[HalfColumn, Word], spot: Spot, word: Word, ends_turn: bool
    ) -> None:
        if total := sums.get(spot.column):
            # A sum takes the pending rotation of its first operand.
            leads = word.pending == self.rotations.of_parity.get(spot.column)
            first, second = (word, total) if leads else (total, word)
            word = self.code.bitwise("eor", first, second, "parity")
        sums[spot.column] = word
        if ends_turn and (spot.y, spot.half) == _PLANES[4]:
            self.code.store(STACK, self.slots[spot.x], word.item)


def _by_urgency(index: int) -> list[Spot]:
    """A plane's spots: first those with a term of the plane before, last those with the next's."""

    def terms_of(planes: Sequence[Plane]) -> set[HalfColumn]:
        return {origin_of(spot)[0].column for plane in planes for spot in spots_of(*plane)}

    held, wanted = terms_of(_PLANES[:index][-1:]), terms_of(_PLANES[index + 1 :][:1])
    term = {spot: origin_of(spot)[0].column for spot in spots_of(*_PLANES[index])}
    return sorted(term, key=lambda spot: (term[spot] not in held, term[spot] in wanted))


def _made_in(spot: Spot) -> int:
    return _PLANES.index((spot.y, spot.half))


def _needed_in(spot: Spot) -> int:
    """Of the next round's planes."""
    return next(_made_in(other) for other in _IN_PLACE if origin_of(other)[0] == spot)


def _is_soon_needed(spot: Spot, planes: int) -> bool:
    """Whether it is made in the last so many planes, and needed in fewer of the next round."""
    return _made_in(spot) >= len(_PLANES) - planes and _needed_in(spot) < planes - 1


def _vacant_places() -> dict[Spot, Spot]:
    """Where a turn's first round can put words in the state itself, so that the frame is small.

    A place must have been read by then, and be written only after the second round has the word.
    """
    vacant, places = list(_IN_PLACE), {}
    for spot in _IN_PLACE:
        if _is_soon_needed(spot, planes=4):
            continue  # it may stay in a register
        for place in vacant:
            if _needed_in(place) < _made_in(spot) and _needed_in(spot) < _made_in(place):
                vacant.remove(place)
                places[spot] = place
                break
    return places


def _odd(parities: Columns) -> list[Value]:
    return values_of([parities[column] for column in COLUMNS if column.half])

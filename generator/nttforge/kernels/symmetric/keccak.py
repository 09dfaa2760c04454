"""The Keccak-f[1600] permutation. Rounds go back and forth between the state and the stack.

A loop turn is two rounds, or one for size. On Thumb-2 every rotation stays pending until an
instruction can apply it to an operand for free, even between calls.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from nttforge.backend.scratch import Scratch
from nttforge.ir.machine import Machine
from nttforge.ir.nodes import CORE, STACK, Const, Function, Item, Table, Value
from nttforge.kernels.symmetric.keccak_layout import (
    COLUMNS,
    NO_ROTATIONS,
    ROUNDS,
    STATE_BYTES,
    HalfColumn,
    Rotations,
    Spot,
    origin_of,
    round_constants,
    steady_rotations,
)
from nttforge.kernels.symmetric.words import Word, Words, rotated_right

_HALVES = ("even", "odd")
_REGISTERS_TO_ACCUMULATE = 12  # five sums, a plane of five words, a mask and a pointer
Plane = tuple[int, int]  # y and half: the five words that chi combines
Columns = Mapping[HalfColumn, Word]
# One half after the other. Neighbours share two or three of theta's terms, and the middle two five.
_PLANES = [*((y, 0) for y in (1, 2, 0, 3, 4)), *((y, 1) for y in (1, 3, 0, 2, 4))]


def rotations_for(machine: Machine) -> Rotations:
    return steady_rotations() if Words(machine).defers else NO_ROTATIONS


def permute(machine: Machine, rounds_per_turn: int) -> Function:
    code, scratch, state = Words(machine), Scratch(), Value("state")
    table = _round_constants(rotations_for(machine))
    constants = code.pointer(Const(table.name), "round constants")
    accumulates = len(machine.banks[CORE].work) >= _REGISTERS_TO_ACCUMULATE
    rounds = (_Accumulating if accumulates else _Rereading)(code, scratch, constants)
    if rounds_per_turn == 1:
        rounds.one_a_turn(state)
    else:
        rounds.two_a_turn(state)
    return Function((state,), tuple(code.nodes), (table,), scratch.size)


def _round_constants(rotations: Rotations) -> Table:
    """Odd half first. Read in order, each would step the pointer, which is then saved again."""
    entries = tuple(
        rotated_right(halves[half], -rotations.of(Spot(0, 0, half)))
        for halves in round_constants()
        for half in (1, 0)
    )
    return Table("nttforge_keccak_round_constants", 4, entries, "iota's constants, kept as lane 0")


class _Rounds(ABC):
    """The steps of a round. Subclasses choose their order, and where the parities come from."""

    def __init__(self, code: Words, scratch: Scratch, constants: Value) -> None:
        self.code, self.scratch, self.constants = code, scratch, constants
        self.rotations = rotations_for(code.machine)

    @abstractmethod
    def start(self, state: Value) -> list[Value]:
        """What a round is handed, for the first one."""

    @abstractmethod
    def round(self, old: Value, new: Value, handed: Sequence[Value], round_: int) -> list[Value]:
        """Gives what it hands to the next one. `round_` counts within the turn."""

    @abstractmethod
    def two_a_turn(self, state: Value) -> None:
        """The state ends each turn where it began, so the stack needs no pointer."""

    def one_a_turn(self, state: Value) -> None:
        """Two pointers change places."""
        code, copy = self.code, self.scratch.reserve(STATE_BYTES)
        first = self.start(state)
        with code.loop(
            ROUNDS, {self.constants: 8}, [state, code.address(STACK, copy), *first]
        ) as turn:
            old, new, *handed = turn.state
            handed = self.round(old, new, handed, 0)
            turn.state = [code.pointer(new, "old state"), code.pointer(old, "new state"), *handed]

    def read(self, state: Value, spot: Spot) -> Word:
        note = f"lane ({spot.x}, {spot.y}), {_HALVES[spot.half]} bits"
        return Word(self.code.load(state, spot.offset, note=note), self.rotations.of(spot))

    def theta_terms(self, parities: Columns) -> Columns:
        """Each term shares a parity with the next, so few more than ten words are ever live."""
        code, terms = self.code, {}
        code.remark("Theta: a term for each column, from the parities on either side")
        for step in reversed(range(10)):
            column = HalfColumn(2 * step % 5, step % 2)
            right = code.rotate_left(parities[column.right], 1 - column.half)
            note = f"term of column {column.x}, {_HALVES[column.half]} bits"
            terms[column] = code.bitwise("eor", parities[column.left], right, note)
        return terms

    def start_plane(self, plane: Plane) -> None:
        self.code.remark(f"Theta, rho, pi and chi: plane {plane[0]}, {_HALVES[plane[1]]} bits")

    def moved_to(self, spot: Spot, word: Word, terms: Columns) -> Word:
        """Theta, rho and pi, of the word that they bring to `spot`."""
        origin, by = origin_of(spot)
        return self.code.rotate_left(self.code.bitwise("eor", terms[origin.column], word), by)

    def chi(self, spot: Spot, own: Word, next_: Word, beyond: Word, round_: int) -> Word:
        """With iota."""
        code = self.code
        mask = code.bitwise("bic", beyond, next_)
        word = code.bitwise("eor", own, mask, f"new lane ({spot.x}, {spot.y})")
        if spot.x or spot.y:
            return word
        constant = code.load(self.constants, 8 * round_ + 4 * (1 - spot.half), note="iota")
        return code.bitwise("eor", word, Word(constant, word.pending))


class _State(NamedTuple):
    pointer: Value
    words: Mapping[Spot, Word]  # those that are values, and are not in memory


class _Accumulating(_Rounds):
    """Sums the next round's parities as each word is made: five registers, and no second read.

    Between turns the even parities wait on the stack, and the odd ones are handed on.
    """

    def __init__(self, code: Words, scratch: Scratch, constants: Value) -> None:
        super().__init__(code, scratch, constants)
        self.slots = [scratch.reserve() for _ in range(5)]

    def start(self, state: Value) -> list[Value]:
        sums: dict[HalfColumn, Word] = {}
        for plane in _PLANES:
            for spot in _spots(*plane):
                self.accumulate(sums, spot, self.read(state, spot), ends_turn=True)
        return _odd(sums)

    def round(self, old: Value, new: Value, handed: Sequence[Value], round_: int) -> list[Value]:
        return _odd(self.steps(_State(old, {}), _State(new, {}), self.parities(handed), round_)[1])

    def two_a_turn(self, state: Value) -> None:
        """The words between the two rounds are plain values, so the scheduler spills them or not.

        Words that are made last and needed first are handed on too.
        """
        code = self.code
        needed_first = [origin_of(spot)[0] for spot in _spots(*_PLANES[0])]
        kept = [spot for spot in needed_first if (spot.y, spot.half) in _PLANES[-2:]]
        first = [*self.start(state), *_values([self.read(state, spot) for spot in kept])]
        with code.loop(ROUNDS // 2, {self.constants: 16}, first) as turn:
            odd, rest = turn.state[:5], zip(kept, turn.state[5:], strict=True)
            ends = _State(state, {spot: Word(x, self.rotations.of(spot)) for spot, x in rest})
            words, parities = self.steps(ends, None, self.parities(odd), 0)
            words, parities = self.steps(_State(state, words), ends, parities, 1)
            turn.state = [*_odd(parities), *_values([words[spot] for spot in kept])]
        for spot, value in zip(kept, turn.state[5:], strict=True):
            code.store(state, spot.offset, value)

    def parities(self, odd: Sequence[Value]) -> Columns:
        even = [self.code.load(STACK, slot, note="parity") for slot in self.slots]
        pending, found = self.rotations.of_parity, zip(COLUMNS, (*even, *odd), strict=True)
        return {column: Word(item, pending.get(column, 0)) for column, item in found}

    def steps(
        self, old: _State, new: _State | None, parities: Columns, round_: int
    ) -> tuple[dict[Spot, Word], Columns]:
        """Gives the new words and parities. It stores what `new` has in memory, if anything."""
        terms, words = self.theta_terms(parities), {}
        sums: dict[HalfColumn, Word] = {}
        for index in range(len(_PLANES)):
            for spot, word in self.plane(old, index, terms, round_):
                words[spot] = word
                if new and spot not in new.words:
                    self.code.store(new.pointer, spot.offset, word.item)
                self.accumulate(sums, spot, word, ends_turn=new is not None)
        return words, sums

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
                word = old.words.get(origin) or self.read(old.pointer, origin)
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


class _Rereading(_Rounds):
    """Reads the state again for the parities, in the order of memory, as ldm and stm want it.

    The last five words are handed from round to round, and start the odd parities.
    """

    def start(self, state: Value) -> list[Value]:
        return _values([self.read(state, spot) for spot in _spots(4, 1)])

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
            for spot in _spots(y, half):
                self.code.store(pointer, spot.offset - start, words[spot.x].item)
        return _values(words)

    def plane(
        self, old: Value, plane: Plane, terms: Columns, round_: int, downwards: bool
    ) -> list[Word]:
        """In this order each mask but the first can overwrite an input that is finished with.

        A new word serves for the old one in the mask on its left: they agree wherever that looks.
        """
        self.start_plane(plane)
        spots = _spots(*plane)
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
        spots = [spot for y in planes for spot in _spots(y, half)]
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


def _spots(y: int, half: int) -> list[Spot]:
    return [Spot(x, y, half) for x in range(5)]


def _by_urgency(index: int) -> list[Spot]:
    """A plane's spots: first those with a term of the plane before, last those with the next's."""

    def terms_of(planes: Sequence[Plane]) -> set[HalfColumn]:
        return {origin_of(spot)[0].column for plane in planes for spot in _spots(*plane)}

    held, wanted = terms_of(_PLANES[:index][-1:]), terms_of(_PLANES[index + 1 :][:1])
    term = {spot: origin_of(spot)[0].column for spot in _spots(*_PLANES[index])}
    return sorted(term, key=lambda spot: (term[spot] not in held, term[spot] in wanted))


def _odd(parities: Columns) -> list[Value]:
    return _values([parities[column] for column in COLUMNS if column.half])


def _values(words: Sequence[Word]) -> list[Value]:
    return [word.item for word in words if isinstance(word.item, Value)]

"""The Keccak-f[1600] permutation. Rounds go back and forth between the state and the stack.

A loop turn is two rounds, or one for size. On Thumb-2 every rotation stays pending until an
instruction can apply it to an operand for free, even between calls.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise, permutations

from nttforge.backend.scratch import Scratch
from nttforge.ir.machine import Machine
from nttforge.ir.nodes import CORE, STACK, Const, Function, Item, Table, Value
from nttforge.kernels.symmetric.keccak_layout import (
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


def rotations_for(machine: Machine) -> Rotations:
    return steady_rotations() if Words(machine).defers else NO_ROTATIONS


def permute(machine: Machine, rounds_per_turn: int) -> Function:
    """With one round a turn, two pointers change places; with two, the stack needs no pointer."""
    code, scratch = Words(machine), Scratch()
    scratch.reserve(STATE_BYTES)
    state = Value("state")
    table = _round_constants(rotations_for(machine))
    constants = code.pointer(Const(table.name), "round constants")
    accumulates = len(machine.banks[CORE].work) >= _REGISTERS_TO_ACCUMULATE
    rounds = _Accumulating(code, scratch, constants) if accumulates else _Rereading(code, constants)
    first = rounds.start(state)
    if rounds_per_turn == 1:
        with code.loop(ROUNDS, {constants: 8}, [state, code.address(STACK), *first]) as turn:
            old, new, *words = turn.state
            words = rounds.round(old, new, words, 0)
            turn.state = [code.pointer(new, "old state"), code.pointer(old, "new state"), *words]
    else:
        with code.loop(ROUNDS // 2, {constants: 16}, first) as turn:
            turn.state = rounds.round(STACK, state, rounds.round(state, STACK, turn.state, 0), 1)
    return Function((state,), tuple(code.nodes), (table,), scratch.size)


def _round_constants(rotations: Rotations) -> Table:
    entries = tuple(
        rotated_right(word, -rotations.of(Spot(0, 0, half)))
        for halves in round_constants()
        for half, word in enumerate(halves)
    )
    return Table("nttforge_keccak_round_constants", 4, entries, "iota's constants, kept as lane 0")


class _Rounds:
    """The steps of a round. Subclasses choose their order, and where the parities come from."""

    def __init__(self, code: Words, constants: Value) -> None:
        self.code = code
        self.constants = constants
        self.rotations = rotations_for(code.machine)

    def read(self, state: Value, spot: Spot) -> Word:
        note = f"lane ({spot.x}, {spot.y}), {_HALVES[spot.half]} bits"
        return Word(self.code.load(state, spot.offset, note=note), self.rotations.of(spot))

    def theta_terms(self, parities: Mapping[HalfColumn, Word]) -> dict[HalfColumn, Word]:
        """Each term shares a parity with the next, so few more than ten words are ever live."""
        code, terms = self.code, {}
        code.remark("Theta: a term for each column, from the parities on either side")
        for step in reversed(range(10)):
            column = HalfColumn(2 * step % 5, step % 2)
            right = code.rotate_left(parities[column.right], 1 - column.half)
            note = f"term of column {column.x}, {_HALVES[column.half]} bits"
            terms[column] = code.bitwise("eor", parities[column.left], right, note)
        return terms

    def plane(
        self, old: Value, spots: Sequence[Spot], terms: Mapping[HalfColumn, Word], round_: int
    ) -> Iterator[tuple[Spot, Word]]:
        """The new words of `spots`, whose inputs are read in that order."""
        code, (_, y, half) = self.code, spots[0]
        code.remark(f"Theta, rho, pi and chi: plane {y}, {_HALVES[half]} bits")
        row: dict[int, Word] = {}
        for spot in spots:
            origin, by = origin_of(spot)
            word = self.read(old, origin)
            row[spot.x] = code.rotate_left(code.bitwise("eor", terms[origin.column], word), by)
        # From the right, three of the five masks can overwrite an input that is finished with.
        for x in reversed(range(5)):
            mask = code.bitwise("bic", row[(x + 2) % 5], row[(x + 1) % 5])
            word = code.bitwise("eor", row[x], mask, f"new lane ({x}, {y})")
            if x == y == 0:
                constant = code.load(self.constants, 8 * round_ + 4 * half, note="iota")
                word = code.bitwise("eor", word, Word(constant, word.pending))
            yield Spot(x, y, half), word


class _Accumulating(_Rounds):
    """Sums the next round's parities as each word is made: five registers, and no second read.

    The even parities wait on the stack, and the odd ones are handed from round to round.
    """

    def __init__(self, code: Words, scratch: Scratch, constants: Value) -> None:
        super().__init__(code, constants)
        self.slots = [scratch.reserve() for _ in range(5)]
        self.planes = _planes_sharing_terms()

    def start(self, state: Value) -> list[Value]:
        sums: dict[HalfColumn, Word] = {}
        for y, half in self.planes:
            for spot in _spots(y, half):
                self.accumulate(sums, spot, self.read(state, spot))
        return _values([sums[HalfColumn(x, 1)] for x in range(5)])

    def round(self, old: Value, new: Value, odd: Sequence[Value], round_: int) -> list[Value]:
        even = [self.code.load(STACK, slot, note="parity") for slot in self.slots]
        pending = self.rotations.of_parity
        terms = self.theta_terms(
            {
                HalfColumn(x, half): Word(item, pending.get(HalfColumn(x, half), 0))
                for half, items in enumerate((even, odd))
                for x, item in enumerate(items)
            }
        )
        sums: dict[HalfColumn, Word] = {}
        recent: set[HalfColumn] = set()
        for plane in self.planes:
            spots = sorted(_spots(*plane), key=lambda s: origin_of(s)[0].column not in recent)
            for spot, word in self.plane(old, spots, terms, round_):
                self.code.store(new, spot.offset, word.item)
                self.accumulate(sums, spot, word)
            recent = _terms_of(plane)
        return _values([sums[HalfColumn(x, 1)] for x in range(5)])

    def accumulate(self, sums: dict[HalfColumn, Word], spot: Spot, word: Word) -> None:
        if total := sums.get(spot.column):
            # A sum takes the pending rotation of its first operand.
            leads = word.pending == self.rotations.of_parity.get(spot.column)
            first, second = (word, total) if leads else (total, word)
            word = self.code.bitwise("eor", first, second, "parity")
        sums[spot.column] = word
        if (spot.y, spot.half) == self.planes[4]:
            self.code.store(STACK, self.slots[spot.x], word.item)


class _Rereading(_Rounds):
    """Reads the state again for the parities, in the order of memory, as ldm and stm want it.

    The last five words are handed from round to round, and start the odd parities.
    """

    def start(self, state: Value) -> list[Value]:
        return _values([self.read(state, spot) for spot in _spots(4, 1)])

    def round(self, old: Value, new: Value, last: Sequence[Value], round_: int) -> list[Value]:
        self.code.remark("Parities of the columns")
        odd = self.parities(old, 1, range(4), last)
        terms = self.theta_terms(odd | self.parities(old, 0, range(5), ()))
        words: dict[Spot, Word] = {}
        for index, (half, y) in enumerate((half, y) for half in range(2) for y in range(5)):
            # Sweeping up and down in turn moves the pointer once a plane.
            spots = sorted(
                _spots(y, half), key=lambda s: origin_of(s)[0].offset, reverse=index % 2 == 1
            )
            words = dict(self.plane(old, spots, terms, round_))
            pointer, start = self.stepping_pointer(new, Spot(0, y, half))
            for spot in _spots(y, half):
                self.code.store(pointer, spot.offset - start, words[spot].item)
        return _values([words[spot] for spot in _spots(4, 1)])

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


def _terms_of(plane: Plane) -> set[HalfColumn]:
    return {origin_of(spot)[0].column for spot in _spots(*plane)}


def _planes_sharing_terms() -> list[Plane]:
    """One half after the other, in an order that finds many terms still in registers.

    Plane 0 leads, since iota needs a register and no parity has one yet.
    """

    def shared(planes: list[Plane]) -> int:
        return sum(min(len(_terms_of(a) & _terms_of(b)), 3) for a, b in pairwise(planes))

    even, odd = (
        [[(y, half) for y in (0, *ys)] for ys in permutations(range(1, 5))] for half in (0, 1)
    )
    # The last even plane is followed by the first odd one.
    return max(even, key=lambda planes: shared([*planes, (0, 1)])) + max(odd, key=shared)


def _values(words: Sequence[Word]) -> list[Value]:
    return [word.item for word in words if isinstance(word.item, Value)]

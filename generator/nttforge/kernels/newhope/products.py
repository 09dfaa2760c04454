"""Entry-wise products mod q, fused with packing into 14-bit fields and with unpacking.

unpack_mul leaves Plantard's factor of -2^-32 for the inverse transform to remove.
"""

from collections.abc import Iterator

from nttforge.idioms.products.reducers import cheapest_fraction
from nttforge.idioms.scope import Scope
from nttforge.ir.machine import Machine
from nttforge.ir.nodes import Function, Item, Op, Value
from nttforge.ir.operations import MUL_ADD, MUL_HIGH_ROUNDED
from nttforge.kernels.newhope import Q
from nttforge.kernels.symmetric.words import WORD, Words
from nttforge.numbers.interval import INT16, UINT16, Interval, unsigned

GROUP = 32
FIELD_BITS = 14
GROUP_BYTES = GROUP * FIELD_BITS // 8
LARGEST_SAMPLE = 5 * Q - 1
PRODUCT_SCALE = -pow(WORD, -1, Q) % Q


def mul_add_pack(machine: Machine, signed: bool, per_turn: int) -> Function:
    code = Words(machine)
    packed, a, s, e = map(Value, ("packed", "a", "s", "e"))
    kind, unit = "s16" if signed else "u16", _unit(per_turn)
    bound = Interval(0, LARGEST_SAMPLE + 1) * _spectrum(signed)  # e is as one more s
    steps = {packed: per_turn * FIELD_BITS // 8} | dict.fromkeys((a, s, e), 2 * per_turn)
    with code.turns(GROUP // per_turn, steps):
        pending: Item | None = None
        for index in range(per_turn):
            factors = code.load(a, 2 * index, "u16"), code.load(s, 2 * index, kind)
            if machine.has(MUL_ADD):
                total = code.op(MUL_ADD, *factors, code.load(e, 2 * index, kind), note="a s + e")
            else:
                product = code.op("mul", *factors)
                total = code.op("add", product, code.load(e, 2 * index, kind), note="a s + e")
            field = _reduced(code, total, bound, 1, Interval(0, Q - 1), "in [0, q)")
            for offset, shift in _pieces(index, unit):
                if pending is None:
                    pending = code.shift(field, shift)
                else:
                    pending = code.with_shifted("orr", pending, field, shift)
                if shift + FIELD_BITS >= unit:
                    code.store(packed, offset, pending, str(unit))
                    pending = None
    return Function((packed, a, s, e), tuple(code.nodes))


def _reduced(
    code: Words, x: Value, bound: Interval, factor: int, target: Interval, note: str
) -> Item:
    scope = Scope(code, Q)
    result = cheapest_fraction(code.machine, Q, bound, factor, target).emit(scope, x)
    last = code.nodes.pop()
    assert isinstance(last, Op)
    code.nodes.append(last._replace(note=note))
    return result


def _spectrum(signed: bool) -> Interval:
    return INT16 if signed else UINT16


def product_range(machine: Machine, signed: bool) -> tuple[int, int]:
    if not signed:
        return 0, Q
    return (-(Q // 2), Q // 2) if machine.has(MUL_HIGH_ROUNDED) else (-(Q // 2) - 1, Q // 2)


def unpack_mul(machine: Machine, signed: bool, per_turn: int) -> Function:
    code = Words(machine)
    r, packed, s = map(Value, ("r", "packed", "s"))
    unit = _unit(per_turn)
    steps = {r: 2 * per_turn, packed: per_turn * FIELD_BITS // 8, s: 2 * per_turn}
    bound = unsigned(FIELD_BITS) * _spectrum(signed)
    gives = Interval(*product_range(machine, signed))
    by_halves = signed and machine.has("smulbb", MUL_HIGH_ROUNDED)
    with code.turns(GROUP // per_turn, steps):
        units: dict[int, Value] = {}
        for index in range(per_turn):
            for offset, _ in _pieces(index, unit):
                if offset not in units:
                    units[offset] = code.load(packed, offset, "32" if unit == 32 else f"u{unit}")
            field = _field(code, [(units[at], shift) for at, shift in _pieces(index, unit)], unit)
            if not by_halves:
                x = code.op("mul", field, code.load(s, 2 * index, "s16" if signed else "u16"))
            elif index % 2 == 0:
                pair = code.load(s, 2 * index)  # its top half is for the next entry
                x = code.op("smulbb", field, pair)
            else:
                x = code.op("smulbt", field, pair)
            entry = _reduced(code, x, bound, PRODUCT_SCALE, gives, f"entry {index}")
            code.store(r, 2 * index, entry, "16")
    return Function((r, packed, s), tuple(code.nodes))


def _unit(per_turn: int) -> int:
    """The widest access, in bits, that stays aligned from turn to turn."""
    return min(2 * per_turn, 32)


def _pieces(index: int, unit: int) -> Iterator[tuple[int, int]]:
    """The byte offsets of the units that hold a field, and where its bit 0 falls in each."""
    start = FIELD_BITS * index
    for number in range(start // unit, (start + FIELD_BITS - 1) // unit + 1):
        yield number * unit // 8, start - number * unit


def _field(code: Words, pieces: list[tuple[Value, int]], unit: int) -> Item:
    (word, low), *rest = pieces
    if not rest and low + FIELD_BITS < unit:
        return code.field(word, low, FIELD_BITS)
    field, inserts = code.shift(word, -low), code.machine.has("bfi")
    for word, shift in rest:
        if inserts:
            field = code.op("bfi", field, word, -shift, min(unit, FIELD_BITS + shift))
        else:
            field = code.with_shifted("orr", field, word, -shift)
    is_clean = inserts or pieces[-1][1] + FIELD_BITS == unit
    return field if is_clean else code.field(field, 0, FIELD_BITS)

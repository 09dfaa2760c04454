"""Entry-wise products mod q, fused with packing into 14-bit fields and with unpacking.

x / q is taken as a 32-bit fraction and multiplied by q. unpack_mul uses Plantard's reduction, which
leaves a factor of -2^-32 for the inverse transform to remove.
"""

from collections.abc import Iterator

from nttforge.ir.machine import Machine
from nttforge.ir.nodes import Function, Item, Value
from nttforge.ir.operations import MUL_ADD, MUL_HIGH_ADD, MUL_HIGH_ROUNDED, MUL_WIDE_UNSIGNED
from nttforge.kernels.newhope import Q
from nttforge.kernels.symmetric.words import WORD, Words

GROUP = 32
FIELD_BITS = 14
GROUP_BYTES = GROUP * FIELD_BITS // 8
LARGEST_SAMPLE = 5 * Q - 1
PRODUCT_SCALE = -pow(WORD, -1, Q) % Q
_Q_INVERSE = pow(Q, -1, WORD)


def mul_add_pack(machine: Machine, signed: bool, per_turn: int) -> Function:
    code = Words(machine)
    packed, a, s, e = map(Value, ("packed", "a", "s", "e"))
    kind, unit = "s16" if signed else "u16", _unit(per_turn)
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
            field = _canonical(code, total, signed)
            for offset, shift in _pieces(index, unit):
                if pending is None:
                    pending = code.shift(field, shift)
                else:
                    pending = code.with_shifted("orr", pending, field, shift)
                if shift + FIELD_BITS >= unit:
                    code.store(packed, offset, pending, str(unit))
                    pending = None
    return Function((packed, a, s, e), tuple(code.nodes))


def _canonical(code: Words, x: Value, signed: bool) -> Value:
    """x mod q in [0, q). The fractional part of x / q, taken a little high, is multiplied by q."""
    q, note = code.const(Q, "q"), "in [0, q)"
    if signed and code.machine.has(MUL_HIGH_ADD, MUL_WIDE_UNSIGNED):
        high = round(WORD / Q)
        low = code.const(WORD * WORD // Q - high * WORD, "2^64 / q, low word")
        rough = code.op(MUL_ADD, x, code.const(high, "2^32 / q"), q)  # any small bias will do
        return code.wide(MUL_WIDE_UNSIGNED, code.op(MUL_HIGH_ADD, x, low, rough), q, note=note)[1]
    if signed:
        x = code.op("add", x, code.const((LARGEST_SAMPLE + 1) << 15, "a multiple of q"))
    # Each half of x has its own constant. Both round up, by under 2^17 in all: a third of 2^32 / q.
    per_unit, per_half = -(-WORD // Q), -(-(WORD << 16) // Q)
    upper = code.op("mul", code.shift(x, -16), code.const(per_half - (per_unit << 16), "2^48 / q"))
    fraction = code.multiply_add(x, code.const(per_unit, "2^32 / q"), upper)
    return _times_q(code, fraction, False, note)


def product_range(machine: Machine, signed: bool) -> tuple[int, int]:
    if not signed:
        return 0, Q
    return (-(Q // 2), Q // 2) if machine.has(MUL_HIGH_ROUNDED) else (-(Q // 2) - 1, Q // 2)


def unpack_mul(machine: Machine, signed: bool, per_turn: int) -> Function:
    """Plantard's reduction: the high word of q times (x / q mod 2^32) is -x / 2^32 mod q."""
    code = Words(machine)
    r, packed, s = map(Value, ("r", "packed", "s"))
    unit = _unit(per_turn)
    steps = {r: 2 * per_turn, packed: per_turn * FIELD_BITS // 8, s: 2 * per_turn}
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
            fraction = code.op("mul", x, code.const(_Q_INVERSE, "1/q mod 2^32"))
            code.store(r, 2 * index, _times_q(code, fraction, signed, f"entry {index}"), "16")
    return Function((r, packed, s), tuple(code.nodes))


def _times_q(code: Words, fraction: Value, signed: bool, note: str) -> Value:
    """The integer k, given fraction * q / 2^32 within 1/8 of k; if unsigned, in [k, k + 3/4]."""
    q = code.const(Q, "q")
    if signed and code.machine.has(MUL_HIGH_ROUNDED):
        return code.op(MUL_HIGH_ROUNDED, fraction, q, note=note)
    # The first shift loses under 3/16 of a unit, and each 1 that is added gains as much.
    shift = "asr" if signed else "lsr"
    top = code.add(code.op(shift, fraction, 16), 2 if signed else 1)
    return code.op(shift, code.op("mul", top, q), 16, note=note)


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

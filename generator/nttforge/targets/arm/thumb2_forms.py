"""The 32-bit Thumb instructions of Armv7-M and Armv8-M Mainline, with their 16-bit spellings."""

from collections.abc import Callable, Sequence

from nttforge.ir.machine import Argument, Form, Reg

R = Reg.WORK
Short = Callable[[Sequence[Argument]], str | None]
ACCESSES = {"32": ("", 4), "u16": ("h", 2), "s16": ("sh", 2), "u8": ("b", 1)}
STORES = {"32": ("", 4), "16": ("h", 2), "8": ("b", 1)}
REACH = range(4096)
_LOW = {f"r{number}" for number in range(8)}
_SHIFTS = ("lsl", "lsr", "asr", "ror")
_PACKED = "uadd16 usub16 sadd16 ssub16 uadd8 usub8 sasx ssax uasx usax sel usad8"
_PRODUCTS = "smulbb smulbt smultb smultt smulwb smulwt smuad smuadx smusd smusdx smmul smmulr"
_ACCUMULATING = (
    "smlabb smlabt smlatb smlatt smlawb smlawt smlad smladx smlsd smlsdx smmla smmlar smmls smmlsr "
    "usada8"
)


class _ModifiedImmediate:
    """A byte at any rotation, or repeated across the word."""

    def __contains__(self, number: object) -> bool:
        if not isinstance(number, int) or not 0 <= number < 1 << 32:
            return False
        low, second = number & 0xFF, number & 0xFF00
        repeats = (low * 0x0001_0001, low * 0x0101_0101, second * 0x0001_0001)
        return number in repeats or number // (number & -number) < 256


IMMEDIATE = _ModifiedImmediate()


def wide(
    text: str, *operands: Reg | range | _ModifiedImmediate, short: Short | None = None
) -> Form:
    return Form(text, operands, size=4, short=short)


def all_low(text: str, allowed: range = range(0)) -> Short:
    """Spelt `text` if every register is low, and the immediate is in `allowed`."""

    def spell(arguments: Sequence[Argument]) -> str | None:
        fits = all(a in allowed if isinstance(a, int) else a in _LOW for a in arguments)
        return text.format(*arguments) if fits else None

    return spell


def _in_place(text: str, commutes: bool, allowed: range = range(0)) -> Short:
    """For instructions whose 16-bit encoding overwrites an operand."""

    def spell(arguments: Sequence[Argument]) -> str | None:
        result, x, y = arguments
        other = y if result == x else x if commutes and result == y else None
        return None if other is None else all_low(text, allowed)((result, other))

    return spell


def _first(*spellings: Short) -> Short:
    return lambda arguments: next(filter(None, (spell(arguments) for spell in spellings)), None)


def memory_form(text: str, size: int, kind: str, short: bool = True) -> Form:
    """`text` has a {w} where the width suffix goes."""

    def spell(arguments: Sequence[Argument]) -> str | None:
        on_stack = "sp" in text or "sp" in arguments
        if not short or (on_stack and size != 4):
            return None
        offsets = range(0, 1024 if on_stack else 32 * size, size)
        if all_low("", offsets)([a for a in arguments if a != "sp"]) is None:
            return None
        return text.replace("{w}", "").format(*arguments)

    operands = (R, REACH) if kind == "load" else (R, REACH, R)
    cycles = 2 if kind == "load" else 1
    return Form(text.replace("{w}", ".w"), operands, (), cycles, 4, kind, short=spell)


def base_forms(accumulate_cycles: int) -> dict[str, tuple[Form, ...]]:
    three = "{0}, {1}, {2}"
    forms: dict[str, tuple[Form, ...]] = {
        "mul": (wide(f"mul {three}", R, R, short=_in_place("muls {0}, {1}, {0}", True)),),
        "mvn": (wide("mvn.w {0}, {1}", R, short=all_low("mvns {0}, {1}")),),
        "neg": (wide("rsb.w {0}, {1}, #0", R, short=all_low("rsbs {0}, {1}, #0")),),
        "rbit": (wide("rbit {0}, {1}", R),),
        "orn": (wide(f"orn {three}", R, R),),
        "compare": (Form("cmp {0}, {1}", (R, R)),),
        "count_down": (wide("subs.w {0}, {1}, #1", R, short=all_low("subs {0}, {1}, #1")),),
        "stack_address": (wide("addw {0}, {1}, #{2}", R, REACH),),
        "bfi": (Form("bfi {0}, {2}, #{3}, #{4}", (R, R, range(32), range(1, 33)), (0,), size=4),),
    }
    for name in ("add", "sub"):
        short = _first(
            _in_place(f"{name}s {{0}}, #{{1}}", False, range(256)),
            all_low(f"{name}s {{0}}, {{1}}, #{{2}}", range(8)),
        )
        forms[name] = (
            wide(f"{name}.w {three}", R, R, short=all_low(f"{name}s {three}")),
            wide(f"{name}.w {{0}}, {{1}}, #{{2}}", R, IMMEDIATE, short=short),
            wide(f"{name}w {{0}}, {{1}}, #{{2}}", R, REACH),
        )
    for name in ("and", "orr", "eor", "bic", "rsb"):
        in_place = _in_place(f"{name}s {{0}}, {{1}}", name != "bic") if name != "rsb" else None
        forms[name] = (
            wide(f"{name}.w {three}", R, R, short=in_place),
            wide(f"{name}{'.w' * (name == 'rsb')} {{0}}, {{1}}, #{{2}}", R, IMMEDIATE),
        )
    for shift in _SHIFTS:
        by_immediate = all_low(f"{shift}s {{0}}, {{1}}, #{{2}}", range(1, 32 * (shift != "ror")))
        forms[shift] = (
            wide(f"{shift}.w {{0}}, {{1}}, #{{2}}", R, range(1, 32), short=by_immediate),
            wide(f"{shift}.w {three}", R, R),
        )
        for name in ("add", "sub", "rsb", "and", "orr", "eor", "bic", "orn"):
            forms[f"{name}_{shift}"] = (
                wide(f"{name} {three}, {shift} #{{3}}", R, R, range(1, 32)),
            )
    for name in ("sxth", "uxth", "sxtb", "uxtb", "rev", "rev16"):
        forms[name] = (wide(f"{name}.w {{0}}, {{1}}", R, short=all_low(f"{name} {{0}}, {{1}}")),)
    for name in ("ubfx", "sbfx"):
        forms[name] = (wide(f"{name} {{0}}, {{1}}, #{{2}}, #{{3}}", R, range(32), range(1, 33)),)
    for name in ("mla", "mls"):
        forms[name] = (Form(f"{name} {three}, {{3}}", (R, R, R), (), accumulate_cycles, 4),)
    for kind, (suffix, size) in ACCESSES.items():
        text = f"ldr{suffix}{{w}} {{0}}, [{{1}}, #{{2}}]"
        forms[f"load_{kind}"] = (memory_form(text, size, "load", short=suffix != "sh"),)
        text = f"ldr{suffix}.w {{0}}, [{{1}}, {{2}}]"
        forms[f"load_{kind}_indexed"] = (Form(text, (R, R), (), 2, 4, "load"),)
    for kind, (suffix, size) in STORES.items():
        text = f"str{suffix}{{w}} {{2}}, [{{0}}, #{{1}}]"
        forms[f"store_{kind}"] = (memory_form(text, size, "store"),)
        text = f"str{suffix}.w {{2}}, [{{0}}, {{1}}]"
        forms[f"store_{kind}_indexed"] = (Form(text, (R, R, R), (), 2, 4, "store"),)
    return forms


def long_multiply_forms() -> dict[str, tuple[Form, ...]]:
    """Results are (low, high); the accumulating ones take (x, y, low, high)."""
    text = "{0}, {1}, {2}, {3}"
    forms = {name: (wide(f"{name} {text}", R, R),) for name in ("smull", "umull")}
    for name in ("smlal", "umlal"):
        forms[name] = (Form(f"{name} {text}", (R, R, R, R), (2, 3), size=4),)
    return dict(forms)


def dsp_forms() -> dict[str, tuple[Form, ...]]:
    three = "{0}, {1}, {2}"
    forms: dict[str, tuple[Form, ...]] = {
        "pkhbt": (wide(f"pkhbt {three}, lsl #{{3}}", R, R, range(32)),),
        "pkhtb": (wide(f"pkhtb {three}, asr #{{3}}", R, R, range(1, 33)),),
    }
    for name in f"{_PACKED} {_PRODUCTS} sxtah uxtah".split():
        forms[name] = (wide(f"{name} {three}", R, R),)
    for name in _ACCUMULATING.split():
        forms[name] = (wide(f"{name} {three}, {{3}}", R, R, R),)
    return forms

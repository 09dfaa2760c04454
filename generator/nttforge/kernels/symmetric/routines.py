"""Each kernel's contract, and the choice among its looped and unrolled forms."""

from collections.abc import Callable, Iterable, Mapping

from nttcheck.spec.contract import DTYPES, Buffer, Condition, Kernel
from nttforge.backend.compile import compile_function
from nttforge.backend.platform import Platform
from nttforge.backend.routine import Routine
from nttforge.ir.nodes import CORE, Function
from nttforge.kernels.newhope import products, reconcile
from nttforge.kernels.symmetric import chacha, keccak, keccak_bytes
from nttforge.kernels.symmetric.keccak_layout import STATE_BYTES

Range = tuple[int, int]
_ANY: Range = (-(1 << 32), 1 << 32)
_BLOCKS = 14  # of SHAKE-128, for one uniform polynomial
_HEADROOM = DTYPES["int16"].range[1] - chacha.NOISE_BOUND


def symmetric_routines(
    group: str, platform: Platform, signed: bool | None = None
) -> tuple[Routine, ...]:
    """The functions of one group of kernels.h, in the forms that suit the platform.

    `signed` says how spectra, products and the input of Rec are read. By default they are signed
    where that is free.
    """
    if signed is None:
        signed = "load_s16" in platform.machine.memory
    return tuple(GROUPS[group](platform, signed))


def _keccak(platform: Platform, _signed: bool) -> Iterable[Routine]:
    machine, lanes = platform.machine, keccak_bytes.RATE_LANES
    block_bytes = 8 * lanes
    state = _buffer("state", "uint32", STATE_BYTES // 4, _ANY, _ANY)
    turns = {f"{_count(count, 'lane')} a turn": count for count in (1, 3, 7)}
    rounds = 1 if platform.compact else 2
    yield _routine(
        platform,
        _kernel("keccak_permute", state),
        "Keccak-f[1600] on a bit-interleaved state",
        {
            f"{_count(rounds, 'round')} a turn": keccak.permute(
                machine, _registers(platform), rounds
            )
        },
    )
    yield _routine(
        platform,
        _kernel("keccak_absorb", state, _buffer("block", "uint8", block_bytes, _ANY)),
        f"XORs {block_bytes} bytes into the Keccak state",
        {how: keccak_bytes.absorb(machine, lanes, count) for how, count in turns.items()},
        calls=2,
    )
    yield _routine(
        platform,
        _kernel(
            "keccak_extract",
            _buffer("words", "uint16", block_bytes // 2, ensures=_ANY),
            _buffer("state", "uint32", state.length, _ANY),
        ),
        f"the first {block_bytes} bytes of the Keccak state",
        {how: keccak_bytes.extract(machine, lanes, count) for how, count in turns.items()},
        calls=_BLOCKS,
    )


def _keccak_lanes(platform: Platform, _signed: bool) -> Iterable[Routine]:
    """For libraries that keep the state as FIPS 202's 25 lanes, around each permutation."""
    machine, lanes, words = platform.machine, keccak_bytes.LANES, STATE_BYTES // 4
    turns = {f"{_count(count, 'lane')} a turn": count for count in (1, 5, lanes)}
    state, plain = (_buffer(name, "uint32", words, _ANY) for name in ("state", "lanes"))
    yield _routine(
        platform,
        _kernel("keccak_from_lanes", _buffer("state", "uint32", words, ensures=_ANY), plain),
        "a Keccak state from its 25 little-endian lanes",
        {how: keccak_bytes.absorb(machine, lanes, n, overwrites=True) for how, n in turns.items()},
        calls=_BLOCKS,
    )
    yield _routine(
        platform,
        _kernel("keccak_to_lanes", _buffer("lanes", "uint32", words, ensures=_ANY), state),
        "the 25 little-endian lanes of a Keccak state",
        {how: keccak_bytes.extract(machine, lanes, n) for how, n in turns.items()},
        calls=_BLOCKS,
    )


def _chacha(platform: Platform, _signed: bool) -> Iterable[Routine]:
    bound, unrolled = chacha.NOISE_BOUND, not platform.compact
    method = "1 block a turn, " + ("rounds unrolled" if unrolled else "double rounds in a loop")
    for adds in (False, True):
        before, after = ((-_HEADROOM, _HEADROOM), _ANY) if adds else (None, (-bound, bound))
        yield _routine(
            platform,
            _kernel(
                "chacha_noise" + "_add" * adds,
                _buffer("a", "int16", chacha.ENTRIES, before, after),
                _buffer("seed", "uint8", 40, _ANY),
            ),
            f"{'adds' if adds else 'draws'} binomial noise from ChaCha20",
            {method: chacha.noise(platform.machine, _registers(platform), unrolled, adds)},
        )


def _products(platform: Platform, signed: bool) -> Iterable[Routine]:
    machine, dtype, size = platform.machine, "int16" if signed else "uint16", products.GROUP
    s, e = (_buffer(name, dtype, size, _ANY) for name in "se")
    a = _buffer("a", "uint16", size, (0, products.LARGEST_SAMPLE))
    r = _buffer("r", dtype, size, ensures=products.product_range(machine, signed))
    turns = {f"{count} entries a turn": count for count in (4, 8, 16, 32)}
    yield _routine(
        platform,
        _kernel(
            "mul_add_pack", _buffer("packed", "uint8", products.GROUP_BYTES, ensures=_ANY), a, s, e
        ),
        "a * s + e mod q, packed into 14-bit fields",
        {how: products.mul_add_pack(machine, signed, count) for how, count in turns.items()},
        calls=chacha.ENTRIES // size,
    )
    packed = _buffer("packed", "uint8", products.GROUP_BYTES, _ANY)
    yield _routine(
        platform,
        Kernel("nttforge_unpack_mul", "opaque", (r, packed, s), aliases=(("r", "s"),)),
        f"14-bit fields times s, times {products.PRODUCT_SCALE} mod q",
        {how: products.unpack_mul(machine, signed, count) for how, count in turns.items()},
        calls=chacha.ENTRIES // size,
    )


def _reconcile(platform: Platform, signed: bool) -> Iterable[Routine]:
    machine, size = platform.machine, reconcile.KEY_BITS
    helped, found = (1, 1) if platform.compact else (4, 8)
    yield _routine(
        platform,
        _kernel(
            "help_rec",
            _buffer("hints", "uint8", size, ensures=_ANY),
            _buffer("bits", "uint8", size // 8, _ANY, _ANY),
            _buffer("v", "int16", 4 * size, _ANY),
        ),
        "NewHope's HelpRec; the key bits replace the dither",
        {f"{_count(helped, 'key bit')} a turn": reconcile.help_rec(machine, helped)},
    )
    yield _routine(
        platform,
        _kernel(
            "rec",
            _buffer("bits", "uint8", size // 8, ensures=_ANY),
            _buffer("hints", "uint8", size, _ANY),
            _buffer("v", "int16", 4 * size, _ANY if signed else (0, _ANY[1])),
        ),
        "NewHope's Rec",
        {f"{_count(found, 'key bit')} a turn": reconcile.rec(machine, signed, found)},
    )


GROUPS: Mapping[str, Callable[[Platform, bool], Iterable[Routine]]] = {
    "keccak": _keccak,
    "keccak_lanes": _keccak_lanes,
    "chacha": _chacha,
    "products": _products,
    "reconcile": _reconcile,
}


def _routine(
    platform: Platform, kernel: Kernel, summary: str, forms: Mapping[str, Function], calls: int = 1
) -> Routine:
    """The form that is best for a kernel that runs `calls` times for each polynomial."""
    routines = [
        Routine(kernel, compile_function(form, platform.machine, platform.policy), summary, method)
        for method, form in forms.items()
    ]
    return min(routines, key=lambda r: r.compiled.cost.weighed(platform.cycles_per_byte / calls))


def _kernel(name: str, *buffers: Buffer) -> Kernel:
    return Kernel(f"nttforge_{name}", "opaque", buffers)


def _buffer(
    name: str, dtype: str, length: int, requires: Range | None = None, ensures: Range | None = None
) -> Buffer:
    """Ranges are cut to the dtype's own."""
    lowest, highest = DTYPES[dtype].range
    before, after = (
        Condition(DTYPES[dtype], (max(span[0], lowest), min(span[1], highest))) if span else None
        for span in (requires, ensures)
    )
    return Buffer(name, DTYPES[dtype], 4, length, before, after)


def _registers(platform: Platform) -> int:
    return len(set(platform.machine.banks[CORE].work) - platform.policy.banned)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"

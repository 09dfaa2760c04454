"""Fills the protocols' kernels.h with generated code, fitting each transform to its neighbours."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache

from nttcheck.binary.prototypes import read_prototypes
from nttcheck.errors import BadInput, CheckFailed
from nttcheck.spec.contract import Buffer, Condition, Kernel
from nttcheck.spec.cores import CORES, Target, find_core
from nttforge.driver.check import require_proof
from nttforge.driver.draft import Draft
from nttforge.driver.link import assembled
from nttforge.driver.pipeline import compile_units
from nttforge.driver.unit import Unit, UnitRequest
from nttforge.driver.workers import Workers
from nttforge.dsl import BitReverse, InverseNtt, Ntt, Pass, Poly, Ring, Schedule, Transform
from nttforge.exports.bundle import Bundle, Options, c_sources, merge
from nttforge.exports.hardened import hardened_schedule
from nttforge.exports.schemes import Q, Scheme, Transforms
from nttforge.exports.units import group_unit, proved_bundle, schedule_unit, self_wiping
from nttforge.kernels.newhope.products import PRODUCT_SCALE
from nttforge.known_answers import OUR_FAULT
from nttforge.resources import c_schemes

NOISE_BOUND = 16
COEFFICIENT_BOUND = 32767 - NOISE_BOUND  # the protocols add noise to an inverse's output
_DSP_RATE = 0.07  # at the default, 150 cycles of the 512-point transforms would take 2.5 KB

# How the protocols pass polynomials: from a kernel's first buffer, to this buffer of another.
LINKS = (
    ("chacha_noise", "newhope1024_ntt", "a"),
    ("{ring}_ntt", "mul_add_pack", "s"),
    ("{ring}_ntt", "mul_add_pack", "e"),
    ("{ring}_ntt", "unpack_mul", "s"),
    ("unpack_mul", "{ring}_invntt", "a"),
    ("newhope1024_invntt", "rec", "v"),
    ("newhope1024_invntt", "chacha_noise_add", "a"),
    ("chacha_noise_add", "help_rec", "v"),
)


def generated_kernels(schemes: Sequence[Scheme], options: Options, workers: Workers) -> Bundle:
    """Every kernel that the schemes call, each once, proved."""
    core = find_core(options.target)
    if "protocols" not in core.supports:
        raise BadInput(
            f"{schemes[0].name} has generated kernels only for Cortex-M, not for {core.name}",
            fix="use --target host: that C compiles for any 32- or 64-bit processor.",
        )
    groups = {group: group_unit(group, options) for scheme in schemes for group in scheme.groups}
    kernels = {symbol: k for unit in groups.values() for symbol, k in _contracts(unit).items()}
    if "keccak" in groups:  # a back end in the same program may be linked to this copy
        groups["keccak"] = self_wiping(groups["keccak"])
    # For size, only the sampler that adds is generated. The other is C that starts it on zeros.
    one_sampler = options.optimize == "size" and "chacha" in groups
    if one_sampler:
        _, adds = groups["chacha"].requests
        groups["chacha"] = replace(groups["chacha"], requests=(adds,))
    rings = [
        _ring_unit(transforms, kernels, options)
        for transforms in dict.fromkeys(scheme.transforms for scheme in schemes)
    ]
    units = compile_units([*groups.values(), *rings], workers)
    bundle = proved_bundle(units, workers)
    if not one_sampler:
        return bundle
    sampler = next(unit for unit in units if unit.name == groups["chacha"].name)
    premise = _proved_on_zeros(sampler, kernels["nttforge_chacha_noise"], workers)
    return merge([replace(bundle, premises=(premise,)), c_sources("portable", "portable_noise.c")])


def _contracts(unit: UnitRequest) -> dict[str, Kernel]:
    return {request.contract.symbol: request.contract for request in unit.requests}


def _ring_unit(
    transforms: Transforms, neighbours: Mapping[str, Kernel], options: Options
) -> UnitRequest:
    schedule = _schedule(transforms, neighbours["nttforge_unpack_mul"], options)
    # With a natural spectrum, both transforms take bit-reversed input.
    shares = options.optimize == "size" and transforms.spectrum_order == "natural"
    if options.harden:
        schedule, shares = hardened_schedule(schedule), False
    elif shares:
        schedule = _with_shared_passes(schedule, transforms.n.bit_length() - 1)
    unit = schedule_unit(schedule, transforms.name, options, shares)
    check_links({**neighbours, **_contracts(unit)}, transforms.name)
    return unit


def _with_shared_passes(schedule: Schedule, layers: int) -> Schedule:
    """The first passes and the twist are unrolled, to be no slower than passes of their own."""
    pairs, odd = divmod(layers, 2)
    merge = [Pass(1, unroll=4)] * odd
    merge += [Pass(2, unroll=2 if number <= odd else 1) for number in range(pairs)]
    kernels = [
        replace(kernel, merge=merge, unroll=4) if isinstance(kernel, Transform) else kernel
        for kernel in schedule.kernels
    ]
    return replace(schedule, kernels=kernels)


def check_links(kernels: Mapping[str, Kernel], ring: str) -> None:
    """Raises CheckFailed if one kernel's output may leave the range that the next one requires.

    A link is passed over only if kernels.h declares its names, and the schemes lack one of them.
    """
    declared = _declared()
    for symbol in kernels:
        _require_known(symbol, declared, "kernels.h")
    for link in LINKS:
        first, second = (f"nttforge_{part}".format(ring=ring) for part in link[:2])
        _require_known(first, declared, "kernels.h")
        _require_known(second, declared, "kernels.h")
        _require_known(link[2], declared[second], second)
        source, sink = kernels.get(first), kernels.get(second)
        if source and sink:
            _require_known(link[2], [buffer.name for buffer in sink.inputs], second)
            given, taken = _ensures(source.buffers[0]).range, _requires(sink.buffer(link[2])).range
            if given[0] < taken[0] or given[1] > taken[1]:
                raise CheckFailed(
                    f"{first} gives {list(given)}, but {second} takes {list(taken)}", fix=OUR_FAULT
                )


@cache
def _declared() -> dict[str, list[str]]:
    """The names of each kernel's arguments. They are the same on every core."""
    prototypes = read_prototypes(
        c_schemes() / "protocols" / "kernels.h", Target(CORES["cortex-m0"])
    )
    return {symbol: [p.name for p in found.parameters] for symbol, found in prototypes.items()}


def _require_known(name: str, known: Collection[str], owner: str) -> None:
    if name not in known:
        message = f'the links between kernels cannot be checked: {owner} has no "{name}"'
        raise CheckFailed(message, fix=OUR_FAULT)


def _schedule(transforms: Transforms, multiply: Kernel, options: Options) -> Schedule:
    """Transforms that give what the product kernels take, and take what they give."""
    product, _, factor = multiply.buffers
    spectrum, products = _requires(factor), _ensures(product)
    # Unsigned kernels want coefficients that are not negative either.
    lowest = -COEFFICIENT_BOUND if spectrum.dtype.signed else 0
    noise, natural = NOISE_BOUND * transforms.factor, transforms.spectrum_order == "natural"
    forward = Ntt(
        input=Poly(order="bitrev" if natural else "natural", range=(-noise, noise)),
        output=Poly(
            order=transforms.spectrum_order,
            range=spectrum.range,
            dtype="int16" if spectrum.dtype.signed else "uint16",
        ),
    )
    inverse = InverseNtt(
        input=Poly(
            order="bitrev", range=products.range, scale=PRODUCT_SCALE * transforms.factor**2 % Q
        ),
        output=Poly(order="natural", range=(lowest, COEFFICIENT_BOUND)),
    )
    has_dsp = "dsp" in CORES[options.target].features
    return Schedule(
        ring=Ring(Q, transforms.n, psi=transforms.psi),
        target=options.target,
        kernels=[forward, inverse, *([BitReverse()] if natural else [])],
        optimize=_DSP_RATE if options.optimize == "speed" and has_dsp else options.optimize,
        chain=[],  # a product kernel lies between the two
    )


def _proved_on_zeros(sampler: Unit, draws: Kernel, workers: Workers) -> Draft:
    """Raises CheckFailed unless the sampler that adds keeps the promise of `draws` from zeros."""
    (adds,) = sampler.kernels
    a, seed = adds.contract.buffers
    noise = draws.buffers[0].ensures
    zeros = replace(a, requires=replace(_requires(a), range=(0, 0)), ensures=noise)
    narrow = replace(adds, contract=replace(adds.contract, arguments=(zeros, seed)))
    with assembled(replace(sampler, kernels=(narrow,))) as built:
        require_proof(built, workers)
    return built.draft


def _requires(buffer: Buffer) -> Condition:
    assert buffer.requires
    return buffer.requires


def _ensures(buffer: Buffer) -> Condition:
    assert buffer.ensures
    return buffer.ensures

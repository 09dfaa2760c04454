"""Fills the protocols' kernels.h with generated code, fitting each transform to its neighbours."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache

from nttcheck.binary.prototypes import read_prototypes
from nttcheck.errors import BadInput, CheckFailed
from nttcheck.spec.contract import Buffer, Condition, Kernel
from nttcheck.spec.cores import CORES, Target, find_core
from nttforge.backend.allocate.state import Policy
from nttforge.backend.platform import SIZE, SPEED, Platform
from nttforge.driver.check import assembled, require_proof
from nttforge.driver.pipeline import generate, symmetric_routines
from nttforge.driver.unit import Unit
from nttforge.dsl import BitReverse, InverseNtt, Ntt, Poly, Ring, Schedule
from nttforge.exports.bundle import Bundle, Options, c_sources, merge
from nttforge.exports.hardened import hardened_schedule
from nttforge.exports.proved import proved_bundle
from nttforge.exports.schemes import Q, Scheme, Transforms
from nttforge.exports.wiping import self_wiping
from nttforge.kernels.newhope.products import PRODUCT_SCALE
from nttforge.known_answers.kernels import OUR_FAULT
from nttforge.resources import c_schemes

NOISE_BOUND = 16
COEFFICIENT_BOUND = 32767 - NOISE_BOUND  # the protocols add noise to an inverse's output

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


def generated_kernels(schemes: Sequence[Scheme], options: Options) -> Bundle:
    """Every kernel that the schemes call, each once, proved."""
    core, small = find_core(options.target), options.optimize == "size"
    if core.family != "cortex-m":
        raise BadInput(
            f"{schemes[0].name} has generated kernels only for Cortex-M, not for {core.name}",
            fix="use --target host: that C compiles for any 32- or 64-bit processor.",
        )
    platform = Platform(Target(core), Policy(), cycles_per_byte=SIZE if small else SPEED)
    bundles = []
    kernels: dict[str, Kernel] = {}
    for group in dict.fromkeys(group for scheme in schemes for group in scheme.groups):
        options.step(f"generating the {group} kernels")
        found = symmetric_routines(group, platform)
        unit = Unit(f"nttforge_{group}", platform, found, options.command)
        kernels |= unit.contract.kernels
        if group == "keccak":  # a back end in the same program may be linked to this copy
            unit = self_wiping(unit)
        if small and group == "chacha":
            unit = _without_second_sampler(unit)
            bundles.append(c_sources("portable", "portable_noise.c"))
        bundles.append(proved_bundle(unit, options))
    for transforms in dict.fromkeys(scheme.transforms for scheme in schemes):
        schedule = _schedule(transforms, kernels["nttforge_unpack_mul"], options)
        schedule = hardened_schedule(schedule) if options.harden else schedule
        unit = generate(
            schedule, f"nttforge_{transforms.name}", lambda name: options.step(f"generating {name}")
        )
        check_links({**kernels, **unit.contract.kernels}, transforms.name)
        bundles.append(proved_bundle(replace(unit, command=options.command), options))
    return merge(bundles)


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
    return Schedule(
        ring=Ring(Q, transforms.n, psi=transforms.psi),
        target=options.target,
        kernels=[forward, inverse, *([BitReverse()] if natural else [])],
        optimize=options.optimize,
        chain=[],  # a product kernel lies between the two
    )


def _without_second_sampler(unit: Unit) -> Unit:
    """Keeps only the sampler that adds, once it is proved to give noise in range from zeros."""
    draws, adds = unit.routines
    a, seed = adds.contract.buffers
    noise = draws.contract.buffers[0].ensures
    zeros = replace(a, requires=replace(_requires(a), range=(0, 0)), ensures=noise)
    narrow = replace(adds, contract=replace(adds.contract, arguments=(zeros, seed)))
    with assembled(from_zeros := replace(unit, routines=(narrow,))) as built:
        require_proof(from_zeros, built)
    return replace(unit, routines=(adds,))


def _requires(buffer: Buffer) -> Condition:
    assert buffer.requires
    return buffer.requires


def _ensures(buffer: Buffer) -> Condition:
    assert buffer.ensures
    return buffer.ensures

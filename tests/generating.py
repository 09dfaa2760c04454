"""Schedules built in the tests' own process, and drawn at random."""

import re

from nttcheck.cycles.measure import measure
from nttforge import (
    Add,
    BitReverse,
    InverseNtt,
    Ntt,
    Pass,
    Pointwise,
    Poly,
    Reduce,
    Registers,
    Ring,
    Scale,
    Schedule,
    Sub,
)
from nttforge.driver.artifact import routine_for
from nttforge.driver.build import files_of
from nttforge.driver.check import check_drafts
from nttforge.driver.emit import draft_of, render
from nttforge.driver.link import assembled
from nttforge.driver.pipeline import generate
from nttforge.idioms.catalogue import METHODS
from nttforge.resolve.schedule import resolve

CORTEX_M = [
    "cortex-m0",
    "cortex-m0plus",
    "cortex-m3",
    "cortex-m4",
    "cortex-m33",
    "cortex-m33-nodsp",
]


def schedule_of(*kernels, q=12289, n=64, target="cortex-m4", **options):
    return Schedule(ring=Ring(q, n), target=target, kernels=list(kernels), **options)


def build_unit(unit):
    return files_of(check_drafts([draft_of(unit)])[0])


def built(schedule):
    """The output files. It raises unless every kernel is proved and passes under QEMU."""
    return build_unit(generate(schedule, "x"))


def routine_of(schedule):
    """Its first kernel, with the plan and the intermediate forms."""
    return routine_for(resolve(schedule, "x").requests[0])


def measured(schedule):
    with assembled(generate(schedule, "x")) as files:
        return measure(files.image, files.contract)


def assembly(schedule):
    return render(generate(schedule, "x"))["x.S"]


def instructions(text):
    """The lines of code in some assembly, without their comments."""
    lines = (
        line.partition("@")[0].strip() for line in text.splitlines() if line.startswith("    ")
    )
    return [line for line in lines if line and not line.startswith(".")]


def registers_in(lines):
    return {name for line in lines for name in re.findall(r"\b(?:r\d+|lr)\b", line)}


def is_prime(q):
    return q > 1 and all(q % d for d in range(2, int(q**0.5) + 1))


def draw_ring(rng, sizes=(16, 32, 64)):
    """Any size of q, often just under a word's limit; complete or not."""
    n = rng.choice(sizes)
    order = 2 * n >> rng.choice([0, 0, 0, 1, 2])
    bits = rng.choice([rng.randint(7, 30), rng.randint(10, 16), 15, 30])
    start = (1 << bits) - 1 if rng.random() < 0.4 else rng.randrange(1 << bits - 1, 1 << bits)
    below = range(start - (start - 1) % order, order, -order)
    return Ring(next((q for q in below if is_prime(q)), 12289), n)


def draw_poly(rng, q, dtype, output):
    whole = {"int16": (-32768, 32767), "uint16": (0, 65535), "int32": (-(2**31), 2**31 - 1)}[dtype]
    ranges = [whole, (0, q - 1), (1 - q, q - 1), (-(q // 2), q // 2), (1, q), (0, 2 * q)]
    low, high = rng.choice(ranges + ([] if output else [(-3, 3)]))
    fits = whole[0] <= low and high <= whole[1]
    return Poly(
        order=rng.choice([None, None, "natural", "bitrev"]),
        range=(low, high) if fits else (0, q - 1),
        scale=rng.choice([1, 1, 1, 2**16, rng.randrange(1, q)]),
        dtype=dtype,
    )


def draw_choices(rng, layers):
    def maybe(*values):
        return rng.choice(values) if rng.random() < 0.3 else None

    merge = []
    while sum(merge) < layers:
        merge.append(rng.randint(1, min(4, layers - sum(merge))))
    passes = [Pass(k, unroll=maybe(1, 3), multiply=maybe(*METHODS[:3])) for k in merge]
    return {
        "merge": rng.choice([None, merge, merge, passes]),
        "butterfly": maybe("ct", "gs"),
        "multiply": maybe(*METHODS[:4]),
        "barrett": maybe(None, [x for x in range(layers) if rng.random() < 0.6]),
        "packed": maybe(None, True, False),
        "unroll": maybe(1, 2, 5, "full"),
        "twiddles": maybe(None, "full", "shared", "half", "computed"),
    }


def draw_schedule(rng, explicit):
    """One kernel with a drawn contract; if `explicit`, with drawn choices too."""
    ring, target = draw_ring(rng), rng.choice([*CORTEX_M, "cortex-m0", "cortex-m4"])
    q = ring.q
    layers = min(((q - 1) & (1 - q)).bit_length() - 2, ring.n.bit_length() - 1)
    dtype = rng.choice(["int16", "int16", "int16", "uint16", "int32"] if q < 1 << 15 else ["int32"])
    what = {"input": draw_poly(rng, q, dtype, False), "output": draw_poly(rng, q, dtype, True)}
    how = draw_choices(rng, layers) if explicit else {}
    transforms = [Ntt(**what, **how), InverseNtt(**what, **how)]
    others = [
        Pointwise(**what, accumulate=rng.random() < 0.3, terms=rng.choice([1, 1, 2, 3])),
        rng.choice([Add, Sub, Reduce])(**what),
        rng.choice(
            [Scale(rng.randrange(1, q), **what), BitReverse(dtype=dtype, unroll=rng.randint(1, 40))]
        ),
    ]
    limits = [Registers(budget=rng.randint(3, 6)), Registers(reserve=["r7", "r9"])]
    limits += [Registers(pin={"modulus": "r6", "counter": "r12"}), Registers(pin={"data": "r5"})]
    return Schedule(
        ring=ring,
        target=target,
        kernels=[rng.choice(transforms if explicit else transforms + others)],
        registers=rng.choice([None, None, None, *limits]) if explicit else None,
        optimize=rng.choice(["speed", "speed", "size", 1.0]),
    )

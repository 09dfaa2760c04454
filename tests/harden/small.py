"""Small hardened schedules, which take a moment to generate and to prove."""

from nttforge import Harden, Ntt, Ring, Schedule
from nttforge.driver.pipeline import generate

CORES = ("cortex-m0", "cortex-m4")
EVERYTHING = {
    "counters": True,
    "progress": True,
    "checksum": True,
    "twice": True,
    "tables": True,
    "shuffle": 4,
    "delay": 4,
}


def unit_of(target, kernels=None, q=12289, n=64, **options):
    schedule = Schedule(
        ring=Ring(q, n),
        target=target,
        kernels=kernels or [Ntt(unroll=1, twiddles="full", merge=[2] * (n.bit_length() // 2))],
        harden=Harden(**options) if options else None,
        chain=[],
    )
    return generate(schedule, "x")

"""ML-KEM's ring on Cortex-M4, in less flash than pqm4's hand-written transforms."""

from nttforge import InverseNtt, Ntt, Pass, Pointwise, Poly, Ring, Schedule

Q = 3329
canonical = (0, Q - 1)

schedule = Schedule(
    ring=Ring(q=Q, n=256, psi=17),
    target="cortex-m4",
    optimize=0.2,  # a cycle is worth 5 bytes of flash
    kernels=[
        Ntt(input=Poly(range=(1 - Q, Q - 1))),
        # With eight groups to a body, the second pass needs no inner loop.
        InverseNtt(input=Poly(range=canonical), merge=[2, Pass(2, unroll=8), 3]),
        Pointwise(output=Poly(range=canonical)),
    ],
)

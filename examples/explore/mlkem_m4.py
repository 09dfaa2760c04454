"""ML-KEM's two transforms on Cortex-M4, at the ranges and scales of pqm4."""

from nttforge import InverseNtt, Ntt, Poly, Ring, Schedule

Q = 3329

schedule = Schedule(
    ring=Ring(q=Q, n=256, psi=17),
    target="cortex-m4",
    kernels=[
        Ntt(input=Poly(range=(-3328, 3328)), output=Poly(range=(-14976, 14976))),
        InverseNtt(
            input=Poly(range=(-1664, 1664)), output=Poly(range=(-1664, 1664), scale=-(2**32) % Q)
        ),
    ],
)

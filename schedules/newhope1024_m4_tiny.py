"""NewHope on Cortex-M4 in very little flash: both transforms call one loop over passes."""

from nttforge import Add, BitReverse, InverseNtt, Ntt, Pointwise, Poly, Reduce, Ring, Schedule

Q = 12289
small = Poly(order="bitrev", range=(1 - Q, Q - 1))

schedule = Schedule(
    ring=Ring(q=Q, n=1024, psi=7),
    target="cortex-m4",
    optimize="size",
    kernels=[
        # Each twiddle is the one before it times a constant.
        Ntt(input=small, twiddles="computed"),
        InverseNtt(input=small, twiddles="computed"),
        BitReverse(unroll=6),
        Pointwise(),
        Add(),
        Reduce(),
    ],
)

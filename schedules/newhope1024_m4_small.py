"""NewHope on Cortex-M4 in little flash: both transforms call the same passes."""

from nttforge import Add, BitReverse, InverseNtt, Ntt, Pointwise, Poly, Reduce, Ring, Schedule

Q = 12289
small = Poly(order="bitrev", range=(1 - Q, Q - 1))

schedule = Schedule(
    ring=Ring(q=Q, n=1024, psi=7),
    target="cortex-m4",
    optimize="size",
    kernels=[
        # Each twiddle is the one before it times a constant. Listed passes are not rolled.
        Ntt(input=small, merge=[2] * 5, twiddles="computed"),
        InverseNtt(input=small, merge=[2] * 5, twiddles="computed"),
        BitReverse(unroll=6),
        Pointwise(),
        Add(),
        Reduce(),
    ],
)

"""The ring: a prime, a degree, and a root of unity of the right order."""

from itertools import count
from math import isqrt

from nttcheck.spec import contract
from nttforge import dsl
from nttforge.dsl.arguments import error, number, of_type


def resolve_ring(ring: dsl.Ring) -> contract.Ring:
    q = number(ring, "q", ring.q, 3, contract.Q_LIMIT - 1)
    n = number(ring, "n", ring.n, contract.MIN_N, contract.MAX_N)
    if n & (n - 1):
        below = 1 << n.bit_length() - 1
        raise error(ring, "n", f"n = {n} is not a power of two", f"use {below} or {2 * below}.")
    if (divisor := _least_divisor(q)) != q:
        why = "It is even." if divisor == 2 else f"{divisor} divides it."
        raise error(ring, "q", f"q = {q} is not prime", _suggest_prime(q, n), why)
    deepest = min(((q - 1) & (1 - q)).bit_length() - 2, n.bit_length() - 1)
    if deepest == 0:
        why = "X^n + 1 splits only if 4 divides q - 1."
        raise error(ring, "q", f"there is no NTT mod {q}", _suggest_prime(q, n), why)
    layers = deepest if ring.layers is None else number(ring, "layers", ring.layers, 1, deepest)
    if ring.psi is None:
        return contract.Ring(q, n, _least_root(q, layers), layers)
    psi = of_type(ring, "psi", ring.psi, int, "7") % q
    if pow(psi, 1 << layers, q) != q - 1:
        fits = [k for k in range(1, deepest + 1) if pow(psi, 1 << k, q) == q - 1]
        raise error(
            ring,
            "psi",
            f"psi = {ring.psi} does not have order {2 << layers} mod {q}",
            f"use psi={_least_root(q, layers)}, or leave psi out"
            + (f"; or keep it and stop at layers={fits[0]}." if fits else "."),
            f"{layers} layers need psi^{1 << layers} = -1, but it is {pow(psi, 1 << layers, q)}.",
        )
    return contract.Ring(q, n, psi, layers)


def _least_divisor(q: int) -> int:
    return next((d for d in range(2, isqrt(q) + 1) if q % d == 0), q)


def _suggest_prime(q: int, n: int) -> str:
    start = min(q, contract.Q_LIMIT // 2) // (2 * n) * 2 * n + 1
    prime = next(p for p in count(start, 2 * n) if p > 1 and _least_divisor(p) == p)
    return f"use a prime that is 1 mod {2 * n}, such as {prime}."


def _least_root(q: int, layers: int) -> int:
    candidates = (pow(g, (q - 1) >> layers + 1, q) for g in range(2, q))
    root = next(r for r in candidates if pow(r, 1 << layers, q) == q - 1)
    return min(pow(root, odd, q) for odd in range(1, 2 << layers, 2))

"""The names that `nttforge export` knows. Importing this module loads nothing heavy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module

from nttcheck.errors import BadInput, did_you_mean
from nttforge.driver.workers import Workers
from nttforge.exports.bundle import Bundle, Options

Planner = Callable[[Sequence[str], Options, Workers], Bundle]


@dataclass(frozen=True)
class Export:
    """`module` has a function `bundle(names, options, workers)`.

    It is called once, with all of its names that were asked for, so that they can share code.
    """

    module: str
    summary: str

    def planner(self) -> Planner:
        planner: Planner = import_module(f"nttforge.exports.{self.module}").bundle
        return planner


EXPORTS = {
    "newhope_usenix": Export("protocols", "NewHope key exchange (USENIX 2016)"),
    "newhope512cpa": Export("protocols", "NewHope512 KEM (NIST round 2), for one use of a key"),
    "newhope512cca": Export("protocols", "NewHope512 KEM (NIST round 2), CCA-secure"),
    "newhope1024cpa": Export("protocols", "NewHope1024 KEM (NIST round 2), for one use of a key"),
    "newhope1024cca": Export("protocols", "NewHope1024 KEM (NIST round 2), CCA-secure"),
    "hila5": Export("protocols", "HILA5 KEM (NIST round 1), for one use of a key"),
    "rlwe256": Export("rlwe", "Ring-LWE encryption, n = 256: a research scheme of low security"),
    "mlkem-native": Export("back_ends", "Arithmetic and Keccak back end for mlkem-native"),
    "mldsa-native": Export("back_ends", "Arithmetic and Keccak back end for mldsa-native"),
    "pqcrystals-kyber": Export(
        "back_ends", "Transforms and product for the pq-crystals or PQClean ML-KEM"
    ),
    "pqcrystals-dilithium": Export(
        "back_ends", "Transforms and product for the pq-crystals or PQClean ML-DSA"
    ),
    "falcon": Export(
        "back_ends", "Transforms and products for Falcon and c-fn-dsa, n = 512 and 1024"
    ),
}


def known_names(names: Sequence[str]) -> list[str]:
    """The names once each, in the registry's order, so that output does not depend on theirs."""
    for name in names:
        if name not in EXPORTS:
            raise BadInput(f'unknown export "{name}"', fix=did_you_mean(name, EXPORTS))
    return [name for name in EXPORTS if name in names]

"""Twiddles that all follow from one root, which is multiplied by a ratio as the addresses go up."""

from enum import Enum
from typing import NamedTuple

from nttforge.idioms.scope import Derivation, Encoding, Factor, Scope
from nttforge.ir.builder import Builder
from nttforge.ir.nodes import Item, Topic, Value


class Power(Enum):
    """A group's twiddles, given its root w. Only a pass of two layers has all three."""

    ROOT = "w"
    SQUARE = "w^2"
    TURNED = "w times a square root of -1"


class Progression(NamedTuple):
    """A pass's roots, as small residues in the sense of `Derivation`."""

    start: Item
    ratio: Item | None = None  # if there is a second
    quarter_turn: Item | None = None  # the square root of -1, for a pass of two layers
    encoder: Item | None = None  # `Derivation.times`, if it is kept from one pass to the next


class _HeldTwiddle(Scope):
    """Makes a product take its twiddle from a register."""

    def __init__(self, code: Builder, q: int, twiddle: Item) -> None:
        super().__init__(code, q)
        self.twiddle = twiddle

    def constant(self, encoding: Encoding, *factors: Factor) -> Item:
        return self.twiddle


class Root:
    """One root, in a register. Each twiddle is computed where it is first asked for."""

    def __init__(
        self, code: Builder, q: int, derivation: Derivation, roots: Progression, residue: Item
    ) -> None:
        self.code, self.q, self.derivation, self.roots = code, q, derivation, roots
        self.residue = residue
        self._twiddles: dict[Power, Item] = {}

    def twiddle(self, power: Power) -> Item:
        if power not in self._twiddles:
            z = self.residue
            if power is not Power.ROOT:
                z = self._times(z if power is Power.SQUARE else self.roots.quarter_turn)
            if (times := self.derivation.times) != 1:
                with self.code.about(Topic.TWIDDLE):
                    z = self.code.op("mul", z, self.roots.encoder or self.code.const(times, "qinv"))
            self._twiddles[power] = z
        return self._twiddles[power]

    def following(self) -> Value:
        """The next root's residue. It needs only this root's twiddle, so it can come last."""
        return self._times(self.roots.ratio)

    def _times(self, residue: Item | None) -> Value:
        assert residue
        scope = _HeldTwiddle(self.code, self.q, self.twiddle(Power.ROOT))
        with self.code.about(Topic.TWIDDLE):
            return self.derivation.multiply(scope, [(residue, Factor())])

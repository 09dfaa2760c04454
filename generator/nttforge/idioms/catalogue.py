"""Every idiom, and which of them a machine and a modulus allow."""

from functools import cache

from nttforge.idioms.interface import Arithmetic
from nttforge.idioms.multiplier import Multiplier
from nttforge.idioms.packed.dsp_dual import DualBarrett
from nttforge.idioms.packed.dsp_halves import DspHalves
from nttforge.idioms.packed.dsp_lanes import DspLanes, LanePlantard
from nttforge.idioms.packed.word_lanes import WordLanes
from nttforge.idioms.scalar.barrett import (
    ExactPiecewiseBarrett,
    LongBarrett,
    PiecewiseBarrett,
    RoundedBarrett,
    ShortBarrett,
)
from nttforge.idioms.scalar.montgomery import LongMontgomery, SignedMontgomery, UnsignedMontgomery
from nttforge.idioms.scalar.plantard import BiasedPlantard, RoundedPlantard, SignedPlantard
from nttforge.idioms.scalar.scalar import Scalar
from nttforge.idioms.scalar.word16 import PreparedMontgomery, Swams2
from nttforge.idioms.vector.barrett import VectorBarrett
from nttforge.idioms.vector.sams2 import Sams2
from nttforge.ir.machine import Machine

METHODS = ("plantard", "barrett", "montgomery", "montgomery-unsigned", "swams2", "sams2")
FAMILIES = METHODS
# Biased operands may stay under 2^15, and so be read as int16, if this many times q fit there.
_ROOM_FOR_SIGNED = 8


@cache
def arithmetics(machine: Machine, q: int, entry_bytes: int, aligned: bool) -> list[Arithmetic]:
    """Packed ones first, and otherwise roughly from fastest to slowest."""
    if machine.word_bits == 16:
        narrow = [PreparedMontgomery(machine, q), LongMontgomery(machine, q, derivable=True)]
        usable = [m for m in (*narrow, Swams2(machine, q)) if m.is_available() and entry_bytes == 2]
        return [Scalar(multiplier, entry_bytes) for multiplier in usable]
    ceilings = [65535, 32767] if _ROOM_FOR_SIGNED * q <= 32767 else [65535]
    biased = [BiasedPlantard(machine, q, ceiling) for ceiling in ceilings]
    vectors = [VectorBarrett(machine, q, entry_bytes), *[Sams2(machine, q)] * (entry_bytes == 4)]
    found: list[Arithmetic] = [idiom for idiom in vectors if idiom.is_available()]
    if entry_bytes == 2 and aligned:
        lanes: list[DspLanes] = [DualBarrett(machine, q)]
        lanes += [LanePlantard(machine, q, pairs) for pairs in (True, False)]
        found += [idiom for idiom in lanes if idiom.is_available()]
        if not machine.pipelined_loads:  # otherwise halfword loads are as cheap as parting a word
            found += [WordLanes(multiplier) for multiplier in biased if multiplier.is_available()]
    for pairs in (True, False):
        rounded = RoundedPlantard(machine, q, terms=1 + pairs)
        if rounded.is_available():
            in_words = entry_bytes == 2 and aligned
            found += [
                DspHalves(machine, q, pairs) if in_words else Scalar(rounded, entry_bytes, pairs)
            ]
    paired: list[Multiplier] = []
    single: list[Multiplier] = []
    if not machine.has("smmlar"):
        single += [*biased, SignedPlantard(machine, q)]
    single += [RoundedBarrett(machine, q)]
    if q < 1 << 15:
        single += [SignedMontgomery(machine, q), SignedMontgomery(machine, q, derivable=True)]
        single += [UnsignedMontgomery(machine, q)]
        single += [] if machine.has("smmulr") else [ShortBarrett(machine, q)]
    if entry_bytes == 4 or q >= 1 << 15:
        paired += [LongMontgomery(machine, q, terms=2)]
        single += [LongBarrett(machine, q), LongMontgomery(machine, q)]
        single += [LongMontgomery(machine, q, derivable=True)]
        single += [PiecewiseBarrett(machine, q), ExactPiecewiseBarrett(machine, q)]
    found += [Scalar(m, entry_bytes) for m in single if m.is_available()]
    found += [Scalar(m, entry_bytes, pairs=True) for m in paired if m.is_available()]
    return found

"""From natural to bit-reversed order or back, in place."""

from nttcheck.spec.claims import BitReversal
from nttcheck.spec.maps.map import Map

MAP = Map("bitrev", roles=("a",), claim=lambda _: BitReversal())

"""The forward transform, in place."""

from nttcheck.spec.claims import Transform
from nttcheck.spec.maps.map import Map

MAP = Map("ntt", roles=("a",), claim=lambda _: Transform(inverse=False))

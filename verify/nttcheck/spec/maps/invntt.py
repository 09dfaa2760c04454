"""The exact inverse of the forward transform, in place."""

from nttcheck.spec.claims import Transform
from nttcheck.spec.maps.map import Map

MAP = Map("invntt", roles=("a",), claim=lambda _: Transform(inverse=True))

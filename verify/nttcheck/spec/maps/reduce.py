"""a = a mod q. What it achieves is in the range that it ensures."""

from nttcheck.spec.claims import Multiple, Sum
from nttcheck.spec.maps.map import Map

MAP = Map("reduce", roles=("a",), claim=lambda _: Sum((Multiple("a"),)))

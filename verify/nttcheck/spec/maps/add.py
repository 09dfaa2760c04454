"""r = a + b mod q."""

from nttcheck.spec.claims import Multiple, Sum
from nttcheck.spec.maps.map import Map

MAP = Map("add", roles=("r", "a", "b"), claim=lambda _: Sum((Multiple("a"), Multiple("b"))))

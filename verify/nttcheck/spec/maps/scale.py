"""a = factor * a mod q."""

from nttcheck.spec.claims import Multiple, Sum
from nttcheck.spec.maps.map import Map, Parameter

MAP = Map(
    "scale",
    roles=("a",),
    claim=lambda parameters: Sum((Multiple("a", parameters["factor"]),)),
    parameters=(Parameter("factor", int),),
    reference_arguments=("factor",),
)

"""The kinds of kernel that a contract's `computes` may name: one module for each."""

from typing import TYPE_CHECKING

from nttcheck.spec.maps import add, bitrev, invntt, ntt, opaque, pointwise, reduce, scale, sub
from nttcheck.spec.maps.map import Map

MAPS: dict[str, Map] = {
    module.MAP.name: module.MAP
    for module in (ntt, invntt, bitrev, reduce, scale, pointwise, add, sub, opaque)
}

# Until their users import them from nttcheck.spec.evaluation.
if TYPE_CHECKING:
    from nttcheck.spec.evaluation import Vector as Vector
    from nttcheck.spec.evaluation import evaluate as evaluate
    from nttcheck.spec.evaluation import matrix as matrix
else:

    def __getattr__(name):
        if name not in ("Vector", "evaluate", "matrix"):
            raise AttributeError(name)
        from nttcheck.spec import evaluation

        return getattr(evaluation, name)

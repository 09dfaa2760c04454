"""The kinds of kernel that a contract's `computes` may name: one module for each."""

from typing import TYPE_CHECKING

from nttcheck.spec.maps import (
    add,
    bitrev,
    invntt,
    ntt,
    opaque,
    pointwise,
    reduce,
    scale,
    sub,
)

_LISTED = (
    ntt.MAP,
    invntt.MAP,
    bitrev.MAP,
    reduce.MAP,
    scale.MAP,
    pointwise.MAP,
    add.MAP,
    sub.MAP,
    opaque.MAP,
)
MAPS = {kind.name: kind for kind in _LISTED}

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

"""How each kernel is to be computed, as far as the schedule says."""

from nttcheck.spec.contract import Ring
from nttforge import dsl
from nttforge.dsl import arguments
from nttforge.dsl.arguments import error
from nttforge.idioms.catalogue import METHODS
from nttforge.lower.loops import FULL
from nttforge.lower.twiddles import MODES
from nttforge.plan.choices import Choices, PassChoices

_MOST_UNROLLED = 4096


def _unroll(node: dsl.Kernel | dsl.Pass) -> int | None:
    if isinstance(node.unroll, str):
        arguments.choice(node, "unroll", node.unroll, ("full",))
        return FULL
    if node.unroll is None:
        return None
    return arguments.number(node, "unroll", node.unroll, 1, _MOST_UNROLLED)


def choices_of(kernel: dsl.Kernel, ring: Ring) -> Choices:
    if not isinstance(kernel, dsl.Transform):
        return Choices(_unroll(kernel))
    usual = _pass_choices(kernel, PassChoices())
    passes = [usual] if kernel.merge is None else _passes(kernel, usual, ring)
    barrett = None
    if kernel.barrett is not None:
        layers = arguments.listed(kernel, "barrett", "[1, 3]")
        barrett = frozenset(
            arguments.number(kernel, "barrett", x, 0, ring.layers - 1) for x in layers
        )
    butterfly = arguments.optional_choice(kernel, "butterfly", ("ct", "gs"))
    return Choices(usual.unroll, tuple(passes), butterfly, barrett)


def _passes(kernel: dsl.Transform, usual: PassChoices, ring: Ring) -> list[PassChoices]:
    passes = []
    for entry in arguments.listed(kernel, "merge", "[3, 3, 2, 2]"):
        if isinstance(entry, dsl.Pass):
            layers = arguments.number(entry, "layers", entry.layers, 1, ring.layers)
            passes.append(_pass_choices(entry, usual)._replace(layers=layers))
        else:
            layers = arguments.number(kernel, "merge", entry, 1, ring.layers)
            passes.append(usual._replace(layers=layers))
    if (total := sum(each.layers or 0 for each in passes)) != ring.layers:
        raise error(
            kernel,
            "merge",
            f"the passes add up to {total} layers, but this transform has {ring.layers}",
            f"make them add up to {ring.layers}, or leave merge out to have them chosen for you.",
        )
    return passes


def _pass_choices(node: dsl.Transform | dsl.Pass, usual: PassChoices) -> PassChoices:
    return PassChoices(
        multiply=arguments.optional_choice(node, "multiply", METHODS) or usual.multiply,
        packed=usual.packed if node.packed is None else arguments.switch(node, "packed"),
        unroll=_unroll(node) or usual.unroll,
        twiddles=arguments.optional_choice(node, "twiddles", MODES) or usual.twiddles,
    )

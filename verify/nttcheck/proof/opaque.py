"""Output ranges of kernels that claim no map, such as a sampler behind a cipher.

Whatever has been through the cipher is just an unknown word. What is left of each output is a
small expression, and outputs with the same expression share one proof.
"""

from collections.abc import Iterator
from typing import NamedTuple

from nttcheck.proof.algebra import Algebra, Effort
from nttcheck.proof.arithmetic import Established, attempts
from nttcheck.proof.bitvector import BitVectors
from nttcheck.proof.blame import Doubt, Goal, escapes
from nttcheck.proof.floors import Tangled
from nttcheck.proof.graph import (
    ADD,
    AND,
    LEAF,
    MUL,
    OR,
    ROTATE,
    SUB,
    XOR,
    Graph,
    Node,
    Source,
    Term,
)
from nttcheck.proof.refusal import Refusal
from nttcheck.proof.run import Run
from nttcheck.proof.solver import Obligations, Solver

MIXED = 3  # after this many xors of variables in a row, a word is taken to be anything
MAX_NODES = 4000  # of one expression; older ones are taken to be anything too
ANYTHING = Source(-1 << 63, (1 << 63) - 1)


class Earlier(NamedTuple):
    """An operand that is an earlier node of the same expression."""

    position: int


# An expression without the identity of its leaves: (operation, operand, operand, bits) per node.
Shape = tuple[tuple[str, int | Earlier, int | Earlier, int], ...]


def prove_ranges(run: Run, q: int | None, solver: Solver) -> Established:
    ranges: dict[str, tuple[int, int]] = {}
    unknown: set[Node] | None = None
    obligations = 0
    for buffer in run.kernel.outputs:
        assert buffer.ensures
        ranges[buffer.name] = limits = buffer.ensures.range
        if limits == buffer.ensures.dtype.range:
            continue
        if unknown is None:
            unknown = _mixed_words(run.graph)
        proved: dict[Shape, tuple[int, int]] = {}
        for i, term in enumerate(run.outputs[buffer.name]):
            nodes = _expression(term, unknown)
            shape = _shape(term, nodes, run.graph)
            if shape not in proved:
                check = _RangeCheck(term, nodes, run.graph, limits)
                if not (check.by_forms(q, solver) or check.by_bits()):
                    raise Doubt(
                        f"{buffer.name}[{i}] can leave the range {list(limits)}",
                        why=[f"It is only known to lie in {list(check.bounds)}."],
                        fix="reduce it, widen ensures, or narrow requires.",
                        site=run.stores[buffer.name][i],
                        goals=check.goals,
                    )
                proved[shape] = check.bounds
                obligations += check.obligations
        lows, highs = zip(*proved.values(), strict=True)
        ranges[buffer.name] = min(lows), max(highs)
    return Established(ranges, obligations)


def _mixed_words(graph: Graph) -> set[Node]:
    """Forgetting how a word was made is always sound; these are the ones where it costs nothing."""
    depth = [0] * len(graph.nodes)  # how many xors of variables each has been through
    mixed = set()
    for node in graph.nodes:
        op, a, b = node.op, node.a, node.b
        if isinstance(a, Node) and isinstance(b, Node) and op in (XOR, ADD, SUB, AND, OR):
            depths = depth[a.index], depth[b.index]
            if op is XOR:
                depth[node.index] = max(depths) + 1
            elif op is not ADD:
                depth[node.index] = min(depths)
            elif min(depths) == 0 and MUL in (a.op, b.op):
                depth[node.index] = 0  # as in x - 3 * (x >> 2 & mask), which counts bits
            else:
                depth[node.index] = max(depths)
        elif op in (ROTATE, XOR, ADD):
            depth[node.index] = depth[a.index] if isinstance(a, Node) else 0
        if depth[node.index] >= MIXED and op is not ROTATE:
            mixed.add(node)
    return mixed


def _expression(term: Term, unknown: set[Node]) -> dict[Node, bool]:
    """Its nodes in order, each with whether it is followed further."""
    found = [term] if isinstance(term, Node) else []
    followed = dict.fromkeys(found, False)
    for node in found:
        if node not in unknown and len(found) < MAX_NODES:
            followed[node] = True
            for part in (node.a, node.b):
                if isinstance(part, Node) and part not in followed:
                    followed[part] = False
                    found.append(part)
    return {node: followed[node] for node in sorted(found, key=lambda node: node.index)}


def _shape(term: Term, nodes: dict[Node, bool], graph: Graph) -> Shape:
    if isinstance(term, int):
        return (("constant", term, 0, 0),)
    place = {node: Earlier(i) for i, node in enumerate(nodes)}

    def entries() -> Iterator[tuple[str, int | Earlier, int | Earlier, int]]:
        for node, followed in nodes.items():
            if node.op is LEAF or not followed:
                source = graph.sources.get(node.index, ANYTHING)
                yield "leaf", source.low, source.high, 0
            else:
                a, b = (x if isinstance(x, int) else place[x] for x in (node.a, node.b))
                yield node.op.name, a, b, node.bits

    return tuple(entries())


class _RangeCheck:
    """Whether one expression, copied into a graph of its own, stays within `limits`."""

    def __init__(
        self, term: Term, nodes: dict[Node, bool], whole: Graph, limits: tuple[int, int]
    ) -> None:
        self.graph = graph = Graph()
        copies: dict[Term, Term] = {}
        for node, followed in nodes.items():
            if node.op is LEAF or not followed:
                copies[node] = graph.leaf(whole.sources.get(node.index, ANYTHING))
            else:
                a, b = copies.get(node.a, node.a), copies.get(node.b, node.b)
                copies[node] = graph.node(node.op, a, b, node.bits)
        self.term = copies.get(term, term)
        self.limits = limits
        bits, signed = (term.bits, term.b == 1) if isinstance(term, Node) else (64, True)
        lowest = -(1 << (bits - 1)) if signed else 0
        self.bounds = lowest, lowest + (1 << bits) - 1
        self.goals: list[Goal] = []
        self.obligations = 0

    def by_forms(self, q: int | None, solver: Solver) -> bool:
        """Good at reductions, which defeat bit vectors."""
        first = Algebra(Obligations(solver), q, Effort())
        return any(map(self._attempt, attempts(first, solver)))

    def _attempt(self, algebra: Algebra) -> bool:
        obligations = algebra.floors.obligations
        try:
            algebra.run(self.graph.nodes, self.graph.sources, [self.term])
            form = algebra.form(self.term)
            low, high = algebra.names.bounds(form)
            self.bounds = max(low, self.bounds[0]), min(high, self.bounds[1])
            if low < self.limits[0] or high > self.limits[1]:
                self.goals = self.goals or escapes(algebra, form, (low, high), self.limits)
                return False
            obligations.add(form, low, high, None)
            obligations.discharge()
        except (Tangled, Refusal):
            return False
        self.bounds, self.obligations = (low, high), len(obligations.sites)
        return True

    def by_bits(self) -> bool:
        """Good at masks and counts of bits, which defeat forms."""
        if not BitVectors(self.graph).within(self.term, *self.limits):
            return False
        self.bounds, self.obligations = self.limits, 1
        return True

"""What the allocator must know of a block. It is worked out once, for all the trials."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from nttforge.backend.allocate.place import forms_for
from nttforge.backend.allocate.room import RELEASE
from nttforge.backend.allocate.state import NEVER
from nttforge.ir.machine import Form, Machine
from nttforge.ir.nodes import Item, Node, Op, Value, reads, writes


class NodeUses(NamedTuple):
    node: Node
    forms: Sequence[Form]  # for an operation
    next_reader: dict[Item, int]  # after this node, of each value that it reads
    dying: Sequence[Item]  # it is the last to read these from their work registers
    unread: Sequence[Value]  # results that nothing reads
    released: Sequence[Item]  # those of `dying` that are read again, and so must be saved


class BlockUses:
    """Nodes go by their index. The end of the block counts as a reader of `live_out`."""

    def __init__(self, nodes: Sequence[Node], live_out: Iterable[Item], machine: Machine) -> None:
        self.nodes: list[NodeUses] = []
        self.first_reader = dict.fromkeys(live_out, len(nodes))
        # From the last to the first: (result, the operand that it is an update of).
        self.updates: list[tuple[Value, Value]] = []
        readers = self.first_reader
        releases = {at for at, x in enumerate(nodes) if isinstance(x, Op) and x.name == RELEASE}
        for index in reversed(range(len(nodes))):
            node = nodes[index]
            unread = [value for value in writes(node) if value not in readers]
            next_reader = {item: readers.get(item, NEVER) for item in reads(node)}
            dying, released = [], []
            for item, reader in next_reader.items():
                readers[item] = index
                if reader == NEVER:
                    dying.append(item)
                elif isinstance(node, Op) and not releases.isdisjoint((index, reader)):
                    released.append(item)
            forms: Sequence[Form] = ()
            if isinstance(node, Op):
                forms = forms_for(node, machine)
                if source := _updated_by(node):
                    self.updates.append((node.results[0], source))
            dying += released
            self.nodes.append(NodeUses(node, forms, next_reader, dying, unread, released))
        self.nodes.reverse()


def _updated_by(op: Op) -> Value | None:
    """The operand that would best share a register with the first result."""
    if not op.results or not op.operands:
        return None
    result, source = op.results[0], op.operands[0]
    is_loaded = op.access is not None and result.base is None
    if isinstance(source, Value) and source.bank == result.bank and not is_loaded:
        return source
    return None

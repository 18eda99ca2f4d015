"""Gives each byte that depends on an operand its place in a graph. Memory and registers carry that along unawares."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import chain
from operator import is_
from typing import NamedTuple

from montfleet_agent.analysis import taint
from montfleet_agent.analysis.proof.graph import Graph
from montfleet_agent.analysis.proof.nodes import JOIN, OPAQUE, OPERATIONS, SELECT, Node
from montfleet_agent.analysis.proof.recording import pointers
from montfleet_agent.analysis.stops import CannotFollow
from montfleet_agent.analysis.taint import SECRET, UNKNOWN, Bytes

_MOST_BRANCHES = 7


class NodeByte(int):
    """To all but the recorder, it is any secret byte."""

    node: Node
    index: int


class Branch(NamedTuple):
    condition: Node
    holds: bool
    first_later_node: int  # By its number.


class Recorder:
    """For one path through one call. Past the given choices, no condition on an operand holds."""

    def __init__(self, choices: Sequence[bool]) -> None:
        self.graph = Graph()
        self.branches: list[Branch] = []
        self._choices = choices
        self._bytes: dict[Node, Bytes] = {}

    def compute(self, operation: str, operands: Sequence[Bytes], size: int) -> Bytes:
        kinds = set(map(type, chain(*operands)))
        if pointers.AddressByte in kinds:
            return pointers.compute(operation, operands, size)
        if NodeByte not in kinds:
            return taint.compute(operation, operands, size)
        if operation not in OPERATIONS:
            return self.bytes_of(self.graph.unknown(OPAQUE, size))
        return self.bytes_of(self.graph.apply(operation, size, *map(self.node_of, operands)))

    def select(self, condition: Bytes, one: Bytes, other: Bytes) -> Bytes:
        if all(map(is_, one, other)):
            return one
        return self.bytes_of(self.graph.apply(SELECT, len(one), *map(self.node_of, (condition, one, other))))

    def holds(self, condition: Bytes) -> bool:
        """Raises Stop."""
        if pointers.has_address(condition):
            raise CannotFollow("whether it branches depends on an address")
        if NodeByte not in map(type, condition):
            taint.require_known(taint.joined(condition), "whether it branches")
            return any(condition)
        node, count = self.node_of(condition), len(self.branches)
        if count == _MOST_BRANCHES:
            raise CannotFollow(f"is one of over {_MOST_BRANCHES} branches on the operands")
        holds = count < len(self._choices) and self._choices[count]
        self.branches.append(Branch(node, holds, self.graph.count + 1))
        return holds

    def bytes_of(self, node: Node) -> Bytes:
        if node.value is not None:
            return taint.known(node.value, node.size)
        if node not in self._bytes:
            self._bytes[node] = [_byte_of(node, index) for index in range(node.size)]
        return self._bytes[node]

    def node_of(self, data: Bytes) -> Node:
        first = data[0]
        if type(first) is NodeByte and first.node.size == len(data) and all(map(is_, data, self._bytes[first.node])):
            return first.node
        if set(map(type, data)) == {int} and max(data) < UNKNOWN:
            return self.graph.constant(taint.number(data), len(data))
        return reduce(lambda low, high: self.graph.apply(JOIN, low.size + high.size, low, high), self._pieces(data))

    def _pieces(self, data: Bytes) -> Iterator[Node]:
        start = 0
        for end in range(1, len(data) + 1):
            if end == len(data) or not _belong_together(data[end - 1], data[end]):
                yield self._piece(data[start:end])
                start = end

    def _piece(self, run: Bytes) -> Node:
        first = run[0]
        if type(first) is NodeByte:
            return self.graph.piece(first.node, first.index, len(run))
        if _is_number(first):
            return self.graph.constant(taint.number(run), len(run))
        return self.graph.unknown(OPAQUE, len(run))


def _byte_of(node: Node, index: int) -> NodeByte:
    byte = NodeByte(UNKNOWN | SECRET)
    byte.node, byte.index = node, index
    return byte


def _is_number(byte: int) -> bool:
    return type(byte) is int and byte < UNKNOWN


def _belong_together(byte: int, following: int) -> bool:
    if type(byte) is NodeByte and type(following) is NodeByte:
        return byte.node is following.node and byte.index + 1 == following.index
    return NodeByte not in (type(byte), type(following)) and _is_number(byte) == _is_number(following)

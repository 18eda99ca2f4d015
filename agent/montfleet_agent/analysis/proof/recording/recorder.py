"""Gives each byte that depends on an operand its place in a graph. Memory and registers carry that along unawares."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import chain
from operator import is_

from montfleet_agent.analysis import taint
from montfleet_agent.analysis.proof.graph import Graph
from montfleet_agent.analysis.proof.nodes import FROM_INTEGER, FUSED, JOIN, OPAQUE, OPERATIONS, SELECT, Node
from montfleet_agent.analysis.proof.recording import pointers
from montfleet_agent.analysis.stops import CannotFollow
from montfleet_agent.analysis.taint import SECRET, UNKNOWN, Bytes, CommonByte
from montfleet_agent.analysis.turns import Turns


class NodeByte(int):
    """To all but the recorder, it is any secret byte."""

    node: Node
    index: int


class Undecided(Exception):
    """A branch depends on an operand."""

    def __init__(self, condition: Node) -> None:
        self.condition = condition


class Recorder:
    """For one call. All of its paths share the graph."""

    def __init__(self) -> None:
        self.graph = Graph()
        self.decided: Mapping[Node | None, bool] = {}  # On the path that is being followed.
        self.turns = Turns()
        self.lost: dict[Node, Hashable] = {}  # Bytes in which merged paths differed, and the place of each merge.
        self.compares_arguments = False  # It may then take another path when they are aliased.
        self._bytes: dict[Node, Bytes] = {}

    def compute(self, operation: str, operands: Sequence[Bytes], size: int) -> Bytes:
        kinds = set(map(type, chain(*operands)))
        if pointers.GapByte in kinds:
            return pointers.compute_with_a_gap(operation, operands, size)
        if pointers.AddressByte in kinds:
            self.compares_arguments |= pointers.are_different_arguments(operands)
            return pointers.compute(operation, operands, size)
        if NodeByte not in kinds and (operation not in (FUSED, FROM_INTEGER) or taint.joined(chain(*operands))):
            return taint.compute(operation, operands, size)
        if operation not in OPERATIONS:
            return self.bytes_of(self.graph.unknown(OPAQUE, size))
        return self.bytes_of(self.graph.apply(operation, size, *map(self.node_of, operands)))

    def select(self, condition: Bytes, one: Bytes, other: Bytes) -> Bytes:
        """Raises Undecided between addresses, which must be known to be followed."""
        if all(map(is_, one, other)):
            return one
        if pointers.has_address(one) and pointers.has_address(other):
            return one if self.holds(condition) else other
        return self.bytes_of(self.graph.apply(SELECT, len(one), *map(self.node_of, (condition, one, other))))

    def holds(self, condition: Bytes) -> bool:
        """Raises Stop or Undecided."""
        if pointers.has_address(condition):
            raise CannotFollow("whether it branches depends on an address")
        if NodeByte not in map(type, condition):
            taint.require_known(taint.joined(condition), "whether it branches")
            return any(condition)
        if (node := self.node_of(condition)) not in self.decided:
            raise Undecided(node)
        return self.decided[node]

    def branches(self, condition: Bytes, position: int) -> bool:
        holds = self.holds(condition)
        self.turns.branches.add((position, holds))
        return holds

    def common_byte(self, one: Mapping[Node, int], other: Mapping[Node, int], place: Hashable) -> CommonByte:
        """For two paths, with the words that each has pinned. Compilers put the constant in place of such a word."""
        first, second = (self._pinned_bytes(each) for each in (one, other))

        def common(a: int, b: int) -> int:
            if (type(a) is type(b) is int and a == b) or (is_number(b) and second.get(id(a)) == b):
                return a
            if is_number(a) and first.get(id(b)) == a:
                return b
            self.lost[node := self.graph.unknown(OPAQUE, 1)] = place
            return self.bytes_of(node)[0]

        return common

    def _pinned_bytes(self, words: Mapping[Node, int]) -> dict[int, int]:
        return {
            id(byte): number
            for word, value in words.items()
            for byte, number in zip(self._source_bytes(word), taint.known(value, word.size), strict=False)
        }

    def _source_bytes(self, word: Node) -> Bytes:
        is_low_part = word.operation == "SUBPIECE" and word.operands[1].value == 0
        return self.bytes_of(word.operands[0] if is_low_part else word)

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
            if end == len(data) or not belong_together(data[end - 1], data[end]):
                yield self._piece(data[start:end])
                start = end

    def _piece(self, run: Bytes) -> Node:
        first = run[0]
        if type(first) is NodeByte:
            return self.graph.piece(first.node, first.index, len(run))
        if is_number(first):
            return self.graph.constant(taint.number(run), len(run))
        return self.graph.unknown(OPAQUE, len(run))


def _byte_of(node: Node, index: int) -> NodeByte:
    byte = NodeByte(UNKNOWN | SECRET)
    byte.node, byte.index = node, index
    return byte


def is_number(byte: int) -> bool:
    return type(byte) is int and byte < UNKNOWN


def belong_together(byte: int, following: int) -> bool:
    if type(byte) is NodeByte and type(following) is NodeByte:
        return byte.node is following.node and byte.index + 1 == following.index
    return NodeByte not in (type(byte), type(following)) and is_number(byte) == is_number(following)

"""One case of a proof: the value of each node so far, under what the case assumes."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

from montfleet_agent.analysis.proof.algebra.simplex import Impossible
from montfleet_agent.analysis.proof.algebra.values import Key, Real, Value
from montfleet_agent.analysis.proof.algebra.words import Words
from montfleet_agent.analysis.proof.nodes import Node
from montfleet_agent.analysis.taint import signed


class Split(Exception):
    """The node has a plain meaning once this bit is known."""

    def __init__(self, bit: Value) -> None:
        self.bit = bit


@dataclass
class Origins:
    """The node that each unknown was made for, to blame it. All cases share this."""

    nodes: dict[int, Node] = field(default_factory=dict)
    opaque: set[int] = field(default_factory=set)  # These are their node's own value.
    rounded: set[int] = field(default_factory=set)  # These are cuts whose carry is their node's significand.


@dataclass
class Case:
    """A sum is not cut to its word until something reads the word, so a value may be off by a multiple of 2^bits."""

    words: Words
    origins: Origins
    splits_masks: bool  # Whether `constant & mask` splits the case.
    values: dict[Node, Value] = field(default_factory=dict)
    exact_values: dict[Node, Value] = field(default_factory=dict)
    reals: dict[Node, Real] = field(default_factory=dict)
    xor_terms: dict[Key, list[Node]] = field(default_factory=dict)

    def copy(self) -> Self:
        tables = self.values.copy(), self.exact_values.copy(), self.reals.copy(), self.xor_terms.copy()
        return type(self)(self.words.copy(), self.origins, self.splits_masks, *tables)

    def split_on(self, value: Value) -> Iterator[Self]:
        """A case for each number that it can be."""
        for number in range(value.low, value.high + 1):
            part = self.copy()
            try:
                part.words.facts.assume_between(value, number, number)
                part.words.facts.require_possible()
            except Impossible:
                continue
            yield part

    def loose(self, node: Node) -> Value:
        """Congruent to the word."""
        if node.value is not None:
            return self.words.number(signed(node.value, node.bits))
        return self.words.facts.decided(self.values[node])

    def short(self, node: Node) -> Value:
        """Congruent to the word, and cut to it if that has been done already and the value is large."""
        value, quarter = self.loose(node), 1 << node.bits - 2
        is_small = value.high - value.low < quarter
        if is_small or (value.low >= 0 and value.high < 1 << node.bits) or value.choice:
            return value
        return self.words.known_remainder(value, node.bits) or value

    def unsigned(self, node: Node) -> Value:
        if node.value is not None:
            return self.words.number(node.value)
        if node not in self.exact_values:
            first = self.next_unknown
            self.exact_values[node] = self.words.remainder(self.loose(node), node.bits)
            self.blame(node, first)  # The sum, and not its reader.
        return self.words.facts.decided(self.exact_values[node])

    def signed(self, node: Node) -> Value:
        half = 1 << node.bits - 1
        return self.words.remainder(self.loose(node) + half, node.bits) - half

    def is_set(self, condition: Node) -> Value:
        return self.words.is_nonzero(self.unsigned(condition), condition.bits)

    def opaque(self, node: Node, bits: int) -> Value:
        """Nothing is known of it but that it has no more bits."""
        unknowns = self.words.facts.unknowns
        number = unknowns.new((1 << bits) - 1)
        self.origins.nodes[number] = node
        self.origins.opaque.add(number)
        return Value.unknown(unknowns, number)

    @property
    def next_unknown(self) -> int:
        return len(self.words.facts.unknowns.greatest)

    def blame(self, node: Node, first: int) -> None:
        """For the unknowns from `first` on."""
        for number in range(first, self.next_unknown):
            self.origins.nodes.setdefault(number, node)

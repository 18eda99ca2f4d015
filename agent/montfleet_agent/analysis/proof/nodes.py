"""What a call computes, as a graph of operations on machine words. They go by their names in p-code."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from montfleet_agent.analysis.proof import doubles
from montfleet_agent.analysis.taint import ARITHMETIC, signed

CONSTANT, LIMB, OPAQUE = "CONSTANT", "LIMB", "OPAQUE"
JOIN, SELECT = "JOIN", "SELECT"
BITS = "BITS"  # A byte, from eight flags.
FUSED, FROM_INTEGER = "FUSED", "FROM_INTEGER"  # They give doubles. Their last operand is the rounding.

# Each takes the width of its first operand, in bits, and then the operands. Any other is OPAQUE.
OPERATIONS: dict[str, Callable[..., int]] = {
    **{name: function for name, function in ARITHMETIC.items() if not name.endswith(("DIV", "REM"))},
    "INT_ZEXT": lambda bits, a: a,
    "SUBPIECE": lambda bits, a, skipped: a >> 8 * skipped,
    JOIN: lambda bits, low, high: low | high << bits,
    SELECT: lambda bits, condition, a, b: a if condition else b,
    BITS: lambda bits, *flags: sum(flag << place for place, flag in enumerate(flags)),
    FUSED: lambda bits, a, b, addend, rounding: doubles.fused(a, b, addend, rounding),
    FROM_INTEGER: lambda bits, a, rounding: doubles.from_integer(signed(a, bits), rounding),
}


@dataclass(eq=False, slots=True)
class Node:
    number: int  # Greater than its operands'.
    operation: str
    size: int  # In bytes.
    operands: tuple["Node", ...]
    position: int  # Of the instruction that first computed it.
    value: int | None = None  # Only a constant has one.

    @property
    def bits(self) -> int:
        return 8 * self.size

    def result(self, operands: Iterable[int]) -> int:
        return OPERATIONS[self.operation](self.operands[0].bits, *operands) & (1 << self.bits) - 1


def narrowest(node: Node) -> Node:
    """Of the same value."""
    return narrowest(node.operands[0]) if node.operation == "INT_ZEXT" else node


def needed_for(roots: Iterable[Node]) -> list[Node]:
    """Those and all that they are computed from, with operands first."""
    found, waiting = set[Node](), list(roots)
    while waiting:
        node = waiting.pop()
        if node not in found:
            found.add(node)
            waiting += node.operands
    return sorted(found, key=lambda node: node.number)


class Circuit:
    """Computes some nodes from the limbs, many times over. What is opaque is taken as zero."""

    def __init__(self, roots: Iterable[Node]) -> None:
        self.nodes = needed_for(roots)

    @cached_property
    def _leaves(self) -> dict[Node, int]:
        return {node: node.value or 0 for node in self.nodes if not node.operands}

    @cached_property
    def _steps(self) -> list[tuple[Node, Callable[..., int], int, tuple[Node, ...], int]]:
        return [
            (node, OPERATIONS[node.operation], node.operands[0].bits, node.operands, (1 << node.bits) - 1)
            for node in self.nodes
            if node.operands
        ]

    def run(self, limbs: Mapping[Node, int]) -> dict[Node, int]:
        values = {**self._leaves, **limbs}
        for node, function, bits, operands, mask in self._steps:
            if len(operands) == 2:
                values[node] = function(bits, values[operands[0]], values[operands[1]]) & mask
            else:
                values[node] = function(bits, *map(values.__getitem__, operands)) & mask
        return values

"""What is to be proved: one product, with each path that it may take."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

from montfleet_agent.analysis.proof.nodes import Circuit, Node
from montfleet_agent.analysis.proof.regions import Region
from montfleet_core.suite.layout import Layout


@dataclass(frozen=True, eq=False)
class Path:
    operands: Sequence[Sequence[Node]]  # The limbs of each element of x and then of y, unless y is x or there is none.
    result: Sequence[Node]
    region: Region = field(default_factory=Region)
    # For a chain to be right, an own element must come out as packing its value would make it. These pairs must match.
    repacked: Sequence[tuple[Node, Node]] = ()
    part: int = 0  # Which element of z its result is.

    @cached_property
    def circuit(self) -> Circuit:
        return Circuit([*self.result, *self.region.words, *chain(*self.repacked)])

    @cached_property
    def shape(self) -> Hashable:
        """The lanes of a vector and the elements of a batch often share one, and then one proof serves them all."""
        numbers = {limb: number for number, limb in enumerate(chain(*self.operands))}
        steps: list[object] = [len(numbers), self.part, self if self.region.words else None]
        roots = [*self.result, *chain(*self.repacked)]
        waiting = roots.copy()
        while waiting:
            node = waiting[-1]
            if missing := [each for each in node.operands if each not in numbers]:
                waiting += missing
            elif waiting.pop() not in numbers:
                numbers[node] = len(numbers)
                steps.append((node.operation, node.size, node.value, *map(numbers.get, node.operands)))
        return *steps, *map(numbers.get, roots)

    def limbs_for(self, numbers: Sequence[int], layout: Layout) -> dict[Node, int]:
        pairs = zip(self.operands, numbers, strict=False)
        return {node: limb for nodes, number in pairs for node, limb in zip(nodes, layout.split(number), strict=True)}

    def is_taken(self, values: Mapping[Node, int]) -> bool:
        return self.region.contains(values)


Product = Sequence[Path]

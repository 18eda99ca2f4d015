"""Works through a product's graph, and splits it into cases until every node has a polynomial."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain

from montfleet_agent.analysis.proof.algebra.facts import Facts
from montfleet_agent.analysis.proof.algebra.polynomials import GiveUp
from montfleet_agent.analysis.proof.algebra.simplex import Impossible
from montfleet_agent.analysis.proof.algebra.unknowns import Budget, Range, Unknowns
from montfleet_agent.analysis.proof.algebra.values import Value, joined
from montfleet_agent.analysis.proof.algebra.words import Words
from montfleet_agent.analysis.proof.case import Case, Origins, Split
from montfleet_agent.analysis.proof.goal import Goal
from montfleet_agent.analysis.proof.meanings import meaning_of
from montfleet_agent.analysis.proof.nodes import Node
from montfleet_agent.analysis.proof.products import Path, Product
from montfleet_agent.analysis.proof.comparisons import assume_region

_MOST_SPLITS = 30
_NARROW = 64  # A sum of a few carries often proves to be one bit, so a range below this is tightened at once.


def proved_cases(product: Product, goal: Goal, budget: Budget, splits_masks: bool) -> Iterator[tuple[Path, Case]]:
    """Raises NotShown or GiveUp."""
    for path, case in cases_of(product, goal, budget, splits_masks):
        with suppress(Impossible):
            goal.show(case, path)
            yield path, case


def cases_of(product: Product, goal: Goal, budget: Budget, splits_masks: bool) -> Iterator[tuple[Path, Case]]:
    """Any operands are in exactly one case of the path that they take. Raises GiveUp."""
    operands = product[0].operands
    unknowns = Unknowns(goal.layout, goal.input_limit, len(operands), budget)
    first = Case(Words(Facts(unknowns)), Origins(), splits_masks)
    first.values = {limb: Value.unknown(unknowns, number) for number, limb in enumerate(chain(*operands))}
    first.words.facts.deduced += (limb * limb - limb for limb in first.values.values() if limb.high == 1)
    shared = set(product[0].circuit.nodes).intersection(*(path.circuit.nodes for path in product))
    for common in _finished(first, [node for node in product[0].circuit.nodes if node in shared]):
        for path in product:
            for case in _finished(common.copy(), [node for node in path.circuit.nodes if node not in shared]):
                with suppress(Impossible):
                    assume_region(case, path.region, goal.layout)
                    yield path, case


def _finished(case: Case, nodes: Sequence[Node], depth: int = 0) -> Iterator[Case]:
    for index, node in enumerate(nodes):
        try:
            _take(case, node)
        except Impossible:
            return
        except Split as split:
            if depth == _MOST_SPLITS:
                raise GiveUp("the proof has too many cases") from None
            for half in _halves(case, split.bit):
                yield from _finished(half, nodes[index:], depth + 1)
            return
    yield case


def _halves(case: Case, bit: Value) -> Iterator[Case]:
    for value in 0, 1:
        half = case.copy()
        try:
            half.words.facts.assume_between(bit, value, value)
            half.words.facts.require_possible()
        except Impossible:
            continue
        yield half


def _take(case: Case, node: Node) -> None:
    if node.value is None and node not in case.values:
        first = case.next_unknown
        value = meaning_of(case, node)
        case.values[node] = case.words.facts.tightened(value) if 1 < value.high - value.low < _NARROW else value
        case.blame(node, first)

"""Works through a product's graph, and splits it into cases until every node has a polynomial."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from montfleet_agent.analysis.proof.algebra.facts import Facts
from montfleet_agent.analysis.proof.algebra.polynomials import GiveUp
from montfleet_agent.analysis.proof.algebra.simplex import Impossible
from montfleet_agent.analysis.proof.algebra.unknowns import Budget, Unknowns
from montfleet_agent.analysis.proof.algebra.values import Value
from montfleet_agent.analysis.proof.algebra.words import Words
from montfleet_agent.analysis.proof.case import Case, Origins, Split
from montfleet_agent.analysis.proof.goal import Goal
from montfleet_agent.analysis.proof.meanings import meaning_of
from montfleet_agent.analysis.proof.nodes import Node
from montfleet_agent.analysis.proof.products import Path, Product

_MOST_SPLITS = 30
_NARROW = 64  # A sum of a few carries often proves to be one bit, so a range below this is tightened at once.


def cases_of(product: Product, goal: Goal, budget: Budget, splits_masks: bool) -> Iterator[tuple[Path, Case]]:
    """For each path, any operands are in exactly one case. Its region is not yet assumed. Raises GiveUp."""
    operands = product[0].operands
    unknowns = Unknowns(goal.layout, goal.input_limit, len(operands), budget)
    first = Case(Words(Facts(unknowns)), Origins(), splits_masks)
    first.values = {limb: Value.unknown(unknowns, number) for number, limb in enumerate(chain(*operands))}
    first.words.facts.deduced += (limb * limb - limb for limb in first.values.values() if limb.high == 1)
    return _by_path(first, {path: set(path.circuit.nodes) for path in product})


def _by_path(case: Case, needs: Mapping[Path, set[Node]]) -> Iterator[tuple[Path, Case]]:
    """What several paths need is worked out once."""
    shared = set.intersection(*needs.values())
    rest = {path: nodes - shared for path, nodes in needs.items()}
    earliest = min(chain(*rest.values()), key=lambda node: node.number, default=None)
    for common in _finished(case, sorted(shared, key=lambda node: node.number)):
        if not earliest:
            yield from ((path, common) for path in needs)
            continue
        for needs_it in False, True:
            yield from _by_path(
                common.copy(), {path: each for path, each in rest.items() if (earliest in each) == needs_it}
            )


def _finished(case: Case, nodes: Sequence[Node], depth: int = 0) -> Iterator[Case]:
    for index, node in enumerate(nodes):
        try:
            _take(case, node)
        except Impossible:
            return
        except Split as split:
            if depth == _MOST_SPLITS:
                raise GiveUp("the proof has too many cases") from None
            for half in case.split_on(split.bit):
                yield from _finished(half, nodes[index:], depth + 1)
            return
    yield case


def _take(case: Case, node: Node) -> None:
    if node.value is None and node not in case.values:
        first = case.next_unknown
        value = meaning_of(case, node)
        case.values[node] = case.words.facts.tightened(value) if 1 < value.high - value.low < _NARROW else value
        case.blame(node, first)

"""Works through one path's graph, and splits it into cases until every node has a polynomial."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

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
from montfleet_agent.analysis.proof.recording.paths import Path
from montfleet_agent.analysis.proof.recording.recorder import Branch

_MOST_SPLITS = 30
_LOGIC = {"INT_AND", "INT_OR", "BOOL_NEGATE", "INT_ZEXT"}
_NARROW = 64  # A sum of a few carries often proves to be one bit, so a range below this is tightened at once.


def proved_cases(path: Path, goal: Goal, budget: Budget, splits_masks: bool) -> Iterator[Case]:
    """Raises NotShown or GiveUp."""
    for case in cases_of(path, goal, budget, splits_masks):
        with suppress(Impossible):
            goal.show(case, path)
            yield case


def cases_of(path: Path, goal: Goal, budget: Budget, splits_masks: bool) -> Iterator[Case]:
    """Any operands that take the path are in exactly one of them. Raises GiveUp."""
    unknowns = Unknowns(goal.layout, goal.input_limit, len(path.operands), budget)
    first = Case(
        Words(Facts(unknowns)), Origins(), splits_masks, set(_flags_in(each.condition for each in path.branches))
    )
    limbs = (limb for operand in path.operands for limb in operand)
    first.values = {limb: Value.unknown(unknowns, number) for number, limb in enumerate(limbs)}
    steps: list[Node | Branch] = [*(node for node in path.circuit.nodes if node.value is None), *path.branches]
    return _finished(first, sorted(steps, key=_order), 0)


def _flags_in(conditions: Iterable[Node]) -> Iterator[Node]:
    for node in conditions:
        yield node
        if node.operation in _LOGIC and (node.size == 1 or node.operation == "INT_ZEXT"):
            yield from _flags_in(node.operands)


def _order(step: Node | Branch) -> tuple[int, bool]:
    return (step.first_later_node, False) if isinstance(step, Branch) else (step.number, True)


def _finished(case: Case, steps: Sequence[Node | Branch], depth: int) -> Iterator[Case]:
    for index, step in enumerate(steps):
        try:
            _take(case, step)
        except Impossible:
            return
        except Split as split:
            if depth == _MOST_SPLITS:
                raise GiveUp("the proof has too many cases") from None
            for half in _halves(case, split.bit):
                yield from _finished(half, steps[index:], depth + 1)
            return
    yield case


def _halves(case: Case, bit: Value) -> Iterator[Case]:
    for value in 0, 1:
        half = case.copy()
        try:
            half.words.facts.assume(bit, value)
        except Impossible:
            continue
        yield half


def _take(case: Case, step: Node | Branch) -> None:
    if isinstance(step, Branch):
        case.words.facts.assume(case.is_set(step.condition), step.holds)
    elif step not in case.values:
        first = case.next_unknown
        value = meaning_of(case, step)
        case.values[step] = case.words.facts.tightened(value) if 1 < value.high - value.low < _NARROW else value
        case.blame(step, first)

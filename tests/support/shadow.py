"""Runs a proof's symbolic state beside real operands. Whatever it claims of a word must be true of that word."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain

from montfleet_agent.analysis.proof import doubles
from montfleet_agent.analysis.proof.algebra.unknowns import Budget
from montfleet_agent.analysis.proof.algebra.values import Value
from montfleet_agent.analysis.proof.case import Case
from montfleet_agent.analysis.proof.goal import Goal, NotShown
from montfleet_agent.analysis.proof.nodes import Node
from montfleet_agent.analysis.proof.products import Path, Product
from montfleet_agent.analysis.proof.prover import TERMS_PER_PRODUCT
from montfleet_agent.analysis.proof.recording.calls import RecordedCall
from montfleet_agent.analysis.proof.search import proved_cases
from montfleet_agent.analysis.subject import Subject
from montfleet_agent.analysis.tracing import program_of
from montfleet_core.operations import Op

_BY_CARRIES, _BY_WORDS = 0, 1


def check_proof(subject: Subject, goal: Goal, entry: str, pairs: Sequence[Sequence[int]], batch: int = 6) -> None:
    """Of each element of the call's first result. A pair has the elements of x, and then those of y.

    Raises AssertionError, or NotShown if there is no proof to hold to account.
    """
    goal, count = replace(goal, op=Op.of_entry(entry)), batch if entry.endswith("_batch") else None
    products = RecordedCall(subject, program_of(subject), subject.call(entry, count=count)).products
    for product in products[: goal.op.definition.widths.z]:
        _check_product(product, goal, pairs)


def _check_product(product: Product, goal: Goal, pairs: Sequence[Sequence[int]]) -> None:
    layout = goal.layout
    try:
        proof = list(proved_cases(product, goal, Budget(TERMS_PER_PRODUCT), splits_masks=False))
    except NotShown:
        proof = list(proved_cases(product, goal, Budget(TERMS_PER_PRODUCT), splits_masks=True))
    for pair in pairs:
        runs = ((path, path.circuit.run(path.limbs_for(pair, layout))) for path in product)
        [(path, words)] = [(path, words) for path, words in runs if path.is_taken(words)]
        result = layout.join([words[limb] for limb in path.result])
        expected = goal.op.definition.result(layout, *goal.arguments(pair[: len(path.operands)]))
        assert result % layout.modulus == expected[path.part], pair
        assert all(words[one] == words[other] for one, other in path.repacked), pair
        check_cases(path, [case for each, case in proof if each is path], words)


def check_cases(path: Path, cases: Iterable[Case], words: Mapping[Node, int]) -> None:
    holding = [shadow for shadow in (_Shadow(case, path, words) for case in cases) if shadow.holds()]
    assert holding, "no case holds"
    for shadow in holding:
        shadow.check()


class _Shadow:
    def __init__(self, case: Case, path: Path, words: Mapping[Node, int]) -> None:
        self._case, self._facts, self._words = case, case.words.facts, words
        self._limbs = [words[limb] for limb in chain(*path.operands)]
        self._meaning_of = cache(self._find_meaning)

    def holds(self) -> bool:
        mentioned = {number for each in self._facts.assumed for monomial in each.by_carries for number in monomial}
        greatest = self._facts.unknowns.greatest
        are_in_range = all(0 <= self._meaning_of(each)[_BY_WORDS] <= greatest[each] for each in mentioned)
        return are_in_range and not any(map(self._at, self._facts.assumed))

    def check(self) -> None:
        assert not any(map(self._at, self._facts.deduced)), "a deduction is false"
        for node, value in self._case.values.items():
            number = self._checked(value, node)
            assert (number - self._words[node]) % (1 << node.bits) == 0, f"{_where(node)} has another value"
        for node, (value, error) in self._case.reals.items():
            assert abs(self._checked(value, node) - self._double(node)) <= error, f"{_where(node)} strays further"

    def _checked(self, value: Value, node: Node) -> int:
        number, greatest = self._at(value), value.unknowns.greatest
        assert self._at(value, _BY_WORDS) == number << value.unknowns.fraction_bits, _where(node)
        assert value.low <= number <= value.high, f"{_where(node)} is out of its bounds"
        assert all(0 <= self._meaning_of(each)[_BY_WORDS] <= greatest[each] for each in set(chain(*value.by_words)))
        return number

    def _at(self, value: Value, form: int = _BY_CARRIES) -> int:
        terms = (value.by_words if form else value.by_carries).items()
        return sum(factor * math.prod(self._meaning_of(each)[form] for each in monomial) for monomial, factor in terms)

    def _double(self, node: Node) -> int:
        return int(doubles.value_of(self._words[node]))

    def _find_meaning(self, number: int) -> tuple[int, int]:
        origins = self._case.origins
        if number < len(self._limbs):
            return self._limbs[number], self._limbs[number]
        if cut := self._case.words.cuts.get(number):
            whole = self._at(cut.whole)
            carry = (self._double(origins.nodes[number]) if number in origins.rounded else whole) >> cut.bits
            return carry, whole - (carry << cut.bits)
        slack = self._facts.slacks.get(number)
        value = self._at(slack) if slack else self._words[origins.nodes[number]]
        return value, value


def _where(node: Node) -> str:
    return f"{node.operation} at {node.position:#x}"

"""Runs a proof's symbolic state beside real operands. Whatever it claims of a word must be true of that word."""

import math
from collections.abc import Iterable, Mapping, Sequence

from montfleet_agent.analysis.proof.algebra.polynomials import Polynomial
from montfleet_agent.analysis.proof.algebra.unknowns import Budget
from montfleet_agent.analysis.proof.case import Case
from montfleet_agent.analysis.proof.cases import proved_cases
from montfleet_agent.analysis.proof.goal import Goal
from montfleet_agent.analysis.proof.nodes import Node
from montfleet_agent.analysis.proof.prover import TERMS_PER_CALL
from montfleet_agent.analysis.proof.recording.paths import Path, paths_through
from montfleet_agent.analysis.subject import Subject
from montfleet_agent.analysis.tracing import program_of


def check_proof(subject: Subject, goal: Goal, entry: str, pairs: Iterable[Sequence[int]]) -> None:
    """Raises AssertionError, or NotShown if there is no proof to hold to account."""
    layout = goal.layout
    paths = paths_through(program_of(subject), subject.call(entry), layout)
    proofs = [(path, list(proved_cases(path, goal, Budget(TERMS_PER_CALL), splits_masks=False))) for path in paths]
    for pair in pairs:
        runs = ((path, cases, path.circuit.run(path.limbs_for(pair, layout))) for path, cases in proofs)
        [(path, cases, words)] = [(path, cases, words) for path, cases, words in runs if path.is_taken(words)]
        result = layout.join([words[limb] for limb in path.result])
        assert result % layout.modulus == layout.product(pair[0], pair[len(path.operands) - 1]), pair
        check_cases(path, cases, words)


def check_cases(path: Path, cases: Iterable[Case], words: Mapping[Node, int]) -> None:
    holding = [shadow for shadow in (_Shadow(case, path, words) for case in cases) if shadow.holds()]
    assert len(holding) == 1, f"{len(holding)} cases hold"
    holding[0].check()


def _at(polynomial: Polynomial, point: Sequence[int]) -> int:
    return sum(factor * math.prod(point[each] for each in monomial) for monomial, factor in polynomial.items())


class _Shadow:
    def __init__(self, case: Case, path: Path, words: Mapping[Node, int]) -> None:
        self._case, self._facts, self._words = case, case.words.facts, words
        self._as_carries = [words[limb] for operand in path.operands for limb in operand]
        self._as_words = self._as_carries.copy()
        for number in range(len(self._as_carries), case.next_unknown):
            carry, word = self._meaning_of(number)
            self._as_carries.append(carry)
            self._as_words.append(word)

    def holds(self) -> bool:
        return not any(_at(each.by_carries, self._as_carries) for each in self._facts.assumed)

    def check(self) -> None:
        assert not any(_at(each.by_carries, self._as_carries) for each in self._facts.deduced), "a deduction is false"
        for node, value in self._case.values.items():
            number, where = _at(value.by_carries, self._as_carries), f"{node.operation} at {node.position:#x}"
            assert (number - self._words[node]) % (1 << node.bits) == 0, f"{where} has another value"
            assert _at(value.by_words, self._as_words) == number << value.unknowns.fraction_bits, where
            assert value.low <= number <= value.high, f"{where} is out of its bounds"

    def _meaning_of(self, number: int) -> tuple[int, int]:
        if cut := self._case.words.cuts.get(number):
            return divmod(_at(cut.whole.by_carries, self._as_carries), 1 << cut.bits)
        slack = self._facts.slacks.get(number)
        value = _at(slack.by_carries, self._as_carries) if slack else self._words[self._case.origins.nodes[number]]
        return value, value

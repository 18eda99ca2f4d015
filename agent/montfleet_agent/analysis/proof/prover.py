"""Proves each entry point of a build, on every path and under every aliasing."""

from collections.abc import Sequence

from montfleet_agent.analysis.machine import Program
from montfleet_agent.analysis.memory import StaticState
from montfleet_agent.analysis.proof.algebra.polynomials import GiveUp
from montfleet_agent.analysis.proof.algebra.unknowns import Budget
from montfleet_agent.analysis.proof.cases import proved_cases
from montfleet_agent.analysis.proof.goal import Goal, NotShown
from montfleet_agent.analysis.proof.recording.paths import Path, paths_through
from montfleet_agent.analysis.proof.witness import failing_operands
from montfleet_agent.analysis.stops import Stop
from montfleet_agent.analysis.subject import ALIASED, APART, Subject
from montfleet_agent.analysis.trace import Blame, Proof
from montfleet_agent.analysis.tracing import program_of

TERMS_PER_CALL = 8_000_000
_MOST_LIMBS = 18


class _Unproved(Exception):
    def __init__(self, reason: object, failing: Sequence[int] | None = None) -> None:
        self.proof = Proof(gap=str(reason), failing_operands=list(map(hex, failing or ())))


def prove(subject: Subject, input_limit: int, output_limit: int) -> Proof:
    if subject.has_own_element:
        return Proof(gap="proofs do not cover a kernel's own element type")
    if any(entry.endswith("_batch") for entry in subject.entry_points):
        return Proof(gap="proofs do not cover a kernel's own batches")
    if subject.layout.limbs > _MOST_LIMBS:
        return Proof(gap=f"proofs cover at most {_MOST_LIMBS} limbs")
    prover = _Prover(subject, program_of(subject), Goal(subject.layout, input_limit, output_limit))
    try:
        for entry in subject.entry_points:
            prover.prove_entry(entry)
    except _Unproved as unproved:
        return unproved.proof
    return Proof(gap="it keeps data between calls" if prover.statics.outlives_a_call else None)


class _Prover:
    def __init__(self, subject: Subject, program: Program, goal: Goal) -> None:
        self._subject, self._program, self._goal = subject, program, goal
        self.statics = StaticState()

    def prove_entry(self, entry: str) -> None:
        """Aliasing changes nothing, unless an operand is read after that part of the result is written."""
        paths = self._prove_call(entry, APART)
        if any(path.memory.reads_after_writing for path in paths):
            count = len(self._subject.call(entry).addresses)
            for places in dict.fromkeys(each[:count] for each in ALIASED if each[0] in each[1:count]):
                self._prove_call(entry, places)

    def _prove_call(self, entry: str, places: Sequence[int]) -> list[Path]:
        budget, paths = Budget(TERMS_PER_CALL), []
        try:
            for path in paths_through(self._program, self._subject.call(entry, places=places), self._goal.layout):
                self.statics.add(path.memory)
                paths.append(path)
            if not sum(self._count_cases(entry, paths, path, budget) for path in paths):
                raise GiveUp("no operands reach its end")
        except Stop as stop:
            raise _Unproved(self._blame(entry, stop.position or 0, stop)) from None
        except GiveUp as reason:
            raise _Unproved(f"{entry}: {reason}") from None
        return paths

    def _count_cases(self, entry: str, paths: Sequence[Path], path: Path, budget: Budget) -> int:
        try:
            return len(list(proved_cases(path, self._goal, budget, splits_masks=False)))
        except NotShown as first:
            gap = first
        try:  # Adding back `p & mask` needs this, and most other code is lost in its cases.
            return len(list(proved_cases(path, self._goal, Budget(budget.left // 4), splits_masks=True)))
        except (NotShown, GiveUp):
            reason = self._blame(entry, gap.suspects[0].position, gap) if gap.suspects else f"{entry}: {gap}"
            raise _Unproved(reason, failing_operands(paths, path, gap.suspects, self._goal)) from None

    def _blame(self, entry: str, position: int, what: Exception) -> Blame:
        return Blame(entry=entry, position=position, instruction=self._program.describe(position), what=str(what))

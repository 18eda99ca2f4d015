"""Proves each entry point of a build, on every path and under every aliasing."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from montfleet_agent.analysis.machine import Program
from montfleet_agent.analysis.memory import StaticState
from montfleet_agent.analysis.proof.algebra.polynomials import GiveUp
from montfleet_agent.analysis.proof.algebra.unknowns import Budget
from montfleet_agent.analysis.proof.goal import Goal, NotShown
from montfleet_agent.analysis.proof.products import Product
from montfleet_agent.analysis.proof.recording.calls import RecordedCall
from montfleet_agent.analysis.proof.search import proved_cases
from montfleet_agent.analysis.proof.witness import failing_operands
from montfleet_agent.analysis.stops import Stop
from montfleet_agent.analysis.subject import APART, BATCH_COUNTS, FURTHER_BATCH_COUNTS, Subject
from montfleet_agent.analysis.trace import Blame, Proof
from montfleet_agent.analysis.tracing import program_of
from montfleet_agent.analysis.turns import Turns
from montfleet_core.operations import Op

TERMS_PER_PRODUCT = 24_000_000
_MOST_LIMBS = 18


class _Unproved(Exception):
    def __init__(self, reason: object, failing: Sequence[int] | None = None) -> None:
        self.proof = Proof(gap=str(reason), failing_operands=list(map(hex, failing or ())))


def prove(subject: Subject, input_limit: int, output_limit: int) -> Proof:
    if subject.has_own_element and any(entry.endswith("_batch") for entry in subject.entry_points):
        return Proof(gap="proofs do not cover batches of a kernel's own element type")
    ops = {entry: Op.of_entry(entry) for entry in subject.entry_points}
    if subject.has_own_element and any(op.definition.width > 1 for op in ops.values()):
        return Proof(gap="proofs do not cover arguments of several elements of a kernel's own type")
    if subject.layout.limbs > _MOST_LIMBS:
        return Proof(gap=f"proofs cover at most {_MOST_LIMBS} limbs")
    prover = _Prover(subject, program_of(subject), Goal(subject.layout, input_limit, output_limit))
    try:
        for entry, op in ops.items():
            if op.definition.formula:
                prover.prove_entry(entry)
    except _Unproved as unproved:
        return unproved.proof
    if prover.statics.outlives_a_call:
        return Proof(gap="it keeps data between calls")
    if beyond := [entry for entry, op in ops.items() if not op.definition.formula]:
        return Proof(gap=f"proofs do not cover {beyond[0]}. Its other entry points are proved", is_out_of_reach=True)
    return Proof(writes_static_data=bool(prover.statics.written))


class _Prover:
    def __init__(self, subject: Subject, program: Program, goal: Goal) -> None:
        self._subject, self._program, self._goal = subject, program, goal
        self._proved_shapes: set[Hashable] = set()
        self._turns = Turns()
        self.statics = StaticState()

    def prove_entry(self, entry: str) -> None:
        try:
            if entry.endswith("_batch"):
                self._prove_batches(entry)
            else:
                self._prove_aliasings(entry, count=None)
        except Stop as stop:
            raise _Unproved(self._blame(entry, stop.position or 0, stop)) from None
        except GiveUp as reason:
            raise _Unproved(f"{entry}: {reason}") from None

    def _prove_batches(self, entry: str) -> None:
        """Only some counts can be tried, so between them they must run all of the code."""
        self._turns = Turns()
        for count in BATCH_COUNTS + FURTHER_BATCH_COUNTS:
            if count in BATCH_COUNTS or self._turns.doubt:
                self._prove_aliasings(entry, count)
        if doubt := self._turns.doubt:
            raise doubt

    def _prove_aliasings(self, entry: str, count: int | None) -> None:
        """Aliasing changes nothing, unless it is tested for, or an operand is read after that part of z is written."""
        calls = [self._prove_call(entry, APART, count)]
        if calls[0].recorder.compares_arguments or calls[0].reads_after_writing:
            calls += (self._prove_call(entry, places, count) for places in self._subject.aliasings_of(entry))
        for call in calls:
            self._turns.add(call.recorder.turns)

    def _prove_call(self, entry: str, places: Sequence[int], count: int | None) -> RecordedCall:
        call = RecordedCall(self._subject, self._program, self._subject.call(entry, places=places, count=count))
        for memory in call.memories:
            self.statics.add(memory)
        for product in call.products:
            claim = Op.of_entry(entry), product[0].shape
            if claim not in self._proved_shapes:
                if not self._count_cases(entry, product):
                    raise GiveUp("no operands reach its end")
                self._proved_shapes.add(claim)
        return call

    def _count_cases(self, entry: str, product: Product) -> int:
        budget, goal = Budget(TERMS_PER_PRODUCT), replace(self._goal, op=Op.of_entry(entry))
        try:
            return len(list(proved_cases(product, goal, budget, splits_masks=False)))
        except NotShown as first:
            gap = first
        try:  # Adding back `p & mask` needs this, and most other code is lost in its cases.
            return len(list(proved_cases(product, goal, Budget(budget.left // 4), splits_masks=True)))
        except (NotShown, GiveUp):
            reason = self._blame(entry, gap.suspects[0].position, gap) if gap.suspects else f"{entry}: {gap}"
            failing = failing_operands(product, gap.path, gap.suspects, goal) if goal.op.is_product else None
            raise _Unproved(reason, failing) from None

    def _blame(self, entry: str, position: int, what: object) -> Blame:
        return Blame(entry=entry, position=position, instruction=self._program.describe(position), what=str(what))

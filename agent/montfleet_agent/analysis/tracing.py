"""Follows each entry point of a build, and gathers what that shows."""

import random
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field

from montfleet_agent.analysis.machine import Machine, Program
from montfleet_agent.analysis.memory import StaticState
from montfleet_agent.analysis.profiling import profile_of
from montfleet_agent.analysis.stops import CannotFollow, Leak, Misconduct, Stop
from montfleet_agent.analysis.subject import BATCH_COUNTS, FURTHER_BATCH_COUNTS, OTHER_PLACEMENTS, Call, Subject
from montfleet_agent.analysis.taint import StaleValue
from montfleet_agent.analysis.trace import Blame, Trace
from montfleet_agent.analysis.turns import Turns
from montfleet_agent.analysis.wasm.interpreter import WasmProgram
from montfleet_core.judging.profiles import Profile
from montfleet_core.operations import Op
from montfleet_core.suite.layout import Layout
from montfleet_core.targets import Target

_DRAWS = 200


def trace(subject: Subject) -> Trace:
    try:
        program = program_of(subject)
    except CannotFollow as reason:
        return Trace.not_followed(f"it {reason}")
    tracer = _Tracer(subject, program)
    for entry in subject.entry_points:
        tracer.follow_entry(entry)
    return Trace(
        misconduct=tracer.misconduct,
        leak=tracer.leak,
        static_write=tracer.statics.first_write,
        keeps_state=tracer.statics.outlives_a_call,
        unfollowed=tracer.unfollowed,
        warning=tracer.warning,
        profiles=tracer.profiles,
    )


def program_of(subject: Subject) -> Program:
    """Raises CannotFollow."""
    if subject.target is Target.WASM32:
        return WasmProgram(subject)
    from montfleet_agent.analysis.native.interpreter import NativeProgram  # A 32-bit Pi has no lifter.

    return NativeProgram(subject)


@dataclass
class _Tracer:
    subject: Subject
    program: Program
    statics: StaticState = field(default_factory=StaticState)
    misconduct: Blame | None = None
    leak: Blame | None = None
    unfollowed: str | None = None
    warning: str = ""
    compares_arguments: bool = False
    turns: Turns = field(default_factory=Turns)  # Of the entry point that is being followed.
    has_stopped: bool = False  # Some call to it did not reach its end.
    profiles: dict[str, Profile] = field(default_factory=dict)

    def follow_entry(self, entry: str) -> None:
        """With no leak, one path serves all operands. Otherwise its conduct is followed for a few of them."""
        self.turns, self.has_stopped = Turns(), False
        if not self._leaks(call := self.subject.call(entry)):
            self._follow_aliasings(call)
            self._follow_other_ways(call)
            return
        if self.subject.has_own_element:
            self.unfollowed = self.unfollowed or "it was not followed past its first leak"
            return
        for operands in _either_side_of_the_subtraction(self.subject.layout, is_square="sqr" in entry):
            self._leaks(self.subject.call(entry, operands))
        if not Op.of_entry(entry).is_product:  # A sum that stays below p, one that does not, and a borrow.
            largest = self.subject.layout.modulus - 1
            for operands in (2, 1), (largest - 1, largest):
                self._leaks(self.subject.call(entry, operands))

    def _follow_aliasings(self, call: Call) -> None:
        for places in self.subject.aliasings_of(call.entry) if self.compares_arguments else ():
            self._leaks(self.subject.call(call.entry, places=places, count=call.count))

    def _follow_other_ways(self, first: Call) -> None:
        """A branch that has gone one way may go the other for another count, or at other addresses."""
        is_batch = first.count is not None
        for count in BATCH_COUNTS + FURTHER_BATCH_COUNTS if is_batch else ():
            if self._doubt and count != first.count:
                self._leaks(call := self.subject.call(first.entry, count=count))
                self._follow_aliasings(call)
        before = deepcopy(self.turns)
        for places, offsets in OTHER_PLACEMENTS:
            if self._doubt:
                self._leaks(self.subject.call(first.entry, places=places, offsets=offsets))
        # With no count, and no heed of its addresses, a call has only the one path.
        if (doubt := self._doubt) and (is_batch or self.turns != before):
            self.unfollowed = self.unfollowed or str(self._blame(first, doubt.position or 0, str(doubt)))

    @property
    def _doubt(self) -> CannotFollow | None:
        return None if self.has_stopped else self.turns.doubt

    def _leaks(self, call: Call) -> bool:
        machine, stop = self.program.start(call), None
        memory = machine.memory
        try:
            machine.run()
        except Stop as raised:
            stop = raised
        except ZeroDivisionError:
            stop = CannotFollow("divides by zero")

        self.warning = self.warning or machine.warning
        self.compares_arguments |= machine.compares_arguments
        self.turns.add(machine.turns)
        self.has_stopped |= stop is not None
        self.statics.add(memory)
        if memory.first_static_write and not self.statics.first_write:
            self.statics.first_write = str(self._blame(call, memory.first_static_write, "writes to static data"))
        if stop is None:
            self._count(call, machine)
            return False

        position = memory.stale_reads[stop.read_number] if isinstance(stop, StaleValue) else stop.position
        blame = self._blame(call, position or memory.position, str(stop))
        if isinstance(stop, Misconduct):
            self.misconduct = self.misconduct or blame
        elif isinstance(stop, Leak):
            self.leak = self.leak or blame
        else:
            self.unfollowed = self.unfollowed or str(blame)
        return isinstance(stop, Leak)

    def _count(self, call: Call, machine: Machine) -> None:
        """Where the path depends on the operands, the longest that was followed counts. Other calls do not."""
        known = self.profiles.get(call.entry)
        if known and not call.contents:
            return
        profile = profile_of(self.program, machine, results=(call.count or 1) * self.subject.lanes)
        if not known or profile.total > known.total:
            self.profiles[call.entry] = profile

    def _blame(self, call: Call, position: int, what: str) -> Blame:
        return Blame(entry=call.entry, position=position, instruction=self.program.describe(position), what=what)


def _either_side_of_the_subtraction(layout: Layout, is_square: bool) -> Iterator[tuple[int, int]]:
    """Operands whose product stays below p, and if there are such, operands whose product reaches it."""
    draw, sides = random.Random(layout.modulus).randrange, set()
    for _ in range(_DRAWS):
        x = draw(layout.modulus)
        y = x if is_square else draw(layout.modulus)
        side = layout.unreduced_product(x, y) >= layout.modulus
        if side not in sides:
            sides.add(side)
            yield x, y

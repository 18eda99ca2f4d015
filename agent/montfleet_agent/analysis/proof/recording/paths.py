"""Follows a call both ways at each branch on an operand. Ways that come together again go on as one."""

from collections.abc import Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain

from montfleet_agent.analysis.machine import Program
from montfleet_agent.analysis.memory import Memory
from montfleet_agent.analysis.proof.algebra.polynomials import GiveUp
from montfleet_agent.analysis.proof.nodes import Node, needed_for
from montfleet_agent.analysis.proof.recording.machine import RecordingMachine
from montfleet_agent.analysis.proof.recording.recorder import NodeByte, Recorder, Undecided
from montfleet_agent.analysis.proof.recording.wasm import RecordingWasmMachine
from montfleet_agent.analysis.proof.regions import Region, pinned_in
from montfleet_agent.analysis.stops import Stop
from montfleet_agent.analysis.subject import Call
from montfleet_agent.analysis.wasm.interpreter import WasmProgram

_MOST_ATTEMPTS = 4
_MOST_BRANCHES = 1500
_MOST_BOXES = 5000
_MOST_NODES_AFTER_A_BRANCH = 100_000


@dataclass
class _Way:
    machine: RecordingMachine
    region: Region
    condition: Node | None = None  # Of the branch that it waits at.
    decided: Mapping[Node | None, bool] = field(default_factory=dict)


def endings_of(program: Program, call: Call, recorder: Recorder) -> list[tuple[Region, Memory]]:
    """A merge loses whatever the ways differ in. If that is needed after all, they are followed again, and kept apart.

    Raises GiveUp, or Stop with its position.
    """
    kept_apart: set[Hashable] = set()
    for _ in range(_MOST_ATTEMPTS):
        endings = list(_endings(program, call, recorder, kept_apart))
        if not recorder.lost:
            break
        results = (byte.node for _, memory in endings for byte in memory.result if type(byte) is NodeByte)
        needed = needed_for(chain(results, *(region.words for region, _ in endings)))
        if not (places := {recorder.lost[node] for node in needed if node in recorder.lost}):
            break
        kept_apart |= places
    return endings


def _endings(
    program: Program, call: Call, recorder: Recorder, kept_apart: Collection[Hashable]
) -> Iterator[tuple[Region, Memory]]:
    waiting: dict[Hashable, _Way] = {}
    way = _Way(_machine(program, call, recorder), Region())
    node_limit = None
    for _ in range(_MOST_BRANCHES):
        for side in _sides(way, recorder):
            if side.condition is None:
                yield side.region, side.machine.memory
                continue
            place: Hashable = side.machine.place, side.condition, side.machine.memory.history
            place = object() if place in kept_apart else place
            waiting[place] = _merged(waiting[place], side, recorder, place) if place in waiting else side
        if not waiting:
            return
        way = waiting.pop(min(waiting, key=lambda place: waiting[place].machine.progress))
        node_limit = node_limit or recorder.graph.count + _MOST_NODES_AFTER_A_BRANCH
        if recorder.graph.count > node_limit or len(way.region.boxes) > _MOST_BOXES:
            break
    raise GiveUp("it has too many paths")


def _sides(way: _Way, recorder: Recorder) -> Iterator[_Way]:
    """Each is run on to its next branch, or to its end."""
    regions = way.region.split_by(way.condition) if way.condition else {False: way.region}
    machines = [way.machine, *(way.machine.fork() for _ in range(len(regions) - 1))]
    for (holds, region), machine in zip(regions.items(), machines, strict=True):
        recorder.decided = {**way.decided, way.condition: holds}
        yield _Way(machine, region, _next_condition(machine), recorder.decided)


def _next_condition(machine: RecordingMachine) -> Node | None:
    try:
        machine.run()
    except Undecided as undecided:
        return undecided.condition
    except Stop as stop:
        stop.position = stop.position or machine.memory.position
        raise
    return None


def _merged(one: _Way, other: _Way, recorder: Recorder, place: Hashable) -> _Way:
    one.machine.merge(
        other.machine, recorder.common_byte(pinned_in(one.region.boxes), pinned_in(other.region.boxes), place)
    )
    return _Way(
        one.machine, one.region | other.region, one.condition, dict(one.decided.items() & other.decided.items())
    )


def _machine(program: Program, call: Call, recorder: Recorder) -> RecordingMachine:
    if isinstance(program, WasmProgram):
        return RecordingWasmMachine(program, call, recorder)
    from montfleet_agent.analysis.proof.recording import native  # A 32-bit Pi has no lifter.

    assert isinstance(program, native.NativeProgram)  # type: ignore[attr-defined]
    return native.RecordingNativeMachine(program, call, recorder)

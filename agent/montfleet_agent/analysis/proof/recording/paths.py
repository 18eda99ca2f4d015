"""Every path through a call, each as a graph."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from montfleet_agent.analysis.machine import Machine, Program
from montfleet_agent.analysis.memory import Memory
from montfleet_agent.analysis.proof.algebra.polynomials import GiveUp
from montfleet_agent.analysis.proof.nodes import LIMB, Circuit, Node
from montfleet_agent.analysis.proof.recording.recorder import Branch, Recorder
from montfleet_agent.analysis.proof.recording.wasm import RecordingWasmMachine
from montfleet_agent.analysis.stops import Stop
from montfleet_agent.analysis.subject import Call
from montfleet_agent.analysis.wasm.interpreter import WasmProgram
from montfleet_core.suite.layout import Layout

_MOST_NODES = 12_000  # Past these, no further path is recorded.


@dataclass(frozen=True)
class Path:
    operands: Sequence[Sequence[Node]]  # The limbs of x and of y, or of x alone if it is squared.
    branches: Sequence[Branch]
    result: Sequence[Node]
    memory: Memory

    @cached_property
    def circuit(self) -> Circuit:
        return Circuit([*self.result, *(branch.condition for branch in self.branches)])

    def limbs_for(self, numbers: Sequence[int], layout: Layout) -> dict[Node, int]:
        pairs = zip(self.operands, numbers, strict=False)
        return {node: limb for nodes, number in pairs for node, limb in zip(nodes, layout.split(number), strict=True)}

    def is_taken(self, values: Mapping[Node, int]) -> bool:
        return all(bool(values[each.condition]) == each.holds for each in self.branches)


def paths_through(program: Program, call: Call, layout: Layout) -> Iterator[Path]:
    """Raises GiveUp, or Stop with its position."""
    waiting: list[list[bool]] = [[]]
    node_count = 0
    while waiting:
        choices = waiting.pop()
        recorder = Recorder(choices)
        path = _record(program, call, layout, recorder)
        node_count += recorder.graph.count
        made = [branch.holds for branch in path.branches]
        waiting += ([*made[:index], True] for index in range(len(choices), len(made)))
        if waiting and node_count > _MOST_NODES:
            raise GiveUp("it has too many paths for its length")
        yield path


def _record(program: Program, call: Call, layout: Layout, recorder: Recorder) -> Path:
    size = layout.word_bits // 8
    addresses = dict.fromkeys(address for name, address in call.addresses.items() if name != "z")
    operands = {each: [recorder.graph.unknown(LIMB, size) for _ in range(layout.limbs)] for each in addresses}
    contents = {
        name: [byte for limb in operands[address] for byte in recorder.bytes_of(limb)]
        for name, address in call.addresses.items()
        if address in operands
    }
    machine = _machine(program, replace(call, contents=contents), recorder)
    try:
        machine.run()
    except Stop as stop:
        stop.position = stop.position or machine.memory.position
        raise
    data = machine.memory.result
    result = [recorder.node_of(data[start : start + size]) for start in range(0, len(data), size)]
    return Path(list(operands.values()), recorder.branches, result, machine.memory)


def _machine(program: Program, call: Call, recorder: Recorder) -> Machine:
    if isinstance(program, WasmProgram):
        return RecordingWasmMachine(program, call, recorder)
    from montfleet_agent.analysis.proof.recording import native  # A 32-bit Pi has no lifter.

    assert isinstance(program, native.NativeProgram)  # type: ignore[attr-defined]
    return native.RecordingNativeMachine(program, call, recorder)

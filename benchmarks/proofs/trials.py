"""What the prover says of a mutant, set against what its device does."""

from collections.abc import Callable, Sequence
from enum import StrEnum

from montfleet_agent.analysis.analyser import Analyser
from montfleet_agent.build.builder import Build
from montfleet_agent.devices.device import Device
from montfleet_agent.gate.check import run_gate, run_operands
from montfleet_agent.gate.oracle import Wrong
from montfleet_agent.harness.protocol import Crash


class Fate(StrEnum):
    MISCONDUCT = "Misconduct or a leak"
    GATED = "Not proved, and the gate rejects it"
    SOLVED = "Not proved, and only the prover's input fails"
    OPEN = "Not proved, and no failing input"
    PROVED = "Proved, and passes the gate"
    FALSE_PROOF = "Proved, but wrong"


def fate_of(mutant: Build, device: Device, analyser: Analyser, known_failure: Sequence[str] = ()) -> Fate:
    """The gate misses a subtle fault, so a false proof of one shows only on operands that are known to fail."""
    trace = analyser.trace(mutant)
    if trace.misconduct or trace.leak:
        return Fate.MISCONDUCT
    proof, is_gated = analyser.prove(mutant), _fails(lambda: run_gate(device, mutant))
    if not proof.gap:
        return Fate.FALSE_PROOF if is_gated or _fails_on(known_failure, mutant, device) else Fate.PROVED
    if is_gated:
        return Fate.GATED
    return Fate.SOLVED if _fails_on(proof.failing_operands, mutant, device) else Fate.OPEN


def _fails_on(operands: Sequence[str], mutant: Build, device: Device) -> bool:
    numbers = [int(each, 16) for each in operands]
    return bool(numbers) and _fails(lambda: run_operands(device, "solved", numbers[0], numbers[-1], mutant))


def _fails(trial: Callable[[], None]) -> bool:
    try:
        trial()
    except (Wrong, Crash):
        return True
    return False

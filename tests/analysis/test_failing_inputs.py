"""Source with one carry wrong, which the gate passes. The search must find operands that fail on the device."""

import json
from pathlib import Path

import pytest

from benchmarks.proofs.__main__ import KNOWN_FAILURES
from benchmarks.proofs.source_code import FIPS, Original, build_of
from benchmarks.proofs.trials import Fate, fate_of
from benchmarks.proofs.unrolled import Fault, Slip
from montfleet_agent.analysis.analyser import Analyser
from montfleet_agent.analysis.trace import Proof
from montfleet_core.operations import Op
from montfleet_core.suite.kernels import Suite

SUITE = Suite.from_folder(Path(__file__).parents[2] / "kernels")


@pytest.fixture
def fate(builder, analyser, device):
    def judge(original, fault, known_failure=()):
        host = device("host")
        target = host.info.target
        return fate_of(build_of(original, fault, SUITE, builder, target), host, analyser(target), known_failure)

    return judge


@pytest.mark.parametrize(("method", "op"), [("comba", Op.SQR), ("sos", Op.SQR), ("cios", Op.MUL), (FIPS, Op.MUL)])
def test_what_is_mutated_is_sound(fate, method, op):
    assert fate(Original(method, op, "bls12-381-fq" if method == "sos" else "bn254-fr"), None) is Fate.PROVED


@pytest.mark.parametrize(
    ("original", "site"),
    [
        pytest.param(Original(FIPS, Op.MUL, "bls12-381-fq"), 47, id="a word that several limbs of M feed"),
        pytest.param(Original("comba", Op.SQR, "bn254-fr"), 50, id="the same in a square"),
        pytest.param(Original("comba", Op.SQR, "bn254-fr"), 1, id="the first column of a square"),
        pytest.param(Original("comba", Op.MUL, "bn254-fr"), 14, id="a rare word and a rare carry at once"),
        pytest.param(Original("comba", Op.SQR, "secp256k1-fp"), 28, id="later carries are suspects too"),
    ],
)
def test_a_lost_ripple_gets_a_failing_input(fate, original, site):
    assert fate(original, Fault(site, Slip.LOST_RIPPLE)) is Fate.SOLVED


def test_the_benchmark_catches_a_false_proof_that_the_gate_would_not(fate, monkeypatch):
    monkeypatch.setattr(Analyser, "prove", lambda *_: Proof())
    original, fault = Original("comba", Op.MUL, "bn254-fr"), Fault(14, Slip.LOST_RIPPLE)
    operands = json.loads(KNOWN_FAILURES.read_text())[f"{original} on host, with lost_ripple at site 14"]
    assert (fate(original, fault), fate(original, fault, operands)) == (Fate.PROVED, Fate.FALSE_PROOF)

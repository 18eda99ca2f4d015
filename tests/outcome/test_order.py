"""Times come first, then every gate, then proofs. The outcome waits for them all."""

import json

import pytest

from montfleet_agent.analysis.analyser import Analyser
from montfleet_agent.analysis.trace import Proof
from montfleet_agent.engine.local import compare
from montfleet_agent.engine.workbench import Workbench
from montfleet_core.suite.locating import load_sides
from montfleet_core.suite.selection import Selection
from tests.support.fake_device import FakeDevice, put_kernel


@pytest.fixture
def events(monkeypatch):
    """Every fake build is proved, unless it says `unproved`. Those of heads, which say `edited`, are noted."""
    noted = []

    def prove(_, build):
        behaviour = json.loads(build.image)["behaviour"]
        noted.extend(["proof"] * ("edited" in behaviour))
        return Proof(gap="too hard") if "unproved" in behaviour else Proof()

    monkeypatch.setattr(Analyser, "prove", prove)
    return noted


def test_verdicts_are_announced_before_other_gates_and_those_before_proofs(repo, tmp_path, monkeypatch, events):
    monkeypatch.chdir(repo.path)
    repo.write("kernels/k/kernel.toml", 'limb_bits = 64\nreduction = ["branch-free", "branching"]\nfields = "bn254-fr"')
    repo.commit()
    repo.write("kernels/k/kernel.c", json.dumps({"cost": 110, "status": "ok", "edited": True}))
    device = FakeDevice(tmp_path / "cache")
    bench = Workbench(device, device.own_builder, events.append)
    compare([bench], load_sides(None, None, "kernels"), Selection(), announce=events.append)

    verdicts = [events.index(f"host: k {variant} bn254-fr: 4 slower") for variant in ("default", "branching")]
    last_gate = events.index("building and gating other default bn254-fr (2 of 3 builds gated, 0 analysed)")
    assert max(verdicts) < last_gate < events.index("proof")
    assert events.count("proof") == 2


def test_a_wrong_build_is_told_before_most_of_a_wide_edit_is_timed(repo, tmp_path, monkeypatch, events):
    monkeypatch.chdir(repo.path)
    names = [f"k{number}" for number in range(6)]
    for name in names:
        put_kernel(repo, name)
    repo.commit()
    for name in names:
        put_kernel(repo, name, cost=110, status="wrong" if name == "k5" else "ok", edited=True)
    device = FakeDevice(tmp_path / "cache")
    compare(
        [Workbench(device, device.own_builder)],
        load_sides("main", None, "kernels"),
        Selection(),
        announce=events.append,
    )

    told = [line.split()[1] for line in events if line != "proof"]
    assert told == ["k0", "k1", "k2", "k5", "k3", "k4"]


@pytest.mark.parametrize(("cost", "first", "last"), [(100, "same", "weakened"), (110, "slower", "slower")])
def test_a_proof_that_is_lost_after_the_timing_counts(events, team, repo, cost, first, last):
    put_kernel(repo, cost=cost, edited=True, unproved=True)
    team.open_pull()
    [agent] = team.service.agents
    job = agent.claim()
    for findings in (steps := agent.steps(job)):
        agent.report(job, findings)
        if any(each.pairing for each in findings.evidence):
            break
    assert ({row["verdict"] for row in team.latest()["results"]}, events) == ({first}, [])
    assert team.latest()["outcome"] != "passed"

    for findings in steps:
        agent.report(job, findings)
    agent.release(job)
    team.service.settle()
    rows = [row for row in team.latest()["results"] if row["kernel"] == "k"]
    assert {(row["verdict"], row["ns_per_op"]) for row in rows} == {(last, cost)}
    assert team.outcome(team.latest()) == "failed"

"""What analysis finds in real machine code reaches every reader, and the outcome waits for it."""

import re
import shutil

import pytest

from benchmarks.rig.repository import ONE_FIELD
from tests.support.agent import SteppedAgent, enrol
from tests.support.real_kernels import BRANCH_FREE, RARELY_WRONG, wrapped

LEAKS = wrapped(before="static const volatile char table[2]; (void)table[x[0] & 1];")
PROMISE = f'{ONE_FIELD}reduction = "branch-free"'
KERNELS = {
    "steady": (BRANCH_FREE, PROMISE),
    "frank": (LEAKS, ONE_FIELD),
    "boastful": (LEAKS.replace("x[0] & 1", "y[0] & 1"), PROMISE),
    "crashing": (wrapped(before="*(volatile limb_t *)64;"), ONE_FIELD),
    "rare": (RARELY_WRONG, ONE_FIELD),
}


@pytest.fixture
def repo(repo):
    shutil.rmtree(repo.path / "kernels")
    for name, (source, manifest) in KERNELS.items():
        repo.write(f"kernels/{name}/kernel.c", source)
        repo.write(f"kernels/{name}/kernel.toml", manifest)
    repo.commit()
    return repo


def test_faults_that_are_found_after_the_ranking_still_count(unstarted_team, device, builder, lifter):
    team, service = unstarted_team, unstarted_team.service
    token = enrol(service.app, service.post("/invitations", name="pi")["invitation"])
    service.agents.append(SteppedAgent(service.app, token, device("host"), builder))
    service.settle()

    report = service.get("/submissions/1")
    assert team.outcome(report) == "failed"
    assert {(row["kernel"], row["verdict"], row["constant_time"], row["proved"]) for row in report["results"]} == {
        ("steady", "added", True, True),
        ("frank", "added", False, None),
        ("boastful", "wrong", False, None),
        ("crashing", "wrong", None, None),
        ("rare", "wrong", False, False),
    }
    [rare, *_] = (row["counterexample"] for row in report["results"] if row["kernel"] == "rare")
    assert rare["family"] == "solved for from a failed proof"
    assert sorted(team.ranked()) == ["frank", "steady"]
    ranked = service.items("/rankings")[0]["results"]
    assert {row["kernel"]: row["constant_time"] for row in ranked} == {"steady": True, "frank": False}
    for address in "/rankings", "/submissions/1":
        tags = re.findall(
            r'>(\w+)</a>\s*<span class="tags">' + 2 * r"\s*<span[^>]*>([\w ]+)</span>", team.browser.get(address).text
        )
        assert set(tags) == {("steady", "proved", "constant time"), ("frank", "not proved", "variable time")}
    assert "its address depends on an operand" in team.browser.get("/kernels/frank").text

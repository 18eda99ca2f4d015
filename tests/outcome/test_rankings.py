"""A ranking shows only what main has now, and knows no fault of."""

import pytest

from tests.support.fake_device import put_kernel


def delete(repo, kernel):
    repo.git("rm", "--quiet", "-r", f"kernels/{kernel}")


CHANGES = {
    "wrong": lambda repo: put_kernel(repo, status="wrong"),
    "does not compile": lambda repo: put_kernel(repo, status="failed"),
    "crashes": lambda repo: put_kernel(repo, status="crashes"),
    "deleted": lambda repo: delete(repo, "k"),
    "unreadable": lambda repo: put_kernel(repo, manifest="sqare = true"),
    "drops the target": lambda repo: put_kernel(repo, manifest='targets = ["aarch64"]'),
    "drops the field": lambda repo: put_kernel(repo, fields=["bn254-fq"]),
}


@pytest.mark.parametrize("change", CHANGES)
def test_the_leader_leaves_and_comes_back(team, repo, change):
    assert team.ranked() == ["k", "other"]
    CHANGES[change](repo)
    team.push()
    assert team.ranked() == ["other"]

    put_kernel(repo)
    team.push()
    assert team.ranked() == ["k", "other"]


@pytest.mark.parametrize("change", ["wrong", "deleted"])
def test_it_leaves_the_ranking_of_a_device_that_is_away_too(team, repo, change):
    team.service.add_agent("phone")
    team.service.settle()
    team.service.agents.pop()
    CHANGES[change](repo)
    team.push()
    assert team.ranked("phone/host") == ["other"]


def test_a_ranking_with_nobody_left_has_no_winner(team, repo):
    put_kernel(repo, status="wrong")
    delete(repo, "other")
    team.push()
    assert team.ranked() == []
    assert team.service.items("/rankings") == []


def test_a_renamed_kernel_is_ranked_under_its_new_name(team, repo):
    delete(repo, "k")
    put_kernel(repo, "renamed", 'former_names = ["k"]')
    assert team.outcome(team.push()) == "passed"
    assert team.ranked() == ["renamed", "other"]


def test_accepting_a_wrong_kernel_does_not_rank_it(team, repo):
    put_kernel(repo, status="wrong")
    team.push()
    team.service.call("PATCH", "/alerts/1", state="accepted", reason="Known")
    team.push()
    assert team.ranked() == ["other"]


def test_a_plain_kernel_is_marked_wherever_it_is_ranked(team, repo):
    put_kernel(repo, "folds", 'form = "plain"', cost=10)
    assert team.outcome(team.push()) == "passed"
    rows = team.service.items("/rankings")[0]["results"]
    assert {row["kernel"]: row["is_plain"] for row in rows} == {"folds": True, "k": False, "other": False}
    assert rows[0]["subtraction_rate"] is None
    assert team.browser.get("/rankings").text.count("folds (plain form)") >= 2  # Its row, and among the winners.

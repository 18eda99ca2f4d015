"""A manifest that cannot be read costs only its own kernel, and never earns green."""

import pytest

from tests.support.fake_device import put_kernel

TYPO = "sqare = true"


def verdicts(report):
    return {row["kernel"]: row["verdict"] for row in report["results"]}


@pytest.fixture
def typo_on_main(team, repo):
    put_kernel(repo, "other", TYPO, cost=200)
    return team.push()


@pytest.mark.usefixtures("typo_on_main")
@pytest.mark.parametrize(("manifest", "other"), [("", "added"), (TYPO, "failed")], ids=["mended", "inherited"])
def test_a_slower_branch_is_slower_whatever_is_wrong_with_another_manifest(team, repo, manifest, other):
    put_kernel(repo, "other", manifest, cost=200)
    put_kernel(repo, cost=110)
    report = team.propose()
    assert team.outcome(report) == "failed"
    assert verdicts(report) == {"k": "slower", "other": other}
    assert verdicts(team.service.judge("change-1")) == verdicts(report)


@pytest.mark.usefixtures("typo_on_main")
@pytest.mark.parametrize(
    ("costs", "outcome", "reason"),
    [
        ({"other": 200}, "passed", "it repairs other, whose speed was not compared"),
        ({"other": 220}, "incomplete", "other could not be compared"),
        ({"other": 200, "k": 90}, "incomplete", "merge the repair on its own first"),
    ],
    ids=["only the repair", "and an edit to that kernel", "and an edit to another"],
)
def test_only_a_plain_repair_passes(team, repo, costs, outcome, reason):
    for kernel, cost in costs.items():
        put_kernel(repo, kernel, cost=cost)
    report = team.propose()
    assert team.outcome(report) == outcome
    assert reason in report["outcome_reason"]


@pytest.mark.parametrize("status", ["wrong", "crashes", "failed"])
def test_the_repair_of_a_faulty_base_passes_and_says_what_it_did_not_show(team, repo, status):
    put_kernel(repo, status=status)
    team.push()
    put_kernel(repo, cost=150)
    report = team.propose()
    assert team.outcome(report) == "passed"
    assert report["outcome_reason"] == "nothing wrong; it repairs k, whose speed was not compared"


def test_on_main_it_is_a_critical_alert_and_judging_goes_on(team, repo, typo_on_main):
    assert team.outcome(typo_on_main) == "failed"
    [alert] = team.service.items("/alerts")
    assert (alert["severity"], alert["commit"], alert["blame"]) == ("critical", typo_on_main["head"], "commit")
    assert (alert["headline"], "sqare" in alert["findings"][0]["reason"]) == ("other is unreadable", True)
    assert "No known regression" not in team.browser.get("/").text
    assert "sqare" in team.browser.get("/alerts/1").text

    put_kernel(repo, cost=110)
    slower = team.push()["head"]
    assert team.alerts("kind", "commit")[1:] == [("slower", slower)]

    put_kernel(repo, "other", cost=220)
    team.push()
    assert team.alerts("kind", "state") == [("failed", "fixed"), ("slower", "open"), ("slower", "open")]


@pytest.mark.parametrize(
    ("path", "text"),
    [("kernels/fields.toml", "mine = 4"), ("kernels/suite.toml", 'paths = ["../nowhere"]'), ("kernels", None)],
    ids=["fields.toml", "suite.toml", "no suite"],
)
def test_a_suite_that_cannot_be_read_at_all_is_a_critical_alert(team, repo, path, text):
    repo.write(path, text) if text else repo.git("rm", "--quiet", "-r", path)
    report = team.push()
    team.push()
    assert (team.outcome(report), report["state"]) == ("failed", "failed")
    assert team.alerts("severity", "commit", "blame", "state") == [("critical", report["head"], "commit", "open")]

    repo.git("revert", "--no-commit", report["head"])
    assert team.outcome(team.push()) == "passed"
    assert team.alerts("state") == [("fixed",)]
    assert team.ranked() == ["k", "other"]

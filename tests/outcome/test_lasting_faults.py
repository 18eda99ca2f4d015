"""A fault that is seen once, anywhere, stays with the machine code that had it."""

import math

import pytest

from montfleet_server.runs.leases import MAX_FAULTS
from tests.support.fake_device import put_kernel


@pytest.fixture
def agent(team):
    return team.service.agents[0]


def verdicts(report, kernel="k"):
    return {row["verdict"] for row in report["results"] if row["kernel"] == kernel}


@pytest.mark.parametrize(
    "occasion", [{"pair"}, {"pair", "sqr", "batch"}, {"ranking"}], ids=["pair", "last pair", "ranking"]
)
@pytest.mark.parametrize("is_reinstalled", [False, True])
def test_a_rare_fault_outlasts_a_commit_that_edits_a_comment(team, agent, repo, occasion, is_reinstalled):
    agent.device.flaky_fails = occasion
    put_kernel(repo, flaky=True)
    first = team.push()
    assert (team.outcome(first), verdicts(first)) == ("failed", {"wrong"})
    assert all(row["ns_per_op"] is None for row in first["results"] if row["kernel"] == "k")

    agent.device.flaky_fails = False
    if is_reinstalled:
        agent.device.wipe_cache()
    put_kernel(repo, "other", cost=200, comment="Reworded")
    second = team.push()

    assert (team.outcome(second), verdicts(second)) == ("failed", {"wrong"})
    assert team.alerts("commit", "blame", "state") == [(first["head"], "commit", "open")]
    assert team.ranked() == ["other"]

    put_kernel(repo, edit=1)
    assert team.outcome(team.push()) == "passed"
    assert team.alerts("state") == [("fixed",)]
    assert team.ranked() == ["k", "other"]


def test_a_fault_that_main_shows_as_a_branchs_base_is_an_alert_on_the_commit_that_brought_it(team, agent, repo):
    put_kernel(repo, flaky=True)
    culprit = team.push()["head"]
    lucky = team.push()
    assert team.outcome(lucky) == "passed"

    agent.device.flaky_fails = {"pair"}
    put_kernel(repo, cost=90)
    team.propose()

    again = team.latest()
    assert (again["head"], team.outcome(again)) == (lucky["head"], "failed")
    assert team.alerts("kind", "commit", "blame") == [("wrong", culprit, "commit")]
    assert team.ranked() == ["other"]
    team.service.pass_a_minute()
    assert team.latest()["id"] == again["id"]


def test_a_fault_in_a_scheduled_run_is_an_alert(team, agent, repo):
    put_kernel(repo, flaky=True)
    culprit = team.push()["head"]
    agent.device.flaky_fails = True
    team.service.sql("update jobs set queued_at = queued_at - interval '25 hours'")
    team.service.pass_a_minute()
    assert team.alerts("kind", "commit", "state") == [("wrong", culprit, "open")]
    [series, *_] = team.service.items("/series?kernel=k")
    assert team.service.get(f"/series/{series['id']}")["points"][-1]["verdict"] == "wrong"


@pytest.mark.parametrize("regression", [{"status": "wrong"}, {"cost": 110}], ids=str)
@pytest.mark.parametrize("manifest", ['targets = ["aarch64"]', 'targets = { x86_64 = ["adx"] }', "sqare = true"])
def test_a_case_that_is_skipped_or_unreadable_closes_no_alert(team, repo, regression, manifest):
    put_kernel(repo, **regression)
    team.push()
    put_kernel(repo, manifest=manifest, **regression)
    team.push()
    team.push()
    assert team.alerts("state")[0] == ("open",)


@pytest.mark.parametrize("ending", ["fails", "is cancelled"])
def test_a_job_on_main_that_reports_wrong_and_never_finishes_is_an_alert(team, agent, repo, ending):
    put_kernel(repo, status="wrong")
    culprit = repo.commit()
    team.service.worker.make_rounds(600)
    team.service.do_tasks()
    assignment = agent.claim()
    agent.report(assignment, next(agent.steps(assignment)))
    assert team.latest()["outcome"] == "failed"

    if ending == "fails":
        for _ in range(MAX_FAULTS - 1):
            agent.release(assignment, "fault", "the disk is full")
            team.service.end_pauses()
            assignment = agent.claim()
        agent.release(assignment, "fault", "the disk is full")
    else:
        team.service.post(f"/submissions/{team.latest()['id']}/cancel")
    team.service.do_tasks()

    assert team.outcome(team.latest()) == "failed"
    assert team.alerts("kind", "commit", "blame") == [("wrong", culprit, "commit")]
    assert team.ranked() == ["other"]


def test_a_job_that_failed_is_filed_again_after_a_retry(team, agent, repo):
    put_kernel(repo, cost=110)
    put_kernel(repo, "other", cost=220)
    culprit = repo.commit()
    team.service.worker.make_rounds(600)
    team.service.do_tasks()
    agent.work(unplug_after=1)
    team.service.settle()
    assert team.latest()["jobs"][0]["state"] == "failed"

    agent.device.plans_left = math.inf
    team.service.post(f"/submissions/{team.latest()['id']}/retry")
    team.service.settle()
    assert team.latest()["counts"] == {"slower": 8}
    assert team.alerts("commit", "blame") == [(culprit, "commit")]


def test_a_device_that_gives_out_during_a_bisection_leaves_an_alert_with_a_range(team, agent, repo):
    before = repo.git("rev-parse", "HEAD")
    for edit in range(4):
        put_kernel(repo, status="wrong" if edit else "ok", edit=edit)
        tip = repo.commit()
    team.service.post("/submissions", ref="main")
    agent.work()
    agent.device.plans_left = 0
    team.service.settle()
    assert team.alerts("kind", "blame", "since", "commit") == [("wrong", "range", before, tip)]

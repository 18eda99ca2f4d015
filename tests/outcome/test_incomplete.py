"""What was asked for and not judged is neither green nor a kernel's fault."""

import pytest

from montfleet_core.protocol.jobs import PROTOCOL_VERSION
from montfleet_server.runs.sweep import sweep
from tests.support.fake_device import put_kernel


@pytest.fixture
def phone(team):
    """A second device, which has judged main and does no more work."""
    team.service.add_agent("phone")
    team.service.settle()
    return team.service.agents.pop()


def pass_a_day(service):
    service.sql("update agents set last_seen_at = now() - interval '25 hours' where name = 'phone'")
    service.sql("update jobs set queued_at = queued_at - interval '25 hours' where finished_at is null")
    sweep(service.sessions)
    service.settle()


def test_a_branch_that_is_merged_already(team, repo):
    repo.git("switch", "--quiet", "--create", "topic")
    put_kernel(repo, cost=90)
    merged = repo.commit()
    repo.git("switch", "--quiet", "main")
    repo.git("merge", "--no-ff", "--no-edit", "topic")
    report = team.propose(merged)
    assert team.outcome(report) == "incomplete"
    assert "head and base are one commit" in report["outcome_reason"]
    assert team.service.judge("topic")["outcome"] == "incomplete"
    assert team.service.judge("topic", base="main~")["outcome"] == "passed"


def test_a_base_with_no_suite(team, repo):
    repo.git("rm", "--quiet", "-r", "kernels")
    repo.commit()
    put_kernel(repo)
    report = team.propose()
    assert team.outcome(report) == "incomplete"
    assert "name another base" in report["outcome_reason"]


@pytest.mark.parametrize(
    ("noise", "outcome", "reason"),
    [(0.02, "passed", "any slow-down is at most 2.0%"), (0.04, "incomplete", "may hide a slow-down of up to 4.0%")],
)
def test_an_inconclusive_case_passes_only_if_it_can_hide_little(team, repo, noise, outcome, reason):
    team.service.agents[0].device.noise = noise
    put_kernel(repo, edit=1)
    report = team.propose()
    assert (team.outcome(report), report["counts"]["inconclusive"]) == (outcome, 4)
    assert reason in report["outcome_reason"]


def test_a_required_device_that_never_answers(team, repo, phone):
    put_kernel(repo, cost=90)
    report = team.propose()
    assert (report["state"], report["outcome"]) == ("running", None)
    assert team.github.statuses[report["head"]]["state"] == "pending"

    pass_a_day(team.service)
    assert team.outcome(report) == "incomplete"
    assert team.latest()["outcome_reason"].startswith("phone/host did not answer: retry, or mark")

    team.service.agents.append(phone)
    team.run("submissions", "retry", report["id"])
    assert team.latest()["outcome"] is None
    team.service.settle()
    assert team.outcome(report) == "passed"


@pytest.mark.parametrize("command", ["optional", "drain"])
@pytest.mark.parametrize("when", ["before", "meanwhile"])
def test_an_optional_device_that_cannot_work_is_not_waited_for(team, repo, phone, command, when):
    team.service.sql("update agents set last_seen_at = now() - interval '1 hour' where name = 'phone'")
    put_kernel(repo, cost=90)
    if when == "before":
        team.run("devices", command, "phone")
    report = team.propose()
    if when == "meanwhile":
        team.run("devices", command, "phone")
    team.service.settle()
    assert team.outcome(report) == "passed"

    pass_a_day(team.service)
    assert team.outcome(report) == "passed"


def test_what_an_optional_device_finds_late_still_counts(team, repo, phone):
    team.run("devices", "drain", "phone")
    put_kernel(repo, cost={"pi": 90, "phone": 110})
    report = team.propose()
    assert team.outcome(report) == "passed"

    team.run("devices", "resume", "phone")
    team.service.agents.append(phone)
    team.service.settle()
    assert team.outcome(report) == "failed"


def test_a_device_that_joins_as_optional_is_waited_for_until_it_leaves(team, repo):
    tablet = team.service.add_agent("tablet", is_optional=True)
    team.service.settle()
    team.service.agents.remove(tablet)
    put_kernel(repo, cost=90)
    report = team.propose()
    assert report["outcome"] is None

    tablet.call("PUT", "/inventory", json={"protocol": PROTOCOL_VERSION, "devices": []}).raise_for_status()
    sweep(team.service.sessions)
    team.service.settle()
    assert team.outcome(report) == "passed"


def test_a_cancelled_submission(team, repo):
    put_kernel(repo, cost=90)
    team.open_pull()
    team.run("submissions", "cancel", team.latest()["id"])
    team.service.settle()
    assert team.outcome(team.latest()) == "incomplete"


@pytest.mark.parametrize("ref", ["HEAD", "@", "HEAD~1", "HEAD^{commit}"])
def test_head_is_refused_by_the_form_and_the_api(team, ref):
    for form in {"ref": ref}, {"ref": "main", "base": ref}:
        for response in team.browser.post("/submit", data=form), team.service.admin.post("/submissions", json=form):
            assert response.status_code == 422
            assert "means something only in a checkout" in response.text


def test_head_on_the_command_line_is_the_checkouts_own(team, repo, monkeypatch):
    monkeypatch.chdir(repo.path)
    repo.git("switch", "--quiet", "--create", "topic")
    put_kernel(repo, cost=110)
    sha = repo.commit()
    team.run("submit", "HEAD")
    assert (team.latest()["ref"], team.latest()["head"]) == ("topic", sha)

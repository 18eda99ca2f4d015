import json
import os
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from urllib.parse import urlencode

import pytest

from benchmarks.rig.listener import listening
from montfleet_server.db.tasks import BackgroundTask, defer
from tests.support.fake_device import put_kernel
from tests.support.github import GitHubStandIn

REPOSITORY = "Codertocat/Hello-World"  # As in GitHub's public examples.
_seconds = count()


@pytest.fixture
def github(service):
    with listening(stand_in := GitHubStandIn(REPOSITORY)) as address:
        service.call(
            "PUT", "/projects/demo/github", repository=REPOSITORY, token=stand_in.TOKEN, api_url=f"http://{address}"
        )
        yield stand_in


def deliver(service, event, body, secret=None):
    secret = secret or service.get("/projects/demo/github")["webhook_secret"]
    headers = GitHubStandIn.headers(event, body, secret)
    return service.anonymous.post("/projects/demo/webhook", content=body, headers=headers)


def pull_event(state="open", repository=REPOSITORY):
    updated_at = (datetime(2030, 1, 1, tzinfo=UTC) + timedelta(seconds=next(_seconds))).isoformat()
    pull = {"number": 2, "state": state, "base": {"ref": "main"}, "updated_at": updated_at, "user": {"login": "ada"}}
    return json.dumps({"pull_request": pull, "repository": {"full_name": repository}}).encode()


def push_to_pull(service, repo, *, fork=False, name="k", **behaviour):
    repo.git("switch", "--quiet", "--detach", "main")
    put_kernel(repo, name, **behaviour)
    sha = repo.commit()
    for ref in ["refs/pull/2/head"] + ["refs/heads/changes"] * (not fork):
        repo.git("update-ref", ref, sha)
    repo.git("switch", "--quiet", "main")
    assert deliver(service, "pull_request", pull_event()).status_code == 202
    service.do_tasks()
    return sha


def test_a_webhook_must_be_signed(service):
    assert deliver(service, "push", b"{}", secret="a guess").status_code == 401
    assert service.anonymous.post("/projects/demo/webhook", content=b"{}").status_code == 401
    assert service.do_tasks() == 0


def test_a_report_is_left_to_a_later_one_only_if_that_is_due(service, github):
    for _ in range(2):
        with service.sessions.begin() as session:
            defer(session, BackgroundTask.REPORT_TO_FORGE, 1)
    service.do_tasks()
    assert github.status_count == 1

    with service.sessions.begin() as session:
        defer(session, BackgroundTask.REPORT_TO_FORGE, 1, seconds=900)
    service.worker.do(BackgroundTask.REPORT_TO_FORGE, 1)
    assert github.status_count == 2


def test_a_push_is_judged_once_and_gets_a_status(service, repo, github):
    put_kernel(repo, cost=105)
    sha = repo.commit()
    for _ in range(2):
        deliver(service, "push", b"{}")
    service.do_tasks()
    assert github.statuses[sha]["state"] == "pending"
    service.settle()
    assert github.statuses[sha] == {
        "state": "failure",
        "description": "failed: 4 slower, 4 identical",
        "context": "montfleet",
        "target_url": "http://testserver/submissions/2",
    }
    assert len(service.items("/submissions")) == 2


def test_a_forks_approval_holds_for_that_very_commit(service, repo, github):
    first = push_to_pull(service, repo, fork=True, cost=95)
    service.settle()
    assert "approve" in github.statuses[first]["description"]
    [comment] = github.comments.values()
    assert "Submitted by ada on GitHub" in comment
    assert "/submissions/2/changes/head" in comment
    service.post("/submissions/2/approve")
    service.settle()
    assert github.statuses[first]["state"] == "success"

    push_to_pull(service, repo, fork=True, cost=90)
    service.settle()
    assert service.get("/submissions/3")["awaits_approval"]


def test_a_newer_push_cancels_the_older_ones_jobs(service, repo, github):
    older = push_to_pull(service, repo, cost=105)
    push_to_pull(service, repo, cost=95)
    service.settle()
    assert [(each["state"], each["error"]) for each in service.items("/submissions")[1:]] == [
        ("cancelled", "a newer push replaced it"),
        ("done", None),
    ]
    assert github.statuses[older]["state"] == "error"


def test_closing_cancels_and_a_late_delivery_does_not_reopen(service, repo, github):
    late = pull_event()
    sha = push_to_pull(service, repo, cost=95)
    for event in pull_event("closed"), late:
        deliver(service, "pull_request", event)
    service.settle()
    assert [each["state"] for each in service.items("/submissions")[1:]] == ["cancelled"]

    deliver(service, "pull_request", urlencode({"payload": pull_event()}).encode())
    service.settle()
    assert github.statuses[sha]["state"] == "success"


def test_another_repositorys_pull_request_is_ignored(service, github):
    assert deliver(service, "pull_request", pull_event(repository="else/where")).status_code == 202
    assert service.do_tasks() == 0


def test_a_deleted_comment_is_posted_anew_and_a_lost_answer_makes_no_second(service, repo, github):
    push_to_pull(service, repo, cost=105)
    github.comments.clear()
    github.loses_answer_to_comment = True
    service.settle()
    service.retry_postponed()
    [comment] = github.comments.values()
    assert "4 slower" in comment


@pytest.mark.lengthy
def test_a_huge_report_fits_worst_first_and_names_stay_text(service, repo, github):
    names = [f"{'_' * 120}{number}" for number in range(55)]  # Escaped, their rows pass GitHub's limit.
    for name in names:
        put_kernel(repo, name)
    repo.commit()
    service.judge("main", kernels=["k"])
    for name in names:
        put_kernel(repo, name, cost=105)
    push_to_pull(service, repo, name="<b>@someone|x", status="wrong")
    service.settle()

    rows = [line for line in github.comments[1].splitlines() if line.startswith("| **")]
    assert rows[0].startswith("| **wrong** | \\<b\\>@\u200bsomeone\\|x |")
    assert "more rows are in the full report" in github.comments[1]


def test_a_bad_manifest_is_reported_within_the_limits_of_a_status(service, repo, github):
    sha = push_to_pull(service, repo, manifest=f'"{"🙂" * 5}{"x" * 200}" = 1')
    service.settle()
    assert github.statuses[sha]["state"] == "failure"
    assert "kernel.toml" in github.comments[1]


@pytest.mark.parametrize(
    ("refusal", "seconds"),
    [
        ((429, {}, {"retry-after": 7}), 7),
        ((403, {"message": "You have exceeded a secondary rate limit"}), 60),
        ((403, {}, {"x-ratelimit-remaining": 0, "x-ratelimit-reset": 0}), 1),
        ((500, {}), None),
    ],
)
def test_a_rate_limit_or_an_outage_is_waited_out(service, repo, github, refusal, seconds):
    github.refusals.append(refusal)
    sha = push_to_pull(service, repo, cost=95)
    assert [later.seconds for *_, later in service.postponed] == [seconds]
    service.retry_postponed()
    assert github.statuses[sha]["state"] == "pending"


def test_a_missing_permission_is_shown_and_not_retried(service, repo, github):
    github.refusals.append((403, {"message": "Resource not accessible by integration"}))
    push_to_pull(service, repo, cost=95)
    shown = service.admin.get("/projects/demo/github")
    assert service.postponed == []
    assert "not accessible" in shown.json()["error"]
    assert github.TOKEN not in shown.text


@pytest.mark.skipif("GITHUB_PAYLOADS" not in os.environ, reason="set GITHUB_PAYLOADS to a folder of GitHub's examples")
def test_githubs_public_examples_are_understood(service, repo, github):
    repo.git("update-ref", "refs/pull/2/head", "main")
    for path in sorted(Path(os.environ["GITHUB_PAYLOADS"]).glob("*.json")):
        assert deliver(service, path.stem.partition("-")[0], path.read_bytes()).status_code == 202
    service.settle()
    assert [each["ref"] for each in service.items("/submissions")] == ["main", "pull/2/head"]

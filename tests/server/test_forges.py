"""What holds on every forge, and then what only one has."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from benchmarks.rig.listener import listening
from montfleet_core.reports.markdown import plain
from montfleet_server.db.tasks import BackgroundTask
from montfleet_server.forges import catching_up
from tests.support.forge import People
from tests.support.github import GitHubStandIn
from tests.support.gitlab import GitLabStandIn

STAND_INS = {"github": (GitHubStandIn, "team/demo"), "gitlab": (GitLabStandIn, "team/crypto/demo")}
only_github = pytest.mark.parametrize("people", ["github"], indirect=True)
only_gitlab = pytest.mark.parametrize("people", ["gitlab"], indirect=True)


@pytest.fixture(params=STAND_INS)
def people(request, service, repo):
    kind, repository = STAND_INS[request.param]
    with listening(forge := kind(repository)) as address:
        yield People(service, repo, forge, address)
    assert service.postponed == []


def test_a_pull_request_has_a_true_status_and_one_comment_through_pushes_and_a_new_base(people, service):
    for _ in range(120):  # Ours will be on the second page.
        people.forge.add_comment("Nice")
    people.forge.loses_answer_to_comment = True
    replaced = people.push(cost=90)
    service.retry_postponed()
    assert (people.status(replaced), "queued" in people.comment()) == ("waiting", True)

    slow = people.commit("main", "heads/slow", cost=105)
    head = people.push(start=slow, target="slow", name="other", edit=1)
    service.settle()
    assert (people.status(replaced), people.status(head)) == ("stopped", "passed")

    people.change(target="main")
    service.worker.do(BackgroundTask.REPORT_TO_FORGE, 3)  # A late word of the old verdict.
    assert (people.status(head), "passed" in people.comment()) == ("waiting", False)
    service.settle()
    assert (people.status(head), "| **slower** | k |" in people.comment()) == ("failed", True)

    people.repo.git("update-ref", "refs/heads/twin", "main")
    people.change(target="twin")  # The same base by another name.
    people.repo.git("update-ref", "refs/heads/twin", head)
    people.change()  # It is merged, but not yet closed.
    main = people.repo.git("rev-parse", "main")
    assert people.submissions("head", "base") == [(replaced, main), (head, slow), (head, main)]
    assert people.problem() is None


def test_missed_webhooks_are_made_up_for_without_a_flood(people, service, monkeypatch):
    monkeypatch.setattr(catching_up, "MOST_AT_ONCE", 1)
    people.hooks_are_lost, now = True, datetime.now(UTC)

    def after_a_round():
        service.worker.make_rounds(600)
        service.do_tasks()
        return [(int(ref.split("/")[1]), state) for ref, state in people.submissions("ref", "state")]

    for number in range(10, 260):
        people.change(number, updated_at=now - timedelta(days=2))
    people.change(9, updated_at=now - timedelta(hours=2))
    people.push(2, cost=95)
    assert after_a_round() == [(2, "queued")]

    people.forge.calls.clear()
    people.change(2)  # As our own comment does.
    service.worker.make_rounds(660)
    assert after_a_round() == [(2, "queued")]
    assert len(people.forge.calls) == 2

    people.change(2, is_open=False, updated_at=datetime.now(UTC))
    people.push(3, cost=95)
    assert after_a_round() != [(2, "cancelled"), (3, "queued")]
    assert after_a_round() == [(2, "cancelled"), (3, "queued")]

    people.forge.refusals.append((429, {}, {"retry-after": 7}))
    after_a_round()
    assert ([later.seconds for *_, later in service.postponed], "rate limit" in people.problem()) == ([7], True)
    service.retry_postponed()
    assert people.problem() is None


def test_a_repository_is_followed_when_it_is_renamed(people, service):
    people.forge.rename("moved/before-its-id-was-known")
    first = people.push(cost=95)
    service.worker.make_rounds(600)
    service.do_tasks()
    assert service.get("/projects/demo/github")["repository"] == "moved/before-its-id-was-known"
    assert people.status(first) == "waiting"

    people.forge.rename("moved/again")
    second = people.push(cost=90)
    assert (people.status(second), second[:10] in people.comment(), people.problem()) == ("waiting", True, None)

    neighbour = type(people.forge)(people.forge.former_names[0])
    neighbour.ID += 5
    people.forge.pulls[2].is_open = False
    people.deliver(*neighbour.pull_event(people.forge.pulls[2], "ada"))
    assert people.submissions("state") == [("cancelled",), ("queued",)]


def test_only_someone_who_can_push_gets_a_run_on_request(people, service):
    service.call("PATCH", "/projects/demo", runs_on_request=True)
    first = people.push(cost=95)
    people.say("ada", "/montfleet run")
    people.say("trish", "/montfleet run")
    people.say("wendy", "> /montfleet run\n\nNot yet")
    people.label("wendy", "bug")
    people.label("trish")
    assert (people.submissions(), people.status(first), people.comment()) == ([], False, None)

    event = people.say("wendy", " /Montfleet  run\r\nThanks")
    people.say("wendy", "/montfleet run")  # It is under way.
    service.settle()
    people.deliver(*event)
    assert (people.submissions("head"), people.status(first)) == ([(first,)], "passed")

    second = people.push(cost=90)
    assert (people.status(second), "about an earlier commit" in people.comment()) == (False, True)
    people.label("wendy", "Montfleet")
    third = people.push(cost=85)
    assert people.submissions("head") == [(first,), (second,), (third,)]
    assert "earlier commit" not in people.comment()


def test_a_request_approves_only_the_forks_commit_that_it_names_in_full(people, service):
    read = people.push(fork=True, cost=95)
    unread = people.push(fork=True, cost=90)
    people.label("wendy")
    for words in "", read, unread[:39]:
        people.say("wendy", f"/montfleet run {words}")
    people.say("ada", f"/montfleet run {unread}")
    assert people.submissions("head", "awaits_approval")[1:] == [(unread, True)]
    assert ("full hash" in people.comment(), unread in people.comment()) == (True, False)
    assert f"Submitted by ada on {people.forge.TITLE}" in people.comment()

    people.say("wendy", f"/montfleet run `{unread.upper()}`")
    service.settle()
    assert people.status(unread) == "passed"
    people.say("wendy", "/montfleet run")
    later = people.push(fork=True, cost=85)
    wendy = f"wendy on {people.forge.TITLE}"
    assert people.submissions("head", "approved_by")[1:] == [(unread, wendy), (unread, wendy), (later, None)]


@only_github
def test_a_comment_can_be_kept_for_a_change_and_then_stays_true(people, service):
    service.call("PATCH", "/projects/demo", comments_on_change=True)
    same = people.push(edit=1)
    service.settle()
    assert (people.status(same), people.comment()) == ("passed", None)
    people.push(cost=105)
    assert people.comment() is None
    service.settle()
    assert "4 slower" in people.comment()
    people.push(edit=1)
    service.settle()
    assert "montfleet: passed" in people.comment()


@only_github
def test_each_entry_of_a_merge_queue_is_judged_against_the_one_ahead(people, service, repo):
    service.call("PATCH", "/projects/demo", runs_on_request=True)
    main, queue = repo.git("rev-parse", "main"), "heads/gh-readonly-queue/main"
    first = people.commit("main", f"{queue}/pr-1-{main}", cost=90)
    second = people.commit(first, f"{queue}/pr-2-{first}", cost=95)
    for _ in range(2):
        people.deliver("merge_group", {"action": "checks_requested"})
    service.settle()
    assert (people.status(first), people.status(second)) == ("passed", "failed")

    third = people.commit(second, third_ref := f"{queue}/pr-3-{second}", cost=80)
    service.worker.make_rounds(660)  # Its webhook was lost.
    service.do_tasks()
    repo.git("update-ref", "-d", f"refs/{third_ref}")
    people.deliver("merge_group", {"action": "destroyed"})
    assert people.submissions("trigger", "head", "base", "error") == [
        ("merge-queue", first, main, None),
        ("merge-queue", second, first, None),
        ("merge-queue", third, second, "it left the merge queue"),
    ]
    assert people.comment() is None


@only_gitlab
def test_a_gitlab_status_joins_the_right_pipeline(people, service, repo):
    gitlab, tip = people.forge, repo.commit()
    people.deliver("Push Hook", {})
    service.worker.do(BackgroundTask.REPORT_TO_FORGE, 2)
    assert (gitlab.refused_transitions, people.problem()) == (1, None)
    own, forked = people.push(2, cost=95), people.push(3, fork=True, cost=90)
    refs = [gitlab.statuses[sha]["ref"] for sha in (tip, own, forked)]
    assert refs == ["main", "change-2", "refs/merge-requests/3/head"]

    merged = "e" * 40
    for sha, ref in (own, "refs/merge-requests/2/head"), (merged, "refs/merge-requests/2/merge"):
        gitlab.statuses.clear()
        gitlab.head_pipeline = {"id": 5, "project_id": gitlab.ID, "sha": sha, "ref": ref}
        service.worker.do(BackgroundTask.REPORT_TO_FORGE, 3)
        assert (gitlab.statuses[sha]["pipeline_id"], gitlab.statuses[sha]["ref"]) == (5, ref)

    unchanged = repo.git("rev-parse", "main")
    repo.git("update-ref", "refs/merge-requests/4/head", unchanged)
    gitlab.head_pipeline = None
    people.change(4, head=unchanged)
    gitlab.refusals.append((409, {}))
    service.settle()
    service.retry_postponed()
    status = gitlab.statuses[unchanged]
    assert (status["state"], status["description"].partition(":")[0]) == ("failed", "incomplete")


@only_gitlab
def test_gitlabs_token_stays_secret_and_bad_input_is_explained(people, service):
    gitlab, anonymous = people.forge, service.anonymous
    assert gitlab.TOKEN not in str(service.sql("select * from forge_links"))
    headers = gitlab.headers("Merge Request Hook", b"", people.secret)
    assert "object_attributes" in anonymous.post("/projects/demo/webhook", json={}, headers=headers).json()["detail"]
    assert anonymous.post("/projects/demo/webhook", headers={"X-Gitlab-Token": "a guess"}).status_code == 401
    unplaced = service.admin.put("/projects/demo/gitlab", json={"repository": "a/b", "token": "for-our-own"})
    assert "--api-url" in unplaced.json()["detail"]

    for refusal, problem in ((401, f"{gitlab.TOKEN} has expired"), "[hidden] has"), ((200, b"<html>"), "--api-url"):
        gitlab.refusals.append(refusal)
        service.worker.do(BackgroundTask.REPORT_TO_FORGE, 1)
        assert problem in people.problem()

    people.push(name="@all", manifest='"\\n/close\\n/merge" = 1')
    service.settle()
    assert "/close" in people.comment()
    assert not re.search(r"^\s*/|@\w", people.comment(), re.MULTILINE)


@pytest.mark.parametrize(
    "reference", ["@all", "#1", "!1", "$1", "&1", "~bug", '%"v 1"', "%v1", "^alert", "GH-1", "[issue:1]", "{+x+}"]
)
def test_a_reference_stays_text_after_its_markdown_is_read(reference):
    shown = re.sub(r"\\(.)", r"\1", plain(f"see {reference}"))
    assert reference not in shown
    assert shown.replace("\u200b", "") == f"see {reference}"

"""The commands that talk to a server, on a real socket."""

import json
import re

import pytest
from typer.testing import CliRunner

from montfleet_cli.main import app
from montfleet_cli.remote.client import api
from montfleet_core.errors import UserError
from montfleet_server import serving
from tests.support.fake_device import put_kernel


@pytest.fixture
def run(service, tmp_path, monkeypatch):
    listener = serving.listen("127.0.0.1", 0)
    monkeypatch.setenv("MONTFLEET_URL", f"http://127.0.0.1:{listener.getsockname()[1]}")
    monkeypatch.setenv("MONTFLEET_TOKEN", (tmp_path / "admin-token").read_text())
    api.cache_clear()

    def invoke(*arguments, status=0):
        ran = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert ran.exit_code == status, ran.output
        return ran.stdout

    with serving.serving(service.app, listener):
        yield invoke
    api.cache_clear()


def test_an_alert_is_listed_shown_muted_and_triaged(run, service, repo):
    put_kernel(repo, cost=105)
    repo.commit("[bold]Tidy[/bold]")
    service.pass_a_minute()
    assert "[bold]Tidy[/bold]" in run("alerts")
    shown = run("alerts", "show", "1")
    assert "+5.00%" in shown
    assert re.search(r"\d \d\d:\d\d +open", shown)
    assert "acknowledged" in run("alerts", "acknowledge", "1")
    assert "open" in run("alerts", "reopen", "1")
    assert "accepted" in run("alerts", "accept", "1", "--reason", "Needed")
    assert "No alerts" in run("alerts", "list", "--state", "open")

    run("mutes", "add", "--reason", "Noisy", "--hours", "2", "--device", "pi")
    assert "Noisy" in run("mutes")
    run("mutes", "end", "1")
    assert "Nothing is muted" in run("mutes")


def test_a_submissions_exit_status_follows_its_verdicts(run, service, repo):
    repo.git("switch", "--quiet", "--create", "slow")
    put_kernel(repo, cost=105)
    repo.commit()
    number = str(json.loads(run("submit", "slow", "--json"))["id"])
    run("submissions", "show", number, "--wait", "--timeout", "0", status=2)
    assert "cancelled" in run("submissions", "cancel", number)
    run("submissions", "retry", number)
    service.settle()
    assert "slower" in run("submissions", "show", number, status=1)
    assert run("submissions", "show", "1", "--markdown", "-").startswith(
        "### montfleet: passed: nothing wrong (8 added)"
    )
    assert "slow" in run("submissions")


def test_a_project_is_in_grafana_only_once_it_is_named(run, service, repo):
    def shown():
        return [project["name"] for project in service.items("/projects") if project["in_grafana"]]

    run("projects", "add", str(repo.path), "--name", "bundled", "--grafana")
    assert shown() == ["bundled"]
    run("projects", "set", "demo", "--grafana")
    run("projects", "set", "demo", "--threshold", "1")
    run("projects", "set", "bundled", "--no-grafana")
    assert shown() == ["demo"]


def test_devices_are_added_drained_and_retired(run):
    assert "montfleet agent --join http://testserver" in run("devices", "add", "pi5", "--label", "arm")
    assert "pi/host: draining" in run("devices", "drain", "PI")
    assert "pi/host: idle" in run("devices", "resume", "pi/host")
    run("devices", "retire", "pi")
    assert "retired" in run("devices")
    with pytest.raises(UserError, match="unknown device"):
        run("devices", "drain", "phone")


def test_projects_and_tokens_are_managed(run, service, repo):
    run("projects", "add", str(repo.path), "--name", "Second")
    run("projects", "set", "second", "--threshold", "2", "--no-poll", "--run-on-request", "--comment-on-change")
    policy = json.loads(run("projects", "--json"))["items"][0]
    assert (policy["threshold"], policy["polls"], policy["remeasure_hours"]) == (0.02, False, 24)
    assert (policy["runs_on_request"], policy["comments_on_change"]) == (True, True)
    repo.git("branch", "trunk")
    assert "the branch trunk" in run("projects", "move", "second", "--main-branch", "trunk")
    assert "/projects/second/webhook" in run("projects", "github", "second")
    gitlab = "projects", "gitlab", "second", "a/b/c", "--token", "t", "--api-url", "http://127.0.0.1:1"
    assert "a/b/c on GitLab" in run(*gitlab)

    token = run("tokens", "create", "ci").strip()
    assert service.client(token).get("/devices").status_code == 200
    run("tokens", "revoke", str(json.loads(run("tokens", "--json"))["items"][0]["id"]))
    assert service.client(token).get("/devices").status_code == 401


def test_a_commits_escapes_reach_no_terminal(run, service, repo, monkeypatch):
    monkeypatch.setenv("GIT_AUTHOR_NAME", "Eve\x1b[2J\u202eil")
    put_kernel(repo, cost=105)
    repo.commit("Tidy\x1b]0;title\x07\x9b31m")
    repo.git("branch", "a\x9b2J\u202eb")
    service.pass_a_minute()
    service.post("/submissions", ref="a\x9b2J\u202eb")
    for command in ["alerts"], ["alerts", "show", "1"], ["submissions"]:
        written = run(*command)
        assert "\ufffd" in written
        assert written.replace("\n", "").isprintable()


def test_a_webhook_secret_and_a_destination_are_set_again(run):
    assert run("projects", "github", "demo") != run("projects", "github", "demo", "--new-secret")
    run("destinations", "add", "json://one.example/hook")
    run("destinations", "set", "1", "json://two.example/hook")
    assert "two.example" in run("destinations")


def test_a_held_report_links_to_the_untrusted_commit(run, service, repo):
    repo.git("switch", "--quiet", "--detach")
    repo.git("update-ref", "refs/pull/7/head", base := repo.commit("From a fork"))
    run("submit", "main", "--base", "pull/7/head")
    held, approved = run("submissions", "show", "2", status=2), run("submissions", "approve", "2")
    for shown in held, approved:
        assert f"Untrusted base {base[:10]}: From a fork" in shown
        assert "http://testserver/submissions/2/changes/base" in shown
    assert "Submitted by admin. Approved by admin." in approved

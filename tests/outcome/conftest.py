"""Every place that shows an outcome, on one service, with the real engine behind it."""

import hashlib
import hmac
import json
import re
from itertools import count

import pytest
from typer.testing import CliRunner

from benchmarks.rig.listener import listening
from montfleet_cli.main import app
from montfleet_cli.remote.client import api
from montfleet_server import serving
from montfleet_server.db.tasks import BackgroundTask
from tests.support.client import Client
from tests.support.github import GitHubStandIn

EXIT_STATUSES = {"passed": 0, "failed": 1, "incomplete": 2}
COMMIT_STATUSES = {"passed": "success", "failed": "failure", "incomplete": "error"}
TONES = {"passed": "good", "failed": "bad", "incomplete": "warn"}


class Team:
    """Uses the service through GitHub, the command line, the pages and SQL."""

    def __init__(self, service, repo, github, token):
        self.service, self.repo, self.github, self._pulls = service, repo, github, count(1)
        self.browser = Client(service.app, headers={"Origin": "http://testserver"})
        self.browser.post("/sign-in", data={"token": token})

    def run(self, *arguments):
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)

    def push(self):
        """Commits the working tree to main, and gives the report."""
        self.repo.commit()
        self.service.pass_a_minute()
        return self.latest()

    def open_pull(self, sha=None):
        """Of the working tree, which goes back to main's."""
        number = next(self._pulls)
        if sha is None:
            self.repo.git("switch", "--quiet", "--create", f"change-{number}")
            sha = self.repo.commit()
            self.repo.git("switch", "--quiet", "main")
        self.repo.git("update-ref", f"refs/pull/{number}/head", sha)
        pull = {"number": number, "state": "open", "base": {"ref": "main"}, "updated_at": "2030-01-01T00:00:00Z"}
        body = json.dumps({"pull_request": pull, "repository": {"full_name": "team/demo"}}).encode()
        secret = self.service.get("/projects/demo/github")["webhook_secret"]
        signature = "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
        headers = {"X-GitHub-Event": "pull_request", "X-Hub-Signature-256": signature}
        self.service.anonymous.post("/projects/demo/webhook", content=body, headers=headers).raise_for_status()
        self.service.do_tasks()

    def propose(self, sha=None):
        self.open_pull(sha)
        self.service.settle()
        return self.latest()

    def latest(self):
        return self.service.get(f"/submissions/{self.service.items('/submissions')[-1]['id']}")

    def outcome(self, report):
        """The one that they all show. It fails the test if any of them shows another."""
        number = report["id"]
        report = self.service.get(f"/submissions/{number}")
        outcome = report["outcome"]
        assert self.service.sql(f"select outcome from dash.submissions where id = {number}") == [(outcome,)]

        shown = self.run("submissions", "show", number, "--wait")
        assert shown.exit_code == EXIT_STATUSES[outcome]
        assert f"{outcome}: {report['outcome_reason']}" in shown.stdout

        page = self.browser.get(f"/submissions/{number}").text
        assert re.search(rf'class="outcome {TONES[outcome]}".*?<h2>\s*{outcome.capitalize()}', page, re.DOTALL)

        status = self.github.statuses[report["head"]]
        assert (status["state"], status["description"].partition(":")[0]) == (COMMIT_STATUSES[outcome], outcome)
        if report["trigger"] == "pull-request":
            [comment] = [text for text in self.github.comments.values() if f"({report['url']})" in text]
            assert f"### montfleet: {outcome}:" in comment
        return outcome

    def alerts(self, *keys):
        return [tuple(alert[key] for key in keys) for alert in self.service.items("/alerts")]

    def ranked(self, device="pi/host"):
        """The kernels of one ranking, fastest first. It fails the test unless every reader has the same."""
        rankings = self.service.items(f"/rankings?device={device}&field=bn254-fr")
        chains = [
            row for each in rankings for row in each["results"] if (row["op"], row["workload"]) == ("mul", "chain")
        ]
        names = [row["kernel"] for row in chains]
        assert [(row["rank"], row["relative"]) for row in chains[:1]] in ([], [(1, 1)])

        where = f"device = '{device}' and field = 'bn254-fr' and task = 'mul chain'"
        assert self.service.sql(f"select kernel from dash.rankings where {where} order by rank") == [
            (n,) for n in names
        ]
        assert self.service.sql(f"select kernel from dash.winners where {where}") == [(n,) for n in names[:1]]

        query = {"device": device, "field": "bn254-fr", "task": "mul chain"}
        page = self.browser.get("/rankings", params=query).text
        assert set(re.findall(r'href="/kernels/([^"?]+)', page)) == set(names)
        table = self.browser.get("/rankings", params=query | {"format": "csv"}).text
        assert re.findall(r'"([^"]+)","default"', table) == names
        listed = json.loads(self.run("rankings", "--device", device, "--field", "bn254-fr", "--json").stdout)
        assert {row["kernel"] for row in listed["results"]} == set(names)
        return names


@pytest.fixture(scope="module")
def server_url(reused_app):
    listener = serving.listen("127.0.0.1", 0)
    with serving.serving(reused_app.emptied(), listener):
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


@pytest.fixture
def team_on(server_url, repo, monkeypatch):
    """Links a service's project to GitHub, and points the command line at it."""
    github = GitHubStandIn("team/demo")

    def set_up(service):
        token = service.admin_token_file.read_text()
        monkeypatch.setenv("MONTFLEET_URL", server_url)
        monkeypatch.setenv("MONTFLEET_TOKEN", token)
        link = {"repository": "team/demo", "token": github.TOKEN, "api_url": f"http://{address}"}
        service.call("PUT", "/projects/demo/github", **link)
        return Team(service, repo, github, token)

    api.cache_clear()
    with listening(github) as address:
        yield set_up
    api.cache_clear()


@pytest.fixture
def unstarted_team(team_on, bare_service, repo):
    """The project has no device yet."""
    bare_service.post("/projects", name="demo", repository=str(repo.path))
    return team_on(bare_service)


@pytest.fixture
def team(team_on, service):
    """The fake device `pi/host` has judged main, which has the kernels `k` and `other`."""
    team = team_on(service)
    service.worker.do(BackgroundTask.REPORT_TO_FORGE, 1)
    return team

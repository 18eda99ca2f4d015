"""Today's server and agent take over from the release with schema 0002, in the middle of its work."""

import hashlib
import hmac
import json
import shutil
from collections import defaultdict
from contextlib import contextmanager
from datetime import UTC, datetime

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import select

from benchmarks.rig.listener import inbox, listening
from montfleet_agent.service.state import StateFolder
from montfleet_core.protocol.jobs import Release
from montfleet_server import serving
from montfleet_server.db.tasks import BackgroundTask
from montfleet_server.projects import service as projects
from montfleet_server.projects.models import Commit, Project
from montfleet_server.projects.suites import suite_of
from montfleet_server.runs.sweep import sweep
from montfleet_server.settings import Settings
from tests.support import released
from tests.support.agent import SteppedAgent
from tests.support.fake_device import FakeDevice, put_kernel
from tests.support.forge import Pull
from tests.support.git_server import private_git
from tests.support.github import GitHubStandIn
from tests.support.released import SECRETS, STORY
from tests.support.service import Service

WRONG_ON_MAIN = {"leader", "quick"}


def name_of(url):
    return conninfo_to_dict(url)["dbname"]


def upgrade(url):
    serving.prepare(Settings(database_url=url), with_worker=False).state.engine.dispose()


@contextmanager
def service_on(url, folder):
    (folder / "admin-token").write_text(SECRETS["tokens"]["admin"]["token"])
    service = Service(Settings(database_url=url, mirror_folder=folder / "mirrors"), folder)
    yield service
    service.app.state.engine.dispose()


@pytest.fixture(scope="module")
def restored(postgres):
    """The name of a template, as is `upgraded`."""
    url = postgres("template0")
    released.restore(url)
    return name_of(url)


@pytest.fixture(scope="module")
def upgraded(postgres, restored):
    url = postgres(restored)
    upgrade(url)
    return name_of(url)


@pytest.fixture(scope="module")
def archive(postgres, upgraded, tmp_path_factory):
    """The upgraded service, for the tests that only read."""
    with service_on(postgres(upgraded), tmp_path_factory.mktemp("archive")) as service:
        yield service


@pytest.fixture
def service(postgres, upgraded, tmp_path):
    """The recorded addresses may be anyone's by now, so a test gives its own to whatever it wants to reach."""
    with service_on(postgres(upgraded), tmp_path) as service:
        service.sql(f"update projects set repository = '{tmp_path}/' || name")
        service.sql("update destinations set url = ''")
        service.sql("update forge_links set api_url = ''")
        yield service


def bring_back_pi(service, folder):
    """With its old token. Its builds have other hashes now, as they would after a change of compiler."""
    device = FakeDevice(folder / "cache", environment={"compiler": "2"})
    service.agents.append(SteppedAgent(service.app, SECRETS["agents"]["pi"], device))


def report_on(service, name):
    return service.get(f"/submissions/{STORY[name]}")


# What was said before is said still. New keys and columns aside, the functions `now_...` are all the differences.


def now_offline(device):
    """An hour has passed."""
    if "online" in device:
        device["online"] = False
    else:
        device["is_online"] = False
        device["state"] = "retired" if device["duty"] == "retired" else "offline"


def now_says_why_it_waits(job):
    if job["state"] == "queued":
        job["activity"] = f"the device is {'drained and ' * (job['device'] == 'lab/host')}offline"


def now_weakened(results, counts):
    """A loosened bound was `inconclusive`, for want of a verdict of its own."""
    for result in results:
        if result["verdict"] == "inconclusive":
            result["verdict"] = "weakened"
    for tally in counts:
        tally["weakened"] = tally.pop("inconclusive")


def now_ordered_with_weakened(result):
    if result["verdict"] == "weakened":
        result["verdict_order"] = 3
    elif result["verdict_order"] >= 3:
        result["verdict_order"] += 1


def now_without_wrong_kernels(ranking):
    """Nobody should choose one. The rest close up."""
    sound = [entry for entry in ranking if entry["kernel"] not in WRONG_ON_MAIN]
    ranks = [entry["rank"] for entry in sound]
    leader = min(entry["relative"] for entry in sound)
    return [
        entry | {"rank": 1 + sum(rank < entry["rank"] for rank in ranks), "relative": entry["relative"] / leader}
        for entry in sound
    ]


def now_names_the_culprit(mover, views):
    """Where an alert has one among the commits of its push."""
    commits = {commit["id"]: commit for commit in views["dash.commits"]}
    [base] = (commits[each["base_id"]] for each in views["dash.submissions"] if each["id"] == mover["submission_id"])
    for finding in views["dash.findings"]:
        is_alike = (finding["series_id"], finding["kind"]) == (mover["series_id"], mover["verdict"])
        if is_alike and base["position"] < finding["position"] <= mover["position"]:
            culprit = commits[finding["commit_id"]]
            mover |= {column: culprit[column] for column in ("position", "sha", "subject", "committed_at")}
            mover["commit_id"] = culprit["id"]


def expected_answers():
    answers = released.recorded("answers")
    for device in answers["/api/v1/devices?limit=1000"]["items"]:
        now_offline(device)
    loosened = answers[f"/api/v1/submissions/{STORY['loosened-bound-branch']}"]
    now_weakened(loosened["results"], [loosened["counts"]])
    for path, answer in answers.items():
        for job in answer.get("jobs", ()):
            now_says_why_it_waits(job)
        if path.startswith("/api/v1/rankings"):
            for ranking in answer["items"]:
                ranking["results"] = now_without_wrong_kernels(ranking["results"])
    return answers


def expected_views():
    views = released.recorded("views")
    for device in views["dash.devices"]:
        now_offline(device)

    def loosened(view, column):
        return [row for row in views[view] if row[column] == STORY["loosened-bound-branch"]]

    counted = loosened("dash.submissions", "id") + loosened("dash.jobs", "submission_id")
    now_weakened(loosened("dash.results", "submission_id"), [row["counts"] for row in counted])
    for result in views["dash.results"]:
        now_ordered_with_weakened(result)

    for mover in views["dash.movers"]:
        now_names_the_culprit(mover, views)

    rankings = defaultdict(list)
    for entry in views["dash.rankings"]:
        rankings[entry["race_id"]].append(entry)
    rankings = {run: now_without_wrong_kernels(entries) for run, entries in rankings.items()}
    views["dash.rankings"] = [entry for entries in rankings.values() for entry in entries]
    for winner in views["dash.winners"]:
        if winner["kernel"] in WRONG_ON_MAIN:
            [heir] = (entry for entry in rankings[winner["race_id"]] if entry["rank"] == 1)
            winner |= {column: heir[column] for column in ("form", "kernel", "variant", "ns_per_op")}
    return views


def differences(old, new, where):
    """A key that only `new` has is none."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old:
            yield from differences(old[key], new.get(key, "<missing>"), f"{where} {key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{where} {index}")
    elif old != new:
        yield f"{where}: was {old!r:.200}, is {new!r:.200}"


def test_the_api_gives_every_answer_that_it_gave(archive):
    found = []
    for path, old in expected_answers().items():
        new = released.with_datetimes(archive.get(f"http://testserver{path}"))
        found += differences(old, new, path)
    assert found == []


def test_the_views_have_every_row_and_column_that_they_had(archive):
    def in_order(rows):
        keys = [key for key in ("id", "race_id", "series_id", "commit_id", "form") if key in old[0]]
        return sorted(rows, key=lambda row: [str(row[key]) for key in keys])

    found = []
    for view, old in expected_views().items():
        new = [released.with_datetimes(row) for (row,) in archive.sql(f"select to_jsonb(each) from {view} each")]
        found += differences(in_order(old), in_order(new), view)
    assert found == []


# Outcomes.


@pytest.mark.parametrize(
    ("name", "outcome", "reason"),
    [
        ("real-first-report", "passed", "nothing wrong"),
        ("same-branch", "passed", "nothing slower"),
        ("faster-branch", "passed", "nothing slower"),
        ("inconclusive-narrow-branch", "passed", "any slow-down is at most 0.8%"),
        ("repairs-wrong-base-branch", "passed", "it repairs k, whose speed was not compared"),
        ("slower-branch", "failed", "16 slower"),
        ("wrong-branch", "failed", "4 wrong"),
        ("real-wrong-report", "failed", "4 wrong"),
        ("failed-branch", "failed", "4 failed"),
        ("loosened-bound-branch", "failed", "4 weakened"),
        ("merged-branch", "incomplete", "head and base are one commit"),
        ("unanswered-branch", "incomplete", "lab/host did not answer"),  # It was drained only afterwards.
        ("unanswered-by-retired-device", "incomplete", "old/host did not answer"),
        ("inconclusive-wide-branch", "incomplete", "may hide a slow-down of up to 7.2%"),
        ("cancelled-branch", "incomplete", "it was cancelled: stopped by submitter"),
        ("typo-base-branch", "incomplete", "the base has no readable form"),
        ("typo-on-main", "incomplete", "sqare: unknown key"),  # It was refused, and so has no verdict.
    ],
)
def test_an_old_report_gets_its_outcome(archive, name, outcome, reason):
    report = report_on(archive, name)
    assert report["outcome"] == outcome
    assert reason in report["outcome_reason"]


def test_every_report_that_is_over_has_an_outcome_and_nobody_is_told_again(archive):
    assert archive.sql("select id from submissions where finished_at is not null and outcome is null") == []
    assert report_on(archive, "held-submission")["outcome"] is None
    assert archive.sql("select task_name from procrastinate_jobs") == [("analyse_job",)]


def test_a_promise_that_was_loosened_on_main_is_weakened_in_the_history_too(postgres, restored):
    url = postgres(restored)
    with psycopg.connect(url, autocommit=True) as connection:
        [(submission,)] = connection.execute("select id from dash.submissions where subject = 'Mend the manifest'")
        connection.execute(f"""
            update results set reason = 'it now takes operands below 1p, not 2p'
            where kernel = 'other' and job_id in (select id from jobs where submission_id = {submission})
        """)
        upgrade(url)
        points = connection.execute(f"""
            select distinct kernel, verdict from dash.points join dash.series on id = series_id
            where submission_id = {submission} and kernel in ('k', 'other') order by kernel
        """)
        assert points.fetchall() == [("k", "identical"), ("other", "weakened")]


# Secrets, devices and alerts.


def test_a_device_that_had_left_was_last_seen_at_its_last_sign_of_life(postgres, restored):
    url = postgres(restored)
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("update devices set is_offered = false where name = 'pi/host'")
        connection.execute("update agents set last_seen_at = now() + interval '1 day'")
        upgrade(url)
        query = "select name, last_seen_at >= read_at from dash.devices where last_seen_at < now()"
        assert connection.execute(query).fetchall() == [("pi/host", True)]


def test_tokens_keep_their_roles_and_a_revoked_one_stays_so(service):
    statuses = {}
    for name, issued in SECRETS["tokens"].items():
        client = service.client(issued["token"])
        answers = client.get("/devices"), client.delete(f"/mutes/{STORY['mute']}"), client.get("/tokens")
        statuses[name] = [answer.status_code for answer in answers]
    assert statuses == {
        "viewer": [200, 403, 403],
        "submitter": [200, 204, 403],
        "admin": [200, 204, 200],
        "Test": [200, 204, 200],
        "revoked": [401, 401, 401],
    }
    for token in SECRETS["agents"].values():
        assert service.client(token).post("/agent/claim").status_code == 200


def test_the_webhook_secret_and_the_github_token_carry_a_pull_request_on(service, tmp_path):
    pull, repo = STORY["pull-request"], released.clone("demo", tmp_path / "demo")
    repo.git("switch", "--quiet", "pull-request")
    put_kernel(repo, cost=90)
    head = repo.commit("Make it faster after all")
    repo.git("update-ref", f"refs/pull/{pull['number']}/head", head)
    event = {"number": pull["number"], "state": "open", "base": {"ref": "main"}, "updated_at": str(datetime.now(UTC))}
    body = json.dumps({"pull_request": event, "repository": {"full_name": pull["repository"]}}).encode()

    def deliver(secret):
        signature = hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
        headers = {"X-GitHub-Event": "pull_request", "X-Hub-Signature-256": f"sha256={signature}"}
        return service.anonymous.post("/projects/demo/webhook", content=body, headers=headers).status_code

    github = GitHubStandIn(pull["repository"])
    github.TOKEN = SECRETS["github_token"]
    github.comments[pull["comment"]] = "It is slower."
    service.sql("delete from procrastinate_jobs")  # Another project's.
    with listening(github) as address:
        service.sql(f"update forge_links set api_url = 'http://{address}'")
        assert deliver(SECRETS["webhook_secrets"]["real"]) == 401
        assert deliver(SECRETS["webhook_secrets"]["demo"]) == 202
        service.do_tasks()
        newest = service.get("/submissions?project=demo&limit=1")["items"][0]
        service.post(f"/submissions/{newest['id']}/cancel")
        service.do_tasks()
    assert github.statuses[head]["state"] != "success"
    assert list(github.comments) == [pull["comment"]]
    assert head[:10] in github.comments[pull["comment"]]


def test_a_report_that_was_waiting_is_made_and_a_judged_pull_request_is_not_judged_again(postgres, restored, tmp_path):
    pull, url = STORY["pull-request"], postgres(restored)
    with psycopg.connect(url) as connection:
        connection.execute("delete from procrastinate_jobs")
        task = "insert into procrastinate_jobs (queue_name, task_name, args) values ('default', 'report_to_github', %s)"
        connection.execute(task, [json.dumps({"subject": pull["submission"]})])
    upgrade(url)
    github = GitHubStandIn("renamed/since")
    github.TOKEN, github.former_names = SECRETS["github_token"], [pull["repository"]]
    github.comments[pull["comment"]] = "It is running."
    github.pulls[pull["number"]] = Pull(pull["number"], pull["head"], updated_at=datetime.now(UTC))
    with service_on(url, tmp_path) as service, listening(github) as address:
        [(project_id,)] = service.sql(f"update forge_links set api_url = 'http://{address}' returning project_id")
        service.worker.do(BackgroundTask.CATCH_UP_WITH_FORGE, project_id)
        assert service.do_tasks() == 1
        link = service.get("/projects/demo/github")
    assert (link["forge"], link["repository"], link["error"]) == ("github", "renamed/since", None)
    assert (list(github.statuses), list(github.comments)) == ([pull["head"]], [pull["comment"]])
    assert pull["head"][:10] in github.comments[pull["comment"]]


def test_private_repositories_keep_their_secrets(service, tmp_path):
    released.clone("tokened", tmp_path / "tokened")
    with listening(private_git(tmp_path, SECRETS["repository_token"])) as address:
        service.sql(f"update projects set repository = 'http://{address}/tokened' where name = 'tokened'")
        assert service.post("/submissions", project="tokened", ref="main")["state"] == "queued"
    with service.sessions() as session:
        key = projects.find(session, "keyed").remote(service.settings).deploy_key
    assert hashlib.sha256(key.encode()).hexdigest() == SECRETS["deploy_key_sha256"]


def test_no_secret_stays_in_the_clear_even_in_an_error_or_in_the_tables_files(postgres, restored):
    url, hook = postgres(restored), "json://ada:pass%20word@hooks.example/T0KEN-IN-PATH?key=QUERY-KEY"
    secrets = [SECRETS[name] for name in ("github_token", "repository_token", "deploy_key_marker")]
    secrets += *SECRETS["webhook_secrets"].values(), "pass word", "T0KEN", "QUERY-KEY", "proxy-password"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("update destinations set url = %s", [hook])
        connection.execute("update deliveries set error = 'refused: pass word, key=QUERY-KEY, /T0KEN-IN'")
        connection.execute("update projects set fetch_error = 'remote: bad ' || token")
        connection.execute("update github_links set error = 'bad ' || token, api_url = 'https://a:proxy-password@b/'")
        connection.execute("analyze")
        upgrade(url)
        connection.execute("checkpoint")
        holders = connection.execute(
            """
            select relname, secret from pg_class, pg_read_binary_file(pg_relation_filepath(oid)) file,
                                        unnest(%s::text[]) secret
            where relnamespace = 'public'::regnamespace and relkind = 'r' and position(secret::bytea in file) > 0
            union select tablename, secret from pg_stats, unnest(%s::text[]) secret
            where strpos(pg_stats::text, secret) > 0
        """,
            [secrets, secrets],
        )
        assert holders.fetchall() == []
        errors = connection.execute("select distinct error from deliveries").fetchall()
        assert errors == [("refused: [hidden], key=[hidden], /[hidden]",)]


def test_an_old_untrusted_submission_links_to_its_changes(archive):
    for name, approver in ("held-submission", None), ("approved-submission", "admin"):
        report = report_on(archive, name)
        [head] = report["untrusted"]
        assert (head["sha"], report["approved_by"]) == (report["head"], approver)
        assert "k/kernel.c" in archive.anonymous.get(head["diff_url"]).text


def test_only_the_linked_browser_is_optional(archive):
    optional = [device["id"] for device in archive.items("/devices") if device["is_optional"]]
    assert optional == [STORY["linked-browser-device"]]


def test_alerts_in_each_state_can_be_read_and_triaged(service):
    alerts = {name: number for name, number in STORY.items() if name.endswith("-alert")}
    assert len(alerts) == len(service.items("/alerts"))
    for name, number in alerts.items():
        state = name.partition("-")[0].replace("real", "open")
        alert = service.get(f"/alerts/{number}")
        assert alert["state"] == alert["trail"][-1]["state"] == state
        assert alert["reason"] in [event["note"] for event in alert["trail"]]
        if alert["project"] == "demo":  # The public one.
            assert alert["headline"] in service.anonymous.get(f"http://testserver/alerts/{number}").text
        for wanted in "acknowledged", "open", "accepted":
            answer = service.admin.patch(f"/alerts/{number}", json={"state": wanted, "reason": "Looked at"})
            if state == "fixed" or (state, wanted) == ("accepted", "acknowledged"):
                assert answer.status_code == 409
            else:
                assert answer.json()["state"] == wanted


def test_the_mute_still_holds_and_no_alert_is_told_twice(service):
    with inbox() as (url, messages):
        service.sql(f"update destinations set url = '{url}'")
        service.sql("update projects set polls = false")
        service.sql("update agents set last_seen_at = now()")  # Or their silence would be news.
        service.sql("delete from procrastinate_jobs")
        service.pass_a_minute()
        assert messages == []
        service.call("DELETE", f"/mutes/{STORY['mute']}")
        service.pass_a_minute()
    assert [message["title"] for message in messages] == ["demo: k is up to 10.0% slower"]


# Work in flight.


def test_searches_go_on_to_name_the_true_culprit(service, tmp_path):
    searches = [STORY[f"{step}-in-flight"] for step in ("bisect", "confirm", "analysing")]
    for search in searches:
        released.clone(search["project"], tmp_path / search["project"])
    sweep(service.sessions)
    bring_back_pi(service, tmp_path)
    service.settle()
    for search, change in zip(searches, [0.05, 0.06, 0.07], strict=True):
        [alert] = service.items(f"/alerts?project={search['project']}")
        assert (alert["state"], alert["blame"], alert["commit"]) == ("open", "commit", search["culprit"])
        assert [finding["change"] for finding in alert["findings"]] == pytest.approx([change] * 4)
        report = service.get(f"/submissions/{search['submission']}")
        assert (report["state"], report["outcome"]) == ("done", "failed")


def test_the_agents_folder_opens_and_its_outbox_is_accepted_whole(service, tmp_path):
    job = STORY["outbox-in-flight"]
    folder = StateFolder(shutil.copytree(released.FOLDER / "agent", tmp_path / "agent"))
    sweep(service.sessions)  # Its lease ran out during the upgrade.
    server = SteppedAgent(service.app, folder.identity().token, FakeDevice(tmp_path / "cache")).server
    [pending] = folder.unsent()
    server.report(pending.job, pending.update)
    server.release(pending.job, Release(attempt=pending.update.attempt, ending="done"))

    report = service.get(f"/submissions/{job['submission']}")
    assert (report["state"], report["outcome"]) == ("done", "passed")
    assert len(report["results"]) == job["evidence"]
    assert len(service.sql(f"select id from rankings where job_id = {job['job']}")) == job["races"]


def test_every_old_suite_gets_its_outline_when_it_is_needed(service):
    with service.sessions.begin() as session:
        for commit in session.scalars(select(Commit)).all():
            suite = suite_of(session.get_one(Project, commit.project_id), commit)
            assert suite.kernels or suite.is_unreadable
    [(bundles, outlines)] = service.sql(
        "select count(distinct bundle_digest), (select count(*) from outlines) from commits"
    )
    assert outlines == bundles > 1


def test_old_rows_have_their_submissions_threshold_and_no_profile(service):
    assert service.sql("select distinct form_key from submissions") == [(None,)]
    report = report_on(service, "real-wrong-report")
    assert report["notes"] == []
    assert {(row["threshold"], row["profile"]) for row in report["results"]} == {(0.005, None)}


def test_an_agent_is_told_of_the_wrong_answers_that_are_on_record(service, tmp_path):
    wrong, *_, sound = report_on(service, "real-wrong-report")["results"]
    server = SteppedAgent(service.app, SECRETS["agents"]["local"], FakeDevice(tmp_path / "cache")).server
    [fault] = server.known_faults(STORY["outbox-in-flight"]["job"], [wrong["build"], sound["build"]])
    assert (fault.build, fault.status) == (wrong["build"], "wrong")
    assert fault.counterexample.model_dump() == wrong["counterexample"]


def test_a_real_wrong_kernel_is_not_mended_by_a_comment(service, device, builder, tmp_path):
    repo = released.clone("real", tmp_path / "real")
    source = "kernels/quick/kernel.c"
    repo.write(source, "// Only a comment.\n" + (repo.path / source).read_text())
    repo.commit("Edit a comment")
    service.post(f"/submissions/{STORY['outbox-in-flight']['submission']}/cancel")
    service.sql("delete from procrastinate_jobs")  # Another project's.
    service.agents.append(SteppedAgent(service.app, SECRETS["agents"]["local"], device("host"), builder))

    report = service.judge("main", project="real", devices=["local"])

    assert report["outcome"] == "failed"
    assert {row["verdict"] for row in report["results"] if row["kernel"] == "quick"} == {"wrong"}
    [alert] = service.items("/alerts?project=real")
    assert (alert["id"], alert["state"]) == (STORY["real-wrong-alert"], "open")
    assert not any(finding["is_fixed"] for finding in alert["findings"])
    rankings = service.items("/rankings?project=real")
    assert {entry["kernel"] for ranking in rankings for entry in ranking["results"]} == {"steady"}

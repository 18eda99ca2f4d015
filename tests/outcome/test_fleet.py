"""Devices that are drained, away or retired, as the command line and the API show them."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from montfleet_core.errors import UserError
from montfleet_core.protocol.jobs import PROTOCOL_VERSION, Inventory
from montfleet_server import worker
from montfleet_server.db.tasks import BackgroundTask
from montfleet_server.runs.sweep import sweep
from tests.support.fake_device import put_kernel
from tests.support.pushing import change, push


def offer(agent, *names):
    devices = [agent.device.info.model_copy(update={"name": name}) for name in names]
    agent.server.take_inventory(Inventory(protocol=PROTOCOL_VERSION, devices=devices))


def wait_briefly(team, number):
    """What `--wait` says before it is stopped."""
    waited = team.run("submissions", "show", number, "--wait", "--timeout", 0)
    assert waited.exit_code == 2
    return waited.stderr


def test_a_device_was_last_seen_when_its_agent_last_offered_it(team):
    service, [pi] = team.service, team.service.agents

    def days_unseen():
        seen = {each["name"]: datetime.fromisoformat(each["last_seen_at"]) for each in service.items("/devices")}
        return {name: (datetime.now(UTC) - at + timedelta(hours=1)).days for name, at in seen.items()}

    offer(pi, "host", "tab")
    service.sql("update agents set last_seen_at = now() - interval '7 days'")
    offer(pi, "host")  # The machine was off for a week.
    assert days_unseen() == {"pi/host": 0, "pi/tab": 7}
    pi.claim()
    offer(pi, "host")
    assert days_unseen() == {"pi/host": 0, "pi/tab": 7}
    day = service.items("/devices")[1]["last_seen_at"][:10]
    assert f"pi/tab: draining, offline (last seen {day}" in team.run("devices", "drain", "pi/tab").stdout
    offer(pi, "host", "tab")
    assert days_unseen() == {"pi/host": 0, "pi/tab": 0}


def test_the_wait_says_why_the_only_device_does_not_start(team):
    service, [pi] = team.service, team.service.agents
    team.run("devices", "drain", "pi")
    first, second = (service.post("/submissions", ref="main")["id"] for _ in range(2))
    assert wait_briefly(team, first).splitlines() == [
        "waiting for pi/host: the device is drained",
        f"Submission {first} is queued: waiting for pi/host: the device is drained",
    ]
    offer(pi)
    assert "pi/host: the device is drained and offline" in wait_briefly(team, first)
    team.run("devices", "resume", "pi")
    assert "pi/host: the device is offline" in wait_briefly(team, first)

    offer(pi, "host")
    pi.release(pi.claim(), "fault", "the disk is full")
    assert "pi/host: it will be tried again: the disk is full" in wait_briefly(team, first)
    running = pi.claim()
    assert "pi/host: its agent is busy with another job" in wait_briefly(team, second)

    team.run("devices", "drain", "pi")
    assert "waiting" not in wait_briefly(team, first)
    pi.report(running, pi.findings(running))
    pi.release(running)
    service.settle()
    assert [service.get(f"/submissions/{number}")["outcome"] for number in (first, second)] == ["passed", None]


@pytest.mark.parametrize("when", ["before", "meanwhile"])
def test_a_submission_that_has_failed_does_not_wait_for_an_absent_device(team, repo, when):
    service = team.service
    phone = service.add_agent("phone")
    service.settle()
    service.agents.remove(phone)
    fall_silent = "update agents set last_seen_at = now() - interval '1 hour' where name = 'phone'"
    if when == "before":
        service.sql(fall_silent)
    put_kernel(repo, cost=110)
    report = team.propose()
    if when == "meanwhile":
        assert (report["state"], report["outcome"]) == ("running", "failed")
        service.sql(fall_silent)
        sweep(service.sessions)
    assert team.latest()["state"] == "done"
    assert team.outcome(report) == "failed"

    service.agents.append(phone)
    service.settle()
    assert team.latest()["counts"]["slower"] == 2 * report["counts"]["slower"]


def test_a_retired_device_stays_so_and_is_asked_nothing(team):
    service, [pi] = team.service, team.service.agents
    offer(pi, "host", "tab")
    number = service.post("/submissions", ref="main")["id"]
    pi.work()
    service.sql("update jobs set queued_at = now() - interval '25 hours' where state = 'queued'")
    sweep(service.sessions)
    service.sql("delete from procrastinate_jobs where task_name = 'watch_project'")
    service.do_tasks()
    assert "pi/tab did not answer: retry" in team.latest()["outcome_reason"]

    team.run("devices", "retire", "pi/tab")
    assert team.latest()["outcome_reason"] == "pi/tab did not answer before being retired: submit again"
    for command in (
        ["submissions", "retry", number],
        ["devices", "drain", "pi/tab"],
        ["submit", "main", "--device", "tab"],
    ):
        with pytest.raises(UserError, match="pi/tab is retired"):
            team.run(*command)
    team.run("devices", "drain", "pi")
    team.run("devices", "resume", "pi")
    offer(pi, "host")
    offer(pi, "host", "tab")
    assert [device["duty"] for device in service.items("/devices")] == ["active", "retired"]

    team.run("devices", "resume", "pi/tab")
    assert "retry" in team.latest()["outcome_reason"]
    team.run("submissions", "retry", number)
    service.sql("update devices set duty = 'retired' where name = 'pi/tab'")  # As if in the same moment.
    sweep(service.sessions)
    assert (team.latest()["state"], team.latest()["jobs"][1]["error"]) == ("done", "pi/tab was retired")


def test_a_device_that_is_retired_as_its_job_ends_gets_no_follow_up(team, repo):
    service, [pi] = team.service, team.service.agents
    change(repo, cost=110)
    service.post("/submissions", ref="main")
    pi.work()
    team.run("devices", "retire", "pi")
    service.do_tasks()
    assert [job["state"] for job in team.latest()["jobs"]] == ["done"]

    assert all(each["is_retired"] for path in ("/rankings", "/series") for each in service.items(path))
    assert json.loads(team.run("rankings", "--json").stdout)["results"] == []
    named = team.run("rankings", "--device", "pi/host")
    assert ("other" in named.stdout, "pi/host is retired" in named.stderr) == (True, True)


def test_an_operation_that_main_stops_timing_leaves_the_rankings(service, repo):
    def ranked():
        rows = service.sql("select distinct kernel from dash.rankings where op = 'sqr'")
        return {kernel for (kernel,) in rows}, {each["op"] for each in service.items("/rankings")}

    service.agents.clear()  # So no ranking is renewed.
    push(service, repo, manifest='timed = ["mul"]')
    assert ranked() == ({"other"}, {"mul", "sqr"})
    push(service, repo, "other", manifest='timed = ["mul"]')
    assert ranked() == (set(), {"mul"})
    assert service.sql("select distinct op from dash.races") == [("mul",)]
    service.sql("update main_builds set ops = null")
    assert ranked() == ({"k", "other"}, {"mul", "sqr"})


def test_a_job_whose_analysis_always_crashes_ends_when_the_tries_run_out(service, monkeypatch):
    path = f"/submissions/{service.post('/submissions', ref='main')['id']}"
    service.agents[0].work()
    sweep(service.sessions)
    assert service.get(path)["jobs"][0]["state"] == "analysing"

    with monkeypatch.context() as broken:
        broken.setitem(worker._HANDLERS, BackgroundTask.ANALYSE_JOB, lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            service.do_tasks()  # It deletes the task, as the worker does after the last try.
    sweep(service.sessions)
    report = service.get(path)
    assert (report["outcome"], report["jobs"][0]["state"]) == ("incomplete", "failed")
    assert "could not analyse" in report["jobs"][0]["error"]

    service.post(f"{path}/retry")
    service.settle()
    assert service.get(path)["outcome"] == "passed"

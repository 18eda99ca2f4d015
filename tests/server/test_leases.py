import pytest

from benchmarks.rig.repository import Repo
from montfleet_server.fleet import agents
from montfleet_server.runs.leases import MAX_FAULTS, PAUSE_SECONDS
from montfleet_server.runs.sweep import sweep
from tests.support.fake_device import put_kernel


@pytest.fixture
def agent(service):
    return service.agents[0]


def submit(service, **options):
    return service.post("/submissions", ref="main", base="main", **options)["id"]


def age(service, column, interval):
    service.sql(f"update jobs set {column} = {column} - interval '{interval}' where finished_at is null")
    sweep(service.sessions)


def test_findings_sent_twice_count_once(service, agent):
    number, assignment = submit(service), agent.claim()
    findings = agent.findings(assignment)
    for _ in range(2):
        agent.report(assignment, findings)
    agent.release(assignment)
    assert service.get(f"/submissions/{number}")["counts"] == {"identical": 8}


def test_a_lapsed_lease_is_claimed_again_and_fences_the_old_attempt(service, agent):
    submit(service)
    first = agent.claim()
    agent.report(first, agent.findings(first))
    age(service, "lease_expires_at", "2 minutes")

    second = agent.claim()

    assert (second.job, second.attempt, len(second.answered)) == (first.job, first.attempt + 1, 8)
    with agent.refused(409):
        agent.report(first)


def test_an_outage_of_the_server_does_not_cost_the_lease(service, agent):
    number, assignment = submit(service), agent.claim()
    age(service, "lease_expires_at", "2 minutes")
    agent.report(assignment, agent.findings(assignment))
    agent.release(assignment)
    assert service.get(f"/submissions/{number}")["state"] == "done"


def test_faults_are_retried_a_bounded_number_of_times(service, agent):
    number = submit(service)
    for _ in range(MAX_FAULTS):
        agent.release(agent.claim(), "fault", "the disk is full")
        service.end_pauses()
    report = service.get(f"/submissions/{number}")
    assert agent.claim() is None
    assert (report["state"], report["counts"]) == ("failed", {"unanswered": 8})
    assert "the disk is full" in report["error"]


def test_the_pause_between_tries_grows_and_holds_up_no_other_job(service, agent):
    submit(service)
    agent.release(first := agent.claim(), "fault", "the disk is full")
    assert sum(PAUSE_SECONDS) > 600
    for seconds in PAUSE_SECONDS[1:]:
        agent.release(again := agent.claim(), "fault", "the disk is full")
        assert again.job == first.job
        service.sql(f"update jobs set queued_at = now() - interval '{seconds // 4} seconds' where id = {first.job}")
        submit(service)
        assert agent.work().job != first.job
        assert agent.claim() is None
        service.end_pauses()
    assert agent.work().job == first.job


def test_a_claim_that_outlives_its_agent_takes_no_job_from_the_next(service, agent, monkeypatch):
    submit(service)
    check_in, taken = agents.check_in, []

    def restart_meanwhile(*arguments):
        monkeypatch.setattr(agents, "check_in", check_in)
        checked_in = check_in(*arguments)
        taken.append(agent.claim())
        return checked_in

    monkeypatch.setattr(agents, "check_in", restart_meanwhile)
    assert agent.claim() is None
    agent.report(*taken)
    assert service.sql("select sum(faults) from jobs") == [(0,)]


def test_a_job_has_a_hard_deadline(service, agent):
    number, assignment = submit(service), agent.claim()
    age(service, "started_at", "13 hours")
    with agent.refused(409):
        agent.report(assignment)
    assert "did not finish" in service.get(f"/submissions/{number}")["error"]


def test_a_missing_device_expires_and_the_others_verdicts_stand(service, agent):
    service.add_agent("phone")
    service.settle()
    number = submit(service)
    agent.work()
    assert service.get(f"/submissions/{number}")["state"] == "running"

    service.sql("update agents set last_seen_at = now() - interval '25 hours' where name = 'phone'")
    age(service, "queued_at", "25 hours")

    report = service.get(f"/submissions/{number}")
    assert (report["state"], report["counts"]) == ("done", {"unanswered": 8, "identical": 8})
    assert "phone/host was offline" in report["results"][0]["reason"]


def test_a_persons_submission_makes_background_work_yield(service, agent, repo):
    repo.commit()
    service.worker.make_rounds(600)
    service.do_tasks()
    push = agent.claim()
    assert not agent.report(push).should_yield

    number = submit(service)

    assert agent.report(push).should_yield
    agent.release(push, "yielded")
    assert agent.work().title.startswith(f"submission {number},")
    assert agent.work().job == push.job


def test_projects_take_turns(service, agent, tmp_path):
    put_kernel(second := Repo(tmp_path / "second"))
    second.commit()
    service.post("/projects", name="second", repository=str(second.path))
    service.settle()
    busy = [submit(service, project="demo") for _ in range(3)]
    late = submit(service, project="second")
    agent.served.clear()
    service.settle()
    assert [int(job.title.split()[1].rstrip(",")) for job in agent.served] == [busy[0], late, *busy[1:]]


def test_jobs_go_by_label(service):
    service.add_agent("big", labels=["arm"])
    service.settle()
    assert [job["device"] for job in service.judge("main", devices=["ARM"])["jobs"]] == ["big/host"]


def test_a_drained_device_keeps_its_queue_and_a_retired_one_ends_it(service, agent):
    service.call("PATCH", "/devices/1", duty="draining")
    number = submit(service)
    assert agent.claim() is None
    assert service.items("/devices")[0]["queued_jobs"] == 1

    service.call("PATCH", "/devices/1", duty="retired")
    assert "pi/host was retired" in service.get(f"/submissions/{number}")["error"]


def test_an_agent_can_touch_only_its_own_jobs(service, agent):
    stranger = service.add_agent("stranger")
    submit(service, devices=["pi"])
    assignment = agent.claim()
    with stranger.refused(404):
        stranger.report(assignment)
    with stranger.refused(404):
        stranger.release(assignment)
    assert stranger.call("GET", f"/jobs/{assignment.job}/bundles/{assignment.head}?attempt=1").status_code == 404


def test_an_invitation_works_once_and_a_new_one_keeps_the_identity(service, agent):
    invitation = {"Authorization": f"Bearer {service.post('/invitations', name='spare')['invitation']}"}
    assert [service.anonymous.post("/agent/enrolment", headers=invitation).status_code for _ in range(2)] == [200, 401]

    service.add_agent("pi")

    assert [device["id"] for device in service.items("/devices")] == [1]
    assert agent.call("POST", "/claim").status_code == 401


def test_an_agent_of_another_protocol_is_told_so(agent):
    response = agent.call("PUT", "/inventory", json={"protocol": 99, "devices": []})
    assert response.status_code == 409
    assert "upgrade the server" in response.json()["detail"]

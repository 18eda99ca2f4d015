import pytest

from tests.support.fake_device import put_kernel
from tests.support.pushing import alerts, change, push


def test_one_alert_covers_every_case_and_device(service, repo):
    service.add_agent("phone")
    service.settle()
    put_kernel(repo, "other", cost=220)
    culprit = push(service, repo, cost=105)
    service.judge("main")
    service.judge(culprit)

    [alert] = service.items("/alerts")
    assert (alert["commit"], alert["blame"], alert["state"], alert["severity"]) == (culprit, "commit", "open", "major")
    assert len(alert["findings"]) == 2 * 2 * 4
    assert alert["headline"] == "other and 1 more are up to 10.0% slower"


def test_a_slower_that_a_fresh_run_does_not_confirm_is_dropped(service, repo):
    [agent] = service.agents
    change(repo, layout=2)
    service.worker.make_rounds(600)
    service.do_tasks()
    agent.device.bias = 1.05
    agent.work()
    agent.device.bias = 1
    service.settle()
    assert "confirm" in agent.served[-1].title
    assert alerts(service) == []


@pytest.mark.parametrize("position", [0, 13, 31])
@pytest.mark.lengthy
def test_one_slow_commit_among_32_is_named_and_its_revert_closes_the_alert(service, repo, position):
    commits = [change(repo, cost=102 if number >= position else 100, edit=number) for number in range(32)]
    service.pass_a_minute()
    assert alerts(service, "commit", "blame", "state") == [(commits[position], "commit", "open")]
    assert sum("bisect" in job.title for job in service.agents[0].served) == 5

    revert = push(service, repo, cost=100, edit=31)
    assert alerts(service, "state", "fixed_by") == [("fixed", revert)]


def test_commits_that_leave_the_suite_alone_cost_no_probe(service, repo):
    repo.commit()
    culprit = change(repo, cost=102)
    repo.commit()
    service.pass_a_minute()
    assert alerts(service, "commit", "blame") == [(culprit, "commit")]
    assert not any("bisect" in job.title for job in service.agents[0].served)


def test_bisection_steps_around_commits_that_do_not_build(service, repo):
    change(repo, edit=1)
    change(repo, manifest="nonsense")
    change(repo, status="failed")
    change(repo, edit=2)
    culprit = change(repo, cost=102)
    change(repo, status="failed")
    change(repo, cost=102, edit=3)
    service.pass_a_minute()
    assert alerts(service, "commit", "blame") == [(culprit, "commit")]


def test_a_culprit_behind_a_broken_commit_is_given_as_a_range(service, repo):
    good = change(repo, edit=1)
    change(repo, status="failed")
    slow = push(service, repo, cost=102)
    assert alerts(service, "since", "commit", "blame") == [(good, slow, "range")]


def test_two_regressions_in_one_push_are_two_alerts(service, repo):
    first = change(repo, cost=105)
    change(repo, cost=105, edit=1)
    second = change(repo, cost=115)
    other = push(service, repo, "other", cost=210)
    assert sorted(alerts(service, "commit")) == sorted([(first,), (second,), (other,)])


def test_a_second_regression_on_top_of_an_open_one_is_its_own_alert(service, repo):
    first, second = push(service, repo, cost=105), push(service, repo, cost=110)
    assert alerts(service, "commit", "state") == [(first, "open"), (second, "open")]
    push(service, repo, cost=100, edit=1)
    assert alerts(service, "state") == [("fixed",), ("fixed",)]


@pytest.mark.parametrize("one_by_one", [True, False])
@pytest.mark.lengthy
def test_ten_commits_of_three_tenths_of_a_percent_raise_one_alert(service, repo, one_by_one):
    anchor, commits = repo.git("rev-parse", "HEAD"), []
    for step in range(1, 11):
        commits.append(change(repo, cost=100 * 1.003**step))
        if one_by_one or step == 10:
            service.pass_a_minute()
    assert alerts(service, "since", "commit", "blame") == [(anchor, commits[1], "creep")]


def test_a_confirmed_improvement_moves_the_anchor(service, repo):
    improvement = push(service, repo, cost=90)
    assert service.get("/series/1")["anchor"] == improvement
    for step in 1, 2:
        push(service, repo, cost=90 * 1.003**step)
    assert alerts(service, "blame", "since") == [("creep", improvement)]


def test_accepting_needs_a_reason_and_moves_the_anchor(service, repo):
    culprit = push(service, repo, cost=105)
    assert service.admin.patch("/alerts/1", json={"state": "accepted"}).status_code == 422
    service.call("PATCH", "/alerts/1", state="accepted", reason="It is branch-free now")

    push(service, repo, cost=105, edit=1)
    service.judge(culprit)

    assert alerts(service, "state", "reason") == [("accepted", "It is branch-free now")]
    assert service.get("/series/1")["anchor"] == culprit
    assert service.admin.patch("/alerts/1", json={"state": "acknowledged"}).status_code == 409


def test_an_acknowledged_alert_stays_until_all_of_it_is_fixed(service, repo):
    put_kernel(repo, "other", cost=220)
    push(service, repo, cost=105)
    service.call("PATCH", "/alerts/1", state="acknowledged")
    push(service, repo, cost=100)
    push(service, repo, "other", cost=210)
    assert alerts(service, "state") == [("acknowledged",)]
    push(service, repo, "other", cost=200.1)
    assert alerts(service, "state") == [("fixed",)]


@pytest.mark.parametrize("status", ["wrong", "failed"])
def test_a_kernel_that_breaks_on_main_is_one_alert(service, repo, status):
    change(repo, edit=1)
    culprit = change(repo, status=status)
    push(service, repo, status=status, edit=2)
    push(service, repo, status=status, edit=3)
    assert alerts(service, "kind", "commit", "blame", "severity") == [(status, culprit, "commit", "critical")]

    repair = push(service, repo)
    assert alerts(service, "state", "fixed_by") == [("fixed", repair)]


def test_a_repair_that_is_slower_than_before_the_break_is_an_alert(service, repo):
    before = repo.git("rev-parse", "HEAD")
    push(service, repo, status="wrong")
    repair = push(service, repo, cost=105)
    assert alerts(service, "kind", "state") == [("wrong", "fixed"), ("slower", "open")]
    assert alerts(service, "since", "commit")[1] == (before, repair)


def test_a_new_kernel_that_is_wrong_is_an_alert_until_it_is_removed(service, repo):
    culprit = change(repo, "new", status="wrong")
    push(service, repo, edit=1)
    assert alerts(service, "commit", "state") == [(culprit, "open")]
    repo.git("rm", "--quiet", "-r", "kernels/new")
    repo.commit()
    service.pass_a_minute()
    assert alerts(service, "state") == [("fixed",)]


def test_a_merge_is_blamed_as_one_commit(service, repo):
    repo.git("switch", "--quiet", "--create", "topic")
    change(repo, cost=105)
    change(repo, cost=105, edit=1)
    repo.git("switch", "--quiet", "main")
    repo.git("merge", "--no-ff", "--no-edit", "topic")
    service.judge("main")
    assert alerts(service, "commit", "blame") == [(repo.git("rev-parse", "HEAD"), "commit")]


def test_an_alert_follows_its_commit_through_a_rebase(service, repo):
    push(service, repo, cost=105)
    repo.git("commit", "--quiet", "--amend", "--message", "Reworded")
    service.pass_a_minute()
    assert alerts(service, "commit", "state") == [(repo.git("rev-parse", "HEAD"), "open")]


def test_winding_main_back_closes_the_alert(service, repo):
    push(service, repo, cost=105)
    repo.git("reset", "--quiet", "--hard", "HEAD~")
    service.pass_a_minute()
    assert alerts(service, "state") == [("fixed",)]


def test_a_regression_is_found_when_commits_are_judged_out_of_order(service, repo):
    culprit = change(repo, cost=105)
    service.worker.make_rounds(600)
    service.do_tasks()
    change(repo, cost=105, edit=1)
    service.judge("main")
    assert alerts(service, "commit") == [(culprit,)]


def test_a_regression_that_a_device_missed_is_found_later(service, repo):
    culprit = change(repo, cost=105)
    service.judge("main", kernels=["other"])
    push(service, repo, "other", cost=200, edit=1)
    assert alerts(service, "commit") == [(culprit,)]


def test_a_revert_during_the_search_leaves_no_open_alert(service, repo):
    [agent] = service.agents
    change(repo, cost=105)
    service.post("/submissions", ref="main")
    agent.work()
    service.do_tasks()
    change(repo, cost=100)
    service.judge("main")
    assert alerts(service, "state") == [("fixed",)]


def test_the_threshold_is_the_projects(service, repo):
    service.call("PATCH", "/projects/demo", threshold=0.03)
    push(service, repo, cost=102)
    assert alerts(service) == []

import random

import pytest

from tests.support.fake_device import put_kernel

STEP = 22  # Enough measurements on each side of a change point.


def history(service, kernel="k", device="pi/host"):
    return service.get(f"/series/{service.items(f'/series?kernel={kernel}&device={device}')[0]['id']}")


def pass_a_day(service):
    service.sql("update jobs set queued_at = queued_at - interval '25 hours'")
    service.pass_a_minute()


def test_points_follow_ancestry_not_the_order_of_judging(service, repo):
    commits = [repo.git("rev-parse", "HEAD")]
    for cost in 90, 80, 70:
        put_kernel(repo, cost=cost)
        commits.append(repo.commit())
    for sha in reversed(commits[1:]):
        service.judge(sha)
    points = history(service)["points"]
    assert [(point["commit"], point["ns_per_op"]) for point in points] == list(
        zip(commits, (100, 90, 80, 70), strict=True)
    )
    assert [row["ns_per_op"] for row in service.items("/rankings")[0]["results"]] == [70, 200]


def test_an_identical_commit_points_to_the_earlier_measurement(service, repo):
    repo.commit()
    service.pass_a_minute()
    first, second = history(service)["points"]
    assert (second["verdict"], second["measured_at"]) == ("identical", first["measured_at"])


def test_a_commit_that_was_force_pushed_away_leaves_the_history(service, repo):
    put_kernel(repo, cost=90)
    repo.commit()
    service.pass_a_minute()
    put_kernel(repo, cost=80)
    repo.git("commit", "--quiet", "--all", "--amend", "--no-edit")
    service.pass_a_minute()
    assert [point["ns_per_op"] for point in history(service)["points"]] == [100, 80]
    assert service.items("/alerts") == []


def test_a_series_survives_a_renaming_and_bisects_across_it(service, repo):
    put_kernel(repo, cost=105)
    culprit = repo.commit()
    repo.git("rm", "--quiet", "-r", "kernels/k")
    put_kernel(repo, "renamed", 'former_names = ["k"]', cost=105)
    repo.commit()
    service.pass_a_minute()

    series = history(service, "renamed")
    assert (series["former_names"], len(series["points"])) == (["k"], 2)
    assert [alert["commit"] for alert in service.items("/alerts")] == [culprit]


def test_a_copy_that_names_its_original_has_its_own_history(service, repo):
    put_kernel(repo, "copy", 'former_names = ["k"]', cost=90)
    repo.commit()
    service.pass_a_minute()
    assert [len(history(service, kernel)["points"]) for kernel in ("k", "copy")] == [2, 1]


def test_backfill_fills_a_new_devices_history_and_raises_no_alert(bare_service, repo):
    service = bare_service
    for cost in 110, 120, 90:
        put_kernel(repo, cost=cost)
        repo.commit()
    service.post("/projects", name="demo", repository=str(repo.path))
    service.add_agent("pi")
    service.settle()
    pass_a_day(service)

    assert len(service.post("/projects/demo/backfill", commits=10)["items"]) == 4
    service.settle()

    points = [(point["verdict"], point["ns_per_op"]) for point in history(service)["points"]]
    assert points == [("added", 100), ("slower", 110), ("slower", 120), ("faster", 90)]
    assert service.post("/projects/demo/backfill", commits=10)["items"] == []
    assert service.items("/alerts") == []


def test_main_is_measured_again_once_a_day(service):
    service.pass_a_minute()
    pass_a_day(service)
    service.pass_a_minute()
    assert [submission["trigger"] for submission in service.items("/submissions")] == ["push", "schedule"]


def test_a_new_compiler_is_marked_and_blamed_on_no_commit(service, repo):
    [agent] = service.agents
    agent.upgrade(compiler="2")
    agent.device.pace = 1.1
    pass_a_day(service)
    put_kernel(repo, edit=1)
    repo.commit()
    service.pass_a_minute()

    [shift] = history(service)["shifts"]
    assert (shift["cause"], shift["detail"]) == ("environment", "compiler: 1 to 2")
    assert shift["change"] == pytest.approx(0.1)
    assert service.items("/alerts") == []


@pytest.mark.lengthy
def test_a_device_that_got_slower_is_found_by_its_change_point(service):
    [agent], noise = service.agents, random.Random(1)
    for day in range(2 * STEP):
        agent.device.pace = (1.1 if day >= STEP else 1) * noise.gauss(1, 0.002)
        pass_a_day(service)
    [shift] = history(service)["shifts"]
    assert shift["cause"] == "device"
    assert shift["change"] == pytest.approx(0.1, abs=0.01)
    assert service.items("/alerts") == []


@pytest.mark.lengthy
def test_a_step_in_backfilled_history_is_nominated_and_a_paired_run_decides(bare_service, repo):
    service, noise, commits = bare_service, random.Random(1), []
    for number in range(2 * STEP):
        put_kernel(repo, cost=(110 if number >= STEP else 100) * noise.gauss(1, 0.0005))
        commits.append(repo.commit())
    service.post("/projects", name="demo", repository=str(repo.path))
    service.add_agent("pi")
    service.settle()
    service.post("/projects/demo/backfill", commits=2 * STEP)
    service.settle()
    assert service.items("/alerts") == []

    pass_a_day(service)

    assert [shift["cause"] for shift in history(service)["shifts"]] == ["code"]
    assert [alert["commit"] for alert in service.items("/alerts")] == [commits[STEP]]


def test_a_repository_that_cannot_be_fetched_says_so(service, repo):
    repo.path.rename(repo.path.with_name("moved"))
    service.pass_a_minute()
    assert "cannot fetch" in service.items("/projects")[0]["fetch_error"]


def test_a_library_has_a_history_and_never_an_alert(service, repo):
    [agent] = service.agents
    for cost, library_cost, pace in (90, 50, 1), (80, 50, 1.02), (70, 99, 1):
        agent.install_library("blst", cost=library_cost)
        agent.device.pace = pace
        put_kernel(repo, cost=cost)
        report = service.judge(repo.commit())

    series = history(service, "lib:blst")
    assert [(each["verdict"], each["ns_per_op"]) for each in series["points"]] == [
        ("added", 50),
        ("identical", 51),
        ("added", 99),
    ]
    assert [(each["cause"], each["detail"]) for each in series["shifts"]] == [
        ("environment", "the library was built anew")
    ]
    assert [row["kernel"] for row in service.items("/rankings")[0]["results"]] == ["k", "lib:blst", "other"]
    assert {row["kernel"] for row in report["results"]} == {"k", "other"}
    pass_a_day(service)
    assert (service.items("/alerts"), len(history(service, "lib:blst")["points"])) == ([], 3)

"""Thresholds come from the base, and a kernel is itself under any name."""

import pytest

from montfleet_agent.engine.local import compare
from montfleet_agent.engine.workbench import Workbench
from montfleet_core.errors import UserError
from montfleet_core.suite.locating import load_sides
from montfleet_core.suite.selection import Selection
from tests.support.fake_device import FakeDevice, put_kernel

SHARED = "Lines that the kernel keeps wherever it goes, and that outweigh its cost.\n"


@pytest.fixture
def compared(repo, tmp_path, monkeypatch):
    monkeypatch.chdir(repo.path)

    def against_main(threshold=None, noise=0):
        device = FakeDevice(tmp_path / "cache")
        device.noise = noise
        selection = Selection(ops=["mul"], workloads=["chain"], budget=0)
        return compare([Workbench(device, device.own_builder)], load_sides(None, None, "kernels"), selection, threshold)

    return against_main


def verdicts(report):
    return {row.kernel: (row.verdict, row.threshold) for row in report.results}


def test_thresholds_are_the_bases(repo, compared):
    repo.write("kernels/suite.toml", '\ufeffThreshold = "8%"\r\n')
    put_kernel(repo, "k", "threshold = 2")
    repo.commit()
    put_kernel(repo, "k", "threshold = 50", cost=105)
    put_kernel(repo, "other", cost=210)
    report = compared()
    assert verdicts(report) == {"k": ("slower", 0.02), "other": ("same", 0.08)}
    assert report.notes == ["the head sets another threshold, which counts only once it is in the base"]
    assert verdicts(compared(0.01)) == {"k": ("slower", 0.01), "other": ("slower", 0.01)}

    put_kernel(repo, "k", 'former_names = ["other"]', cost=105)
    assert verdicts(compared())["k"] == ("slower", 0.02)


def test_what_may_hide_is_held_to_its_own_kernels_threshold(repo, compared):
    put_kernel(repo, "k", "threshold = 10")
    repo.commit()
    put_kernel(repo, "k", "threshold = 10", edit=1)
    assert compared(noise=0.05).outcome == "passed"
    put_kernel(repo, "other", cost=200, edit=1)
    assert compared(noise=0.05).outcome == "incomplete"


@pytest.mark.parametrize("value", ["0", "101", "true", '"much"', "nan"])
def test_a_bad_threshold_is_named(repo, compared, value):
    put_kernel(repo, "k", f"threshold = {value}")
    with pytest.raises(UserError, match=r"k/kernel\.toml: threshold: "):
        compared()


def test_a_moved_kernel_is_compared_with_its_old_self_and_an_unlike_one_is_not(repo, compared):
    put_kernel(repo, "k", "threshold = 2")
    repo.write("kernels/k/shared.h", SHARED)
    repo.commit()
    repo.git("mv", "kernels/k", "kernels/moved")
    put_kernel(repo, "moved", cost=105)
    repo.git("rm", "--quiet", "-r", "kernels/other")
    put_kernel(repo, "unlike", cost=300)
    found = verdicts(compared())
    assert found == {"moved": ("slower", 0.02), "other": ("removed", 0.005), "unlike": ("added", 0.005)}


def test_the_server_and_its_alerts_go_by_the_bases_thresholds(team, repo):
    repo.write("kernels/suite.toml", "threshold = 8")
    put_kernel(repo, "k", "threshold = 2")
    team.push()
    put_kernel(repo, "other", cost=210)
    assert team.push()["counts"] == {"same": 4, "identical": 4}
    put_kernel(repo, "other", cost=212)  # It is now held to an anchor from before the threshold.
    team.push()
    assert team.alerts() == []

    put_kernel(repo, "k", "threshold = 2", cost=101)
    repo.commit()
    put_kernel(repo, "k", "threshold = 50", cost=105)
    report = team.push()
    assert (team.outcome(report), report["results"][0]["threshold"], len(report["notes"])) == ("failed", 0.02, 1)
    assert team.alerts("commit", "blame") == [(report["head"], "commit")]
    assert "±2%" in team.browser.get(f"/submissions/{report['id']}").text
    assert "--threshold 2 " in team.service.get("/alerts/1")["reproduce"]


def history(service, kernel):
    [first, *_] = everything = service.items(f"/series?kernel={kernel}")
    assert len(everything) == 4
    return first["former_names"], [point["ns_per_op"] for point in service.get(f"/series/{first['id']}")["points"]]


def test_git_mv_keeps_the_history_and_the_anchor(service, repo):
    repo.git("mv", "kernels/k", "kernels/moved")
    repo.commit()
    service.pass_a_minute()
    assert history(service, "moved") == (["k"], [100, 100])
    for cost in 100.4, 100.8:  # Nothing is left of the anchor's text.
        put_kernel(repo, "moved", cost=cost)
        repo.commit()
        service.pass_a_minute()
    assert [alert["blame"] for alert in service.items("/alerts")] == ["creep"]


def test_former_names_that_come_late_join_the_series(service, repo):
    repo.git("rm", "--quiet", "-r", "kernels/k")
    put_kernel(repo, "rewritten", cost=110)
    culprit = repo.commit()
    service.pass_a_minute()
    assert history(service, "rewritten") == ([], [110])

    put_kernel(repo, "rewritten", 'former_names = ["k"]', cost=110)
    repo.commit()
    service.pass_a_minute()
    assert history(service, "rewritten") == (["k"], [100, 110, 110])
    assert service.sql("select id from series where kernel = 'k'") == []
    assert [alert["commit"] for alert in service.items("/alerts")] == [culprit]


def test_backfill_follows_a_move_at_the_tip(bare_service, repo):
    repo.git("mv", "kernels/k", "kernels/moved")
    repo.commit()
    bare_service.post("/projects", name="demo", repository=str(repo.path))
    bare_service.add_agent("pi")
    bare_service.settle()
    bare_service.post("/projects/demo/backfill", commits=5)
    bare_service.settle()
    assert history(bare_service, "moved") == (["k"], [100, 100])

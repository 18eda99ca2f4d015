"""Commits from before the wrapper are judged with today's suite, around their own sources."""

import shutil

import pytest

from benchmarks.rig.repository import ONE_FIELD, Repo
from montfleet_agent.engine.local import compare
from montfleet_agent.engine.workbench import Workbench
from montfleet_core.suite.locating import load_sides
from montfleet_core.suite.selection import Selection
from tests.support.fake_device import FakeDevice, put_kernel, source

pytestmark = pytest.mark.lengthy


def release(repo, tag, **behaviour):
    repo.write("src/field.h", source(**behaviour))
    repo.commit(f"Release {tag}")
    repo.git("tag", tag)


def put_wrapper(repo, comment=""):
    repo.write("kernels/suite.toml", 'paths = ["../src", "../later"]')
    repo.write("later/unused.h", "")
    repo.write("kernels/k/kernel.toml", ONE_FIELD)
    repo.write("kernels/k/kernel.c", f'// {comment}\n#include "../../src/field.h"')
    put_kernel(repo, "other", cost=200)


@pytest.fixture
def repo(tmp_path, monkeypatch):
    repo = Repo(tmp_path / "repo")
    repo.write("src/README", "No field yet.")
    repo.commit("Begin")
    repo.git("tag", "v0")
    release(repo, "v1", cost=100)
    release(repo, "v2", cost=110)
    release(repo, "v3", status="failed")
    release(repo, "v4", cost=90)
    monkeypatch.chdir(repo.path)
    return repo


@pytest.fixture
def compared(tmp_path):
    def of_names(base, head=None):
        device = FakeDevice(tmp_path / "cache")
        report = compare([Workbench(device, device.own_builder)], load_sides(base, head, "kernels"), Selection())
        return report.outcome, {row.kernel: row.verdict for row in report.results}, report.notes

    return of_names


def test_compare_replays_with_the_working_trees_suite_or_else_mains(repo, compared):
    put_wrapper(repo)
    notes = [f"{tag} has no suite, so today's was used, with that commit's borrowed sources" for tag in ("v1", "v2")]
    assert compared("v1", "v2") == ("failed", {"k": "slower"}, notes)
    assert compared("v1") == ("passed", {"k": "faster", "other": "added"}, notes[:1])
    repo.commit()
    repo.git("checkout", "--quiet", "v1")
    assert compared("v1", "v2") == ("failed", {"k": "slower"}, notes)


@pytest.mark.parametrize("base", ["v0", "v3"], ids=["before the code", "does not compile"])
def test_a_base_that_the_wrapper_does_not_fit_is_incomplete(repo, compared, base):
    put_wrapper(repo)
    assert compared(base, "v4")[:2] == ("incomplete", {"k": "added"})


def test_a_replayed_base_does_not_take_the_heads_threshold(repo, compared):
    put_wrapper(repo)
    repo.write("kernels/k/kernel.toml", f"{ONE_FIELD}threshold = 50")
    repo.write("src/field.h", source(cost=110))
    assert (compared("v1")[0], compared("v1", "v2")[0]) == ("failed", "passed")
    repo.commit()
    assert compared("v1")[0] == "passed"


def test_a_commit_that_deletes_the_suite_is_not_replayed(repo):
    put_wrapper(repo)
    repo.commit()
    repo.git("switch", "--quiet", "--create", "topic")
    shutil.rmtree("kernels")
    repo.commit()
    assert load_sides("main", "topic", "kernels").head.is_unreadable


def points(service):
    return service.get(f"/series/{service.items('/series?kernel=k')[0]['id']}")["points"]


def costs(service):
    return [point["ns_per_op"] for point in points(service)]


def test_backfill_replays_and_says_what_it_left_out(team, repo):
    """The project was added before it had a wrapper, so its tip is pinned with none."""
    service = team.service
    put_wrapper(repo)
    team.push()
    said = team.run("projects", "backfill", "demo").stdout
    service.settle()
    assert "(Begin): kernels: the commit has no suite, nor any file that one of today's kernels reads" in said
    assert "Queued 5 commits.\n4 of them have no suite, so today's is used" in said
    assert costs(service) == [100, 110, None, 90, 90]
    assert points(service)[-1]["verdict"] == "identical"  # The wrapper's commit, which was at first `added`.
    assert len(service.get(f"/series/{service.items('/series?kernel=other')[0]['id']}")["points"]) == 1

    put_wrapper(repo, "Mended.")
    team.push()
    again = service.post("/projects/demo/backfill", commits=4)
    assert (len(again["items"]), "these devices have judged it" in again["left_out"][-1]["reason"]) == (2, True)
    service.settle()
    assert costs(service) == [100, 110, None, 90, 90, 90]
    assert team.alerts() == []


def test_a_submission_says_that_it_replayed(team, repo):
    put_wrapper(repo)
    team.run("submit", "--worktree", "--base", "v1")
    team.service.settle()
    assert team.latest()["counts"] == {"faster": 4, "added": 4}

    team.push()
    report = team.service.judge("v2", base="v1")
    assert report["counts"] == {"slower": 4}
    number, note = report["id"], f"{report['base'][:10]} has no suite, so today"
    assert note in report["notes"][0]
    assert note in team.run("submissions", "show", number).stdout
    assert note in team.run("submissions", "show", number, "--markdown", "-").stdout
    assert note in team.browser.get(f"/submissions/{number}").text


def test_an_untrusted_wrapper_is_shown_to_the_admin_and_never_used_for_main(team, repo):
    repo.git("switch", "--quiet", "--detach")
    put_wrapper(repo, "From a stranger.")
    sha = repo.commit()
    repo.git("switch", "--quiet", "main")
    team.open_pull(sha)
    report = team.latest()
    assert report["awaits_approval"]
    assert "From a stranger." in team.browser.get(f"/submissions/{report['id']}/changes/head").text
    assert team.service.admin.post("/submissions", json={"ref": "v4", "base": "v4"}).status_code == 422

"""From a branch to a verdict and an alert, on the real database, server, agent, compiler and browser."""

import json

import pytest

from benchmarks.rig.listener import inbox
from benchmarks.rig.repository import Repo
from benchmarks.rig.running import eventually, montfleet, up

CASE = {"fields": ["bn254-fr"], "ops": ["mul"], "workloads": ["chain"]}


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("project"))
    for kernel in "subject", "bystander":
        repo.put_fixture(kernel, "sound")
    repo.commit("Sound kernels")
    for branch, fixture in ("slow", "slower-by-5-percent"), ("wrong", "top-limb-compare"):
        repo.git("switch", "--quiet", "--create", branch, "main")
        repo.put_fixture("subject", fixture)
        repo.commit(f"<b>{fixture}</b>")
    repo.git("switch", "--quiet", "main")
    return repo


@pytest.fixture(scope="module")
def server(repo, device, tmp_path_factory):
    names = "host", "chromium", "qemu-aarch64"
    for name in names:
        device(name)
    with up(tmp_path_factory.mktemp("up") / "data", *(f"--device={name}" for name in names), cwd=repo.path) as server:
        assert server.wait_for(1)["state"] == "done"
        yield server


def rows_of(report):
    return {(row["device"], row["kernel"]): row for row in report["results"]}


def test_main_is_ranked_wherever_a_time_means_something(server):
    rankings = server.get("/rankings")["items"]
    assert {ranking["device"] for ranking in rankings} == {"host", "chromium"}
    assert all(len(ranking["results"]) == 2 for ranking in rankings)
    assert "subject" in montfleet("rankings", "--device", "host").stdout


def test_a_slower_branch_is_slower_and_the_rest_is_identical(server):
    rows = rows_of(server.judge("slow", **CASE))
    assert rows["host", "subject"]["verdict"] == "slower"
    assert rows["chromium", "subject"]["ns_per_op"] > 0
    emulated = rows["qemu-aarch64", "subject"]
    assert (emulated["verdict"], emulated["ns_per_op"]) == ("weakened", None)
    assert emulated["reason"] == "it is no longer proved: it keeps data between calls"
    assert {row["verdict"] for (_, kernel), row in rows.items() if kernel == "bystander"} == {"identical"}
    assert server.get("/alerts")["items"] == []


def test_a_wrong_branch_is_wrong_everywhere_with_a_counterexample_and_no_time(server, tmp_path):
    ran = montfleet("submit", "wrong", "--wait", "--json", "--kernel", "subject", "--markdown", tmp_path / "summary.md")
    report = json.loads(ran.stdout)
    assert ran.returncode == 1
    assert len(rows_of(report)) == 3
    for row in report["results"]:
        assert (row["verdict"], row["ns_per_op"], row["change"]) == ("wrong", None, None)
        assert row["counterexample"]["expected"] != row["counterexample"]["returned"]
    assert "| **wrong** | subject |" in (tmp_path / "summary.md").read_text()


def test_merging_the_slower_branch_raises_one_alert_and_one_message(server, repo):
    with inbox() as (url, messages):
        assert montfleet("destinations", "add", url).returncode == 0
        repo.git("merge", "--no-ff", "--no-edit", "slow")
        for _ in range(2):
            server.judge("main", devices=["host"], **CASE)
        eventually(lambda: messages)

    [alert] = json.loads(montfleet("alerts", "--json").stdout)["items"]
    assert (alert["commit"], alert["state"]) == (repo.git("rev-parse", "main"), "open")
    assert len(messages) == 1
    assert montfleet(*alert["reproduce"].split()[1:], cwd=repo.path).returncode == 1


def test_an_unknown_ref_is_an_error_that_names_it(server):
    ran = montfleet("submit", "no-such-branch", "--wait")
    assert ran.returncode == 2
    assert "unknown ref 'no-such-branch'" in ran.stderr

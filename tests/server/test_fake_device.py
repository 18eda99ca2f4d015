"""The fake device does to the real engine what it claims to, or other tests would pass for the wrong reason."""

import math
import re

import pytest

from tests.support.fake_device import put_kernel


@pytest.fixture
def agent(service):
    return service.agents[0]


@pytest.fixture
def branch(repo):
    repo.git("switch", "--quiet", "--create", "change")

    def commit(*kernel, **behaviour):
        put_kernel(repo, *kernel, **behaviour)
        return repo.commit()

    return commit


def rows(report, kernel="k"):
    return [row for row in report["results"] if row["kernel"] == kernel]


def verdicts(report, kernel="k"):
    return {row["verdict"] for row in rows(report, kernel)}


def builds(agent, service, sha):
    service.post("/submissions", ref=sha)
    found = agent.findings(job := agent.claim()).evidence
    agent.release(job)
    return {each.case.kernel: each.head.build for each in found if each.head}


def test_machine_code_depends_on_what_real_code_would(service, agent, branch):
    branch("remarked", comment="A remark")
    branch("wider", "input_bound = 2")
    branch("labelled", 'reduction = "branch-free"')
    branch("edited", edit=1)
    branch("narrow", limb_bits=32)
    found = builds(agent, service, sha := branch("lazy", 'reduction = "lazy"'))
    assert {name for name, build in found.items() if build == found["k"]} == {"k", "remarked", "wider", "labelled"}

    agent.upgrade(compiler="2")
    assert builds(agent, service, sha)["k"] != found["k"]


def test_a_kernel_can_be_wrong_on_one_field(service, branch):
    report = service.judge(branch(fields=["bn254-fr", "secp256k1-fp"], wrong_on="secp256k1-fp"))
    assert {(row["field"], row["verdict"]) for row in rows(report)} == {("bn254-fr", "same"), ("secp256k1-fp", "wrong")}


def test_a_kernel_can_crash(service, branch):
    assert {row["reason"] for row in rows(service.judge(branch(status="crashes")))} == {"crashes: segmentation fault"}


@pytest.mark.parametrize(
    ("when", "place"), [(False, None), (True, "mont_mul .* chain"), ({"sqr", "batch"}, "mont_sqr .* timed batch")]
)
def test_a_flaky_kernel_is_wrong_only_while_it_is_timed(service, agent, branch, when, place):
    agent.device.flaky_fails = when
    worst = rows(service.judge(branch(flaky=True)))[0]
    assert worst["verdict"] == ("wrong" if when else "same")
    assert not when or re.search(place, worst["reason"])


@pytest.mark.parametrize(("when", "verdict"), [("pair", "added"), ("ranking", "wrong")])
def test_a_ranking_is_told_from_a_pair(service, agent, branch, when, verdict):
    agent.device.flaky_fails = {when}
    assert verdicts(service.judge(branch("new", flaky=True)), "new") == {verdict}


@pytest.mark.parametrize("width", [0.01, 0.1])
def test_noise_sets_the_width_of_an_interval(service, agent, branch, width):
    agent.device.noise = width
    for row in rows(service.judge(branch(edit=1))):
        assert row["verdict"] == "inconclusive"
        assert (row["change_low"], row["change"], row["change_high"]) == pytest.approx((-width, 0, width), abs=1e-6)


def test_an_unplugged_device_gives_its_job_back_half_done(service, agent, branch):
    branch(cost=105)
    number = service.post("/submissions", ref=branch("other", cost=210))["id"]
    agent.work(unplug_after=1)
    agent.device.plans_left = math.inf
    assert len(agent.work().answered) == 4
    assert service.get(f"/submissions/{number}")["counts"] == {"slower": 8}


def test_a_wiped_cache_makes_the_gate_run_again(service, branch):
    emulator = service.add_agent("qemu", kind="emulator", target="aarch64", features=["neon"]).device
    sha = branch(edit=1)

    def plans_run():
        emulator.plans_left = 100
        assert verdicts(service.judge(sha, devices=["qemu"])) == {"checked"}
        return 100 - emulator.plans_left

    assert [plans_run() > 0 for _ in range(2)] == [True, False]
    emulator.wipe_cache()
    assert plans_run() > 0

import pytest

from tests.support.fake_device import put_kernel


def verdicts(report):
    return {row["kernel"]: row["verdict"] for row in report["results"]}


def branch(repo, name="change", **behaviour):
    repo.git("switch", "--quiet", "--create", name, "main")
    put_kernel(repo, **behaviour)
    sha = repo.commit()
    repo.git("switch", "--quiet", "main")
    return sha


def test_a_branch_is_judged_against_its_merge_base(service, repo):
    fork_point = repo.git("rev-parse", "main")
    head = branch(repo, cost=105)
    put_kernel(repo, "other", cost=150)
    repo.commit()

    report = service.judge("change")

    assert (report["state"], report["head"], report["base"]) == ("done", head, fork_point)
    assert verdicts(report) == {"k": "slower", "other": "identical"}
    assert report["results"][0]["change"] == pytest.approx(0.05)
    assert report["counts"] == {"slower": 4, "identical": 4}


def test_a_branch_never_enters_the_history(service, repo):
    branch(repo, cost=105)
    service.judge("change")
    assert service.items("/alerts") == []
    assert [point["verdict"] for point in service.get("/series/1")["points"]] == ["added"]


def test_a_force_push_changes_nothing_that_was_submitted(service, repo):
    branch(repo, cost=105)
    number = service.post("/submissions", ref="change")["id"]
    repo.git("branch", "--force", "change", "main")
    service.settle()
    assert verdicts(service.get(f"/submissions/{number}"))["k"] == "slower"


def test_a_wrong_kernel_has_no_time(service, repo):
    branch(repo, status="wrong")
    worst = service.judge("change")["results"][0]
    assert (worst["verdict"], worst["ns_per_op"], worst["change"]) == ("wrong", None, None)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"ref": "nowhere"}, "unknown ref 'nowhere'"),
        ({"ref": "--upload-pack=x"}, "unknown ref"),
        ({"ref": "main", "base": "nowhere"}, "unknown ref 'nowhere'"),
        ({"ref": "main", "kernels": ["othr"]}, "did you mean 'other'"),
        ({"ref": "main", "fields": ["bn254"]}, "unknown field"),
        ({"ref": "main", "devices": ["phone"]}, "unknown device 'phone'"),
        ({"ref": "main", "repo": "file:///elsewhere"}, "same host"),
        ({"ref": "main", "repo": "http://["}, "not an address"),
        ({"ref": "main", "kernel": ["k"]}, "kernel: unknown key"),
        ({}, "ref: this key is required"),
        ({"ref": "a\0b"}, "ref:"),
    ],
)
def test_a_bad_request_names_its_cause(service, body, cause):
    response = service.admin.post("/submissions", json=body)
    assert response.status_code == 422
    assert cause in response.json()["detail"]


def test_a_bad_manifest_is_named_with_its_key(service, repo):
    branch(repo, manifest="sqare = true")
    detail = service.admin.post("/submissions", json={"ref": "change"}).json()["detail"]
    assert "kernels/k/kernel.toml" in detail
    assert "sqare" in detail


def test_a_suite_with_no_kernels_is_refused(service, repo):
    repo.git("switch", "--quiet", "--create", "empty")
    repo.git("rm", "--quiet", "-r", "kernels")
    repo.commit()
    assert "no kernels" in service.admin.post("/submissions", json={"ref": "empty"}).json()["detail"]


def test_filters_ignore_letter_case(service, repo):
    branch(repo, cost=105)
    report = service.judge("change", kernels=["K"], fields=["BN254-FR"], devices=["PI/Host"], ops=["MUL"])
    assert report["counts"] == {"slower": 2}


def test_a_run_that_judges_nothing_fails(service):
    [agent] = service.agents
    number = service.post("/submissions", ref="main", base="main")["id"]
    agent.release(agent.claim())
    report = service.get(f"/submissions/{number}")
    assert report["state"] == "failed"
    assert "nothing was judged" in report["error"]


def test_a_commit_on_no_branch_waits_for_approval_and_a_sandbox(service, repo):
    unsandboxed = service.add_agent("mac", sandboxed=False)
    service.settle()
    repo.git("update-ref", "refs/pull/7/head", branch(repo, cost=105))
    repo.git("branch", "--delete", "--force", "change")

    report = service.judge("pull/7/head")
    assert (report["state"], report["awaits_approval"], report["results"]) == ("queued", True, [])

    unsandboxed.served.clear()
    service.post(f"/submissions/{report['id']}/approve")
    service.settle()
    assert {row["device"] for row in service.get(f"/submissions/{report['id']}")["results"]} == {"pi/host"}
    assert unsandboxed.served == []


def test_a_detached_commit_is_fetched_by_its_hash_and_is_not_trusted(service, repo):
    repo.git("switch", "--quiet", "--detach")
    put_kernel(repo, cost=90)
    lost = repo.commit()
    repo.git("switch", "--quiet", "--detach", "main")
    put_kernel(repo, cost=105)
    head = repo.commit()

    for ref, cause in (lost[:10], "give its full hash"), ("1" * 40, "did not hand it out"):
        assert cause in service.admin.post("/submissions", json={"ref": ref}).json()["detail"]
    receipt = service.post("/submissions", ref=head[:10], base=lost.upper())
    untrusted = service.get(f"/submissions/{receipt['id']}")["untrusted"]
    assert (receipt["awaits_approval"], [each["sha"] for each in untrusted]) == (True, [head, lost])


def test_an_untrusted_base_needs_approval_too(service, repo):
    repo.git("update-ref", "refs/pull/7/head", branch(repo, cost=105))
    repo.git("branch", "--delete", "--force", "change")
    assert service.judge("main", base="pull/7/head")["awaits_approval"]


def test_cancelling_stops_the_agent_and_retrying_goes_on(service, repo):
    [agent] = service.agents
    branch(repo, cost=105)
    number = service.post("/submissions", ref="change")["id"]
    assignment = agent.claim()

    assert service.post(f"/submissions/{number}/cancel")["state"] == "cancelled"
    with agent.refused(409):
        agent.report(assignment)

    service.post(f"/submissions/{number}/retry")
    with agent.refused(409):
        agent.report(assignment)
    service.settle()
    assert service.get(f"/submissions/{number}")["counts"] == {"slower": 4, "identical": 4}


def test_listings_are_paged(service):
    for _ in range(2):
        service.post("/submissions", ref="main")
    first = service.get("/submissions?limit=2")
    second = service.get(f"/submissions?limit=2&before={first['next']}")
    assert [item["id"] for item in first["items"] + second["items"]] == [3, 2, 1]
    assert second["next"] is None

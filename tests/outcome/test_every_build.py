"""Every build that a commit offers is checked on every device, whether or not it is timed or touched."""

from tests.support.fake_device import put_kernel


def faults(report):
    return {(row["device"], row["variant"], row["field"]) for row in report["results"] if row["verdict"] == "wrong"}


def test_a_first_commit_is_gated_on_fields_that_are_not_timed(unstarted_team, repo):
    team = unstarted_team
    put_kernel(repo, fields=None, wrong_on="secp256k1-fp")
    agent = team.service.add_agent("pi")
    report = team.push()

    assert team.outcome(report) == "failed"
    assert faults(report) == {("pi/host", "default", "secp256k1-fp")}
    assert report["counts"]["checked"] == 5
    assert team.alerts("kind", "severity", "state") == [("wrong", "critical", "open")]
    assert team.service.sql("select status, count(*) from dash.checks group by 1 order by 1") == [
        ("ok", 8),
        ("wrong", 1),
    ]
    assert len(agent.served) == 1


def test_the_first_ranking_does_not_wait_for_builds_that_are_only_checked(unstarted_team, repo):
    put_kernel(repo, fields=None)
    repo.commit()
    agent = unstarted_team.service.add_agent("pi")
    unstarted_team.service.do_tasks()
    first = next(agent.steps(agent.claim()))
    assert first.rankings
    assert unstarted_team.service.sql("select count(*) from dash.checks") == [(0,)]
    assert {each.case.field for each in first.evidence} == {"bn254-fr"}


def test_a_new_device_gates_what_no_commit_has_touched(team, repo):
    """The second reduction is never timed, and only the phone can build the kernel."""
    manifest = 'targets = ["aarch64"]\nreduction = ["branch-free", "branching"]'
    put_kernel(repo, "arm", manifest, fields=None, wrong_on="secp256k1-fp")
    team.push()
    assert team.outcome(team.push()) == "passed"

    team.service.add_agent("phone", target="aarch64")
    team.service.settle()

    assert team.outcome(report := team.latest()) == "failed"
    assert faults(report) == {("phone/host", variant, "secp256k1-fp") for variant in ("default", "branching")}
    assert team.alerts("kind", "blame", "since") == [("wrong", "range", None)]


def test_a_wrong_build_that_is_not_timed_fails_each_commit_until_it_is_mended(team, repo):
    put_kernel(repo, fields=None, wrong_on="secp256k1-fp")
    culprit = team.push()["head"]
    assert team.outcome(team.push()) == "failed"
    assert team.alerts("commit", "state") == [(culprit, "open")]

    put_kernel(repo, fields=None)
    assert team.outcome(team.push()) == "passed"
    assert team.alerts("state") == [("fixed",)]


def test_a_device_that_joins_later_does_not_turn_a_failed_commit_green(team, repo):
    put_kernel(repo, "x86", 'targets = ["x86_64"]', status="wrong")
    report = team.push()
    team.service.add_agent("phone", target="aarch64")
    team.service.settle()
    assert team.latest()["outcome"] == "passed"
    assert team.outcome(report) == "failed"

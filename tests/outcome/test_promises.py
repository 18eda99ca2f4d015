"""A kernel that promises less is weakened, whichever device judges it and however fast it is."""

import pytest

from tests.support.fake_device import put_kernel

STRONG = {
    "reduction": '["branch-free", "lazy"]',
    "input_bound": '"2"',
    "square": "true",
    "targets": '["x86_64", "aarch64", "wasm32"]',
}
FIELDS = ["bn254-fr", "bn254-fq"]


def put(repo, fields=FIELDS, cost=100, **changes):
    manifest = "".join(f"{key} = {value}\n" for key, value in (STRONG | changes).items())
    put_kernel(repo, manifest=manifest, fields=fields, cost=cost)


@pytest.fixture
def strong(team, repo):
    put(repo)
    assert team.outcome(team.push()) == "passed"


@pytest.mark.usefixtures("strong")
@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"reduction": '["branching", "lazy"]', "cost": 80}, "it is now branching, not branch-free"),
        ({"input_bound": '"1"'}, "it now takes operands below 1p, not 2p"),
        ({"overlap": '"z == x"'}, "it no longer allows z == y or x == y"),
        ({"form": '"plain"'}, "its form is now plain, not montgomery"),
        ({"targets": '["x86_64", "wasm32"]'}, "it no longer serves aarch64"),
        ({"targets": '["aarch64", "wasm32"]'}, "it no longer serves x86_64"),
        ({"fields": FIELDS[:1]}, "it no longer serves this field: its manifest does not list this field"),
    ],
    ids=["branching", "input bound", "overlap", "form", "another target", "this target", "field"],
)
def test_a_branch_that_promises_less_fails(team, repo, change, reason):
    put(repo, **change)
    report = team.propose()
    assert team.outcome(report) == "failed"
    assert {row["reason"] for row in report["results"] if row["verdict"] == "weakened"} == {reason}
    assert report["results"][0]["verdict"] == "weakened"


@pytest.mark.usefixtures("strong")
def test_a_branch_that_promises_more_passes(team, repo):
    put(repo, input_bound='"3"', fields=[*FIELDS, "p256-fp"])
    assert team.outcome(team.propose()) == "passed"


@pytest.mark.usefixtures("strong")
def test_weakening_on_main_hides_no_later_regression(team, repo):
    put(repo, cost=80, reduction='["branching", "lazy"]')
    assert team.outcome(team.push()) == "failed"
    for step in 1, 2:
        put(repo, cost=80 * 1.003**step, reduction='["branching", "lazy"]')
        team.push()
    assert team.alerts("kind", "blame") == [("slower", "creep")]

"""A further operation passes through the engine, the server and the pages, none of which knows it by name."""

from tests.support.fake_device import put_kernel


def test_it_is_added_ranked_compared_and_missed(team, repo):
    def verdicts(report):
        return {row["verdict"] for row in report["results"] if row["op"] == "fp2_mul"}

    put_kernel(repo, manifest="fp2_mul = true")
    added = team.push()
    assert (team.outcome(added), verdicts(added)) == ("passed", {"added"})
    ranked = [row for each in team.service.items("/rankings") for row in each["results"] if row["op"] == "fp2_mul"]
    assert {row["kernel"] for row in ranked} == {"k"}
    assert "/kernels/k" in team.browser.get("/rankings", params={"task": "fp2_mul batch"}).text

    put_kernel(repo, manifest="fp2_mul = true", cost=110)
    assert verdicts(team.propose()) == {"slower"}

    put_kernel(repo)
    assert {row["reason"] for row in team.propose()["results"] if row["kernel"] == "k"} == {
        "it no longer offers fp2_mul"
    }

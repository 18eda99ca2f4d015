"""Replays an example's releases, none of which has a suite, into a server's history."""

from pathlib import Path

from benchmarks.rig.repository import Repo
from benchmarks.rig.running import up
from examples.example import Example


def has_history(example: Example, repo: Repo, data: Path) -> bool:
    """Whether each release gets a time."""
    repo.git("switch", "--quiet", "main")
    releases = len(example.releases)
    with up(data, f"--repo={repo.path}", "--device=host") as server:
        server.judge("main")
        [project] = server.items("/projects")
        for submission in server.post(f"/projects/{project['name']}/backfill", commits=releases + 1)["items"]:
            server.wait_for(submission["id"])
        series = next(each for each in server.items("/series") if (each["op"], each["workload"]) == ("mul", "chain"))
        points = server.get(f"/series/{series['id']}")["points"]
    for point in points:
        time = f"{point['ns_per_op']:.1f} ns" if point["ns_per_op"] else "no time"
        print(f"  history, {point['subject']}: {point['verdict']}, {time}", flush=True)
    return len(points) > releases and all(point["ns_per_op"] for point in points)

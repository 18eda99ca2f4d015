"""Runs many jobs while agents, server replicas and PostgreSQL are killed at random, and links are cut.

Real agents reach the replicas through a relay, which notes every result that a server acknowledged.
"""

import argparse
import random
import re
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import httpx

from benchmarks.rig.cluster import Cluster, Daemon, Database, cluster
from benchmarks.rig.listener import Call, Reply, listening
from benchmarks.rig.repository import Repo
from benchmarks.rig.running import eventually
from montfleet_agent.service.state import StateFolder

AGENTS = 4
CASES_PER_JOB = 8
CUT_SHARE = 0.02  # Of requests, and as many of answers.
LONGEST_RUN_SECONDS = 3600


class Relay:
    """A load balancer on a bad link."""

    def __init__(self, urls: list[str], chance: random.Random) -> None:
        self._urls, self._chance, self._http = urls, chance, httpx.Client(timeout=70)
        self.acknowledged: set[tuple[int, str, str, str]] = set()
        self.cuts, self.is_flaky = 0, False

    def __call__(self, call: Call) -> Reply | None:
        if self._cuts():
            return None
        headers = {name: call.headers[name] for name in ("authorization", "content-type")}
        try:
            answer = self._http.request(
                call.method, self._chance.choice(self._urls) + call.path, headers=headers, content=call.content
            )
        except httpx.TransportError:
            return Reply(502)
        if answer.is_success and (job := re.search(r"/jobs/(\d+)/updates", call.path)):
            for case in (each["case"] for each in call.body["findings"]["evidence"]):
                self.acknowledged.add((int(job[1]), case["kernel"], case["op"], case["workload"]))
        kind = {"content-type": answer.headers.get("content-type", "")}
        return None if self._cuts() else Reply(answer.status_code, answer.content, kind)

    def _cuts(self) -> bool:
        is_cut = self.is_flaky and self._chance.random() < CUT_SHARE
        self.cuts += is_cut
        return is_cut


def start_agents(stack: ExitStack, service: Cluster, folder: Path, url: str) -> list[Daemon]:
    agents = []
    for number in range(AGENTS):
        state = StateFolder(folder / f"agent{number}")
        state.join(url, service.api.post("/invitations", name=f"agent{number}")["invitation"])
        agents.append(Daemon(["agent", "--device=host", f"--state={state.folder}"], folder / "agents.log", {}))
        stack.callback(agents[-1].kill)
    eventually(lambda: len(service.api.items("/devices")) == AGENTS)
    return agents


def queue_jobs(service: Cluster, folder: Path, count: int) -> None:
    repo = Repo(folder / "project")
    for kernel in "first", "second":
        repo.put_fixture(kernel, "sound")
    repo.commit()
    devices = [f"/devices/{device['id']}" for device in service.api.items("/devices")]
    for device in devices:
        service.api.patch(device, duty="draining")
    service.api.post("/projects", name="project", repository=str(repo.path))
    for _ in range(-(-count // AGENTS)):
        repo.commit()
        service.api.post("/submissions", ref="main")
    for device in devices:
        service.api.patch(device, duty="active")


def make_trouble(service: Cluster, agents: list[Daemon], chance: random.Random) -> Counter[str]:
    victims: dict[str, list[Daemon] | list[Database]] = {
        "agents": agents,
        "replicas": service.replicas,
        "PostgreSQL": [service.database],
    }
    kills, deadline = Counter[str](), time.monotonic() + LONGEST_RUN_SECONDS
    while time.monotonic() < deadline and service.database.query("select 1 from jobs where finished_at is null"):
        time.sleep(chance.uniform(2, 8))
        [kind] = chance.choices(list(victims), weights=(4, 2, 1))
        victim = victims[kind][chance.randrange(len(victims[kind]))]
        victim.kill()
        time.sleep(chance.uniform(0, 1))
        victim.start()
        kills[kind] += 1
    return kills


def audit(database: Database, relay: Relay) -> dict[str, int]:
    stored = Counter(database.query("select job_id, kernel, op, workload from results where verdict != 'unanswered'"))
    per_job = Counter(job for job, *_ in stored.elements())
    judged = [job for (job,) in database.query("select id from jobs where state = 'done' and purpose = 'judge'")]
    return {
        "jobs that never ended": len(database.query("select 1 from jobs where finished_at is null")),
        "submissions that never ended": len(database.query("select 1 from submissions where finished_at is null")),
        "acknowledged results that were lost": len(relay.acknowledged - stored.keys()),
        "results counted twice": sum(count > 1 for count in stored.values()),
        "finished jobs that lack a result": sum(per_job[job] != CASES_PER_JOB for job in judged),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1040)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    chance = random.Random(arguments.seed)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        service = stack.enter_context(cluster(folder))
        relay = Relay(service.urls, chance)
        agents = start_agents(stack, service, folder, f"http://{stack.enter_context(listening(relay))}")
        queue_jobs(service, folder, arguments.jobs)
        relay.is_flaky, started = True, time.monotonic()
        kills = make_trouble(service, agents, chance)

        states = service.database.query("select state, count(*), sum(attempt) from jobs group by state")
        print(f"{time.monotonic() - started:.0f} s; killed: {dict(kills)}; links cut: {relay.cuts}")
        print(*(f"{count} jobs {state}, in {attempts} attempts" for state, count, attempts in states), sep="\n")
        print(f"results acknowledged: {len(relay.acknowledged)}")
        faults = audit(service.database, relay)
    print(*(f"{name}: {count}" for name, count in faults.items()), sep="\n")
    sys.exit(any(faults.values()))


if __name__ == "__main__":
    main()

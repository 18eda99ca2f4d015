"""Runs many jobs while processes are killed at random, links are cut, disks fill and caches are damaged.

Real agents reach the replicas through a relay, which notes every result that a server acknowledged. Every kernel is
sound. The whole run is in bubblewrap, which gives each agent small disks of its own.
"""

import argparse
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx

from benchmarks.rig import disks
from benchmarks.rig.cluster import Cluster, Daemon, Database, cluster
from benchmarks.rig.listener import Call, Reply, listening
from benchmarks.rig.repository import Repo
from benchmarks.rig.running import descendants, eventually
from montfleet_agent.service.state import StateFolder

AGENTS = 4
CASES_PER_JOB = 8
CUT_SHARE = 0.02  # Of requests, and as many of answers.
LONGEST_RUN_SECONDS = 3600
DISKS = ("state", "cache", "tmp")
DISK_BYTES = 32 * 2**20
FULL_SECONDS = (5, 20)
HUNT_SECONDS = 5  # For a compiler or executor to kill.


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


def home_of(folder: Path, agent: int) -> Path:
    return folder / f"agent{agent}"


def start_agents(stack: ExitStack, service: Cluster, folder: Path, url: str) -> list[Daemon]:
    agents = []
    for number in range(AGENTS):
        home = home_of(folder, number)
        state = StateFolder(home / "state")
        state.join(url, service.api.post("/invitations", name=f"agent{number}")["invitation"])
        variables = {"XDG_CACHE_HOME": str(home / "cache"), "TMPDIR": str(home / "tmp")}
        agents.append(Daemon(["agent", "--device=host", f"--state={state.folder}"], folder / "agents.log", variables))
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


class Troublemaker:
    def __init__(self, service: Cluster, agents: list[Daemon], folder: Path, chance: random.Random) -> None:
        self._service, self._agents, self._folder, self._chance = service, agents, folder, chance
        self._full_until: dict[Path, float] = {}
        self.counts = Counter[str]()

    def run(self) -> None:
        """Until every job has ended."""
        weights: dict[Callable[[], None], int] = {
            lambda: self._kill("agents killed", self._chance.choice(self._agents)): 4,
            lambda: self._kill("replicas killed", self._chance.choice(self._service.replicas)): 2,
            lambda: self._kill("PostgreSQL killed", self._service.database): 1,
            self._fill_a_disk: 3,
            lambda: self._damage_cache(self._chance.randrange(AGENTS)): 2,
            self._kill_a_compiler_or_executor: 1,
        }
        deadline, open_jobs = time.monotonic() + LONGEST_RUN_SECONDS, "select 1 from jobs where finished_at is null"
        while time.monotonic() < deadline and self._service.database.query(open_jobs):
            time.sleep(self._chance.uniform(1, 5))
            self._make_room()
            [trouble] = self._chance.choices(list(weights), list(weights.values()))
            trouble()

    def _kill(self, what: str, victim: Daemon | Database) -> None:
        victim.kill()
        time.sleep(self._chance.uniform(0, 1))
        victim.start()
        self.counts[what] += 1

    def _fill_a_disk(self) -> None:
        agent, name = self._chance.randrange(AGENTS), self._chance.choice(DISKS)
        disk = home_of(self._folder, agent) / name
        disks.fill(disk, leaving=self._chance.choice([0, self._chance.randrange(2**16)]))
        self._full_until[disk] = time.monotonic() + self._chance.uniform(*FULL_SECONDS)
        self.counts[f"{name} disks filled"] += 1
        if name != "state":
            self._damage_cache(agent)  # Or the agent would have nothing to write there.

    def _make_room(self) -> None:
        for disk in [disk for disk, until in self._full_until.items() if until < time.monotonic()]:
            disks.empty(disk)
            del self._full_until[disk]

    def _damage_cache(self, agent: int) -> None:
        for path in (home_of(self._folder, agent) / "cache/montfleet").rglob("*"):
            with suppress(OSError):  # It is a folder, or has gone, or the disk is full.
                disks.damage(path, self._chance.choice(disks.DAMAGES), self._chance)
        self.counts["caches damaged"] += 1

    def _kill_a_compiler_or_executor(self) -> None:
        agent, program = self._chance.randrange(AGENTS), self._chance.choice(["zig", "executor"])
        self._damage_cache(agent)  # So that it builds and checks again.
        deadline = time.monotonic() + HUNT_SECONDS
        while time.monotonic() < deadline:
            for pid in descendants(self._agents[agent].process.pid):
                with suppress(OSError):
                    if Path(f"/proc/{pid}/comm").read_text().strip() == program:
                        os.kill(pid, signal.SIGKILL)
                        self.counts["compilers and executors killed"] += 1
                        return
            time.sleep(0.005)


def audit(database: Database, relay: Relay, folder: Path) -> dict[str, int]:
    stored = Counter(database.query("select job_id, kernel, op, workload from results where verdict != 'unanswered'"))
    per_job = Counter(job for job, *_ in stored.elements())
    judged = [job for (job,) in database.query("select id from jobs where state = 'done' and purpose = 'judge'")]
    return {
        "jobs that never ended": len(database.query("select 1 from jobs where finished_at is null")),
        "submissions that never ended": len(database.query("select 1 from submissions where finished_at is null")),
        "acknowledged results that were lost": len(relay.acknowledged - stored.keys()),
        "results counted twice": sum(count > 1 for count in stored.values()),
        "finished jobs that lack a result": sum(per_job[job] != CASES_PER_JOB for job in judged),
        "jobs that gave up": len(database.query("select 1 from jobs where state = 'failed'")),
        "results that blame a kernel": len(
            database.query("select 1 from results where verdict in ('wrong', 'failed')")
        ),
        "checks that blame a kernel": len(database.query("select 1 from checks where status != 'ok'")),
        "faults that an agent remembers": len(list(folder.glob("agent*/cache/montfleet/kept/*"))),
        "tracebacks of agents": (folder / "agents.log").read_text().count("Traceback"),
    }


def run(folder: Path, jobs: int, seed: int) -> bool:
    """Whether all was well."""
    chance = random.Random(seed)
    with ExitStack() as stack:
        service = stack.enter_context(cluster(folder))
        relay = Relay(service.urls, chance)
        agents = start_agents(stack, service, folder, f"http://{stack.enter_context(listening(relay))}")
        queue_jobs(service, folder, jobs)
        relay.is_flaky, started = True, time.monotonic()
        troublemaker = Troublemaker(service, agents, folder, chance)
        troublemaker.run()

        states = service.database.query("select state, count(*), sum(attempt) from jobs group by state")
        print(f"{time.monotonic() - started:.0f} s; {dict(troublemaker.counts)}; links cut: {relay.cuts}")
        print(*(f"{count} jobs {state}, in {attempts} attempts" for state, count, attempts in states), sep="\n")
        print(f"results acknowledged: {len(relay.acknowledged)}")
        faults = audit(service.database, relay, folder)
    print(*(f"{name}: {count}" for name, count in faults.items()), sep="\n")
    return not any(faults.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1040)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--within", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.within:
        sys.exit(not run(arguments.within, arguments.jobs, arguments.seed))
    with tempfile.TemporaryDirectory() as name:
        folders = [home_of(Path(name), agent) / disk for agent in range(AGENTS) for disk in DISKS]
        command = [sys.executable, "-m", "benchmarks.faults", *sys.argv[1:], f"--within={name}"]
        if status := subprocess.call(disks.with_small_disks(folders, DISK_BYTES, command)):
            print(*Path(name, "agents.log").read_text().splitlines()[-200:], sep="\n", file=sys.stderr)
    sys.exit(status)


if __name__ == "__main__":
    main()

"""Parks simulated devices on two server replicas. Measures what they cost idle, and how soon one gets a job."""

import argparse
import asyncio
import json
import random
import resource
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles
from urllib.parse import urlsplit

import httpx

from benchmarks.rig.cluster import Cluster, cluster
from benchmarks.rig.cpu_time import cpu_seconds_of
from benchmarks.rig.repository import Repo
from benchmarks.rig.running import eventually
from montfleet_core.protocol.jobs import MAX_WAIT_SECONDS, PROTOCOL_VERSION

DEVICE = {"name": "host", "kind": "host", "target": "aarch64", "features": [], "toolchain": "zig", "sandboxed": True}


def enrol(service: Cluster, http: httpx.Client, name: str) -> str:
    invitation = service.api.post("/invitations", name=name)["invitation"]
    token: str = http.post("/enrolment", headers={"Authorization": f"Bearer {invitation}"}).json()["token"]
    inventory = {"protocol": PROTOCOL_VERSION, "devices": [DEVICE | {"environment": {}}]}
    http.put("/inventory", json=inventory, headers={"Authorization": f"Bearer {token}"}).raise_for_status()
    return token


async def wait_for_job(url: str, token: str, first_wait: float) -> float:
    """Polls as an agent does, and returns when it got its job. A bare socket, so that a thousand cost little."""
    address, wait = urlsplit(url), first_wait
    reader, writer = await asyncio.open_connection(address.hostname, address.port)
    try:
        while True:
            request = (
                f"POST /api/v1/agent/claim?wait={wait} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\n\r\n"
            )
            writer.write(request.encode())
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            body = json.loads(await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0])))
            if not head.startswith(b"http/1.1 200"):
                raise ConnectionError(body)
            if body:
                return time.monotonic()
            wait = MAX_WAIT_SECONDS
    finally:
        writer.close()


async def measure(service: Cluster, tokens: dict[str, str], samples: int, idle_seconds: float) -> None:
    chance, waiting = random.Random(1), {}
    for number, (name, token) in enumerate(tokens.items()):
        # First waits differ, since a real fleet does not start all at once.
        waiting[name] = asyncio.create_task(wait_for_job(service.urls[number % 2], token, chance.uniform(15, 50)))
        await asyncio.sleep(0.01)
    await asyncio.sleep(5)

    def used() -> float:
        return cpu_seconds_of([*(replica.process.pid for replica in service.replicas), *service.database.pids])

    before = used()
    await asyncio.sleep(idle_seconds)
    print(f"{len(tokens)} idle devices cost {(used() - before) / idle_seconds:.1%} of a core, PostgreSQL included")

    delays = []
    for name in chance.sample(list(tokens), samples):
        asked = time.monotonic()
        await asyncio.to_thread(service.api.post, "/submissions", ref="main", devices=[name])
        delays.append(await waiting[name] - asked)
    p99 = quantiles(delays, n=100, method="inclusive")[-1]
    print(f"from the start of a submission to the job, over {samples}: median {median(delays):.3f} s, p99 {p99:.3f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", type=int, default=1000)
    parser.add_argument("--samples", type=int, default=200)
    parser.add_argument("--idle-seconds", type=float, default=2 * MAX_WAIT_SECONDS)
    arguments = parser.parse_args()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with tempfile.TemporaryDirectory() as name, cluster(Path(name)) as service:
        with httpx.Client(base_url=f"{service.urls[1]}/api/v1/agent") as http:
            tokens = {f"pi{number}": enrol(service, http, f"pi{number}") for number in range(arguments.devices)}
        repo = Repo(Path(name, "project"))
        repo.put_fixture("only", "sound")
        repo.commit()
        service.api.post("/projects", name="project", repository=str(repo.path))
        [first_run] = eventually(lambda: service.api.items("/submissions"))
        service.api.post(f"/submissions/{first_run['id']}/cancel")
        asyncio.run(measure(service, tokens, arguments.samples, arguments.idle_seconds))


if __name__ == "__main__":
    main()

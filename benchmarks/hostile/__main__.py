"""Gives each hostile input to the command line and to a server on loopback. It needs Linux, for /proc."""

import base64
import json
import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import httpx

from benchmarks.hostile.inputs import BODIES, OPERANDS, SOUND, SUITES, UPLOAD_ONLY, Files
from benchmarks.rig.cluster import Cluster
from benchmarks.rig.repository import Repo
from benchmarks.rig.running import COMMAND
from montfleet_agent.service.client import Server
from montfleet_core.protocol.devices import DeviceInfo, DeviceKind
from montfleet_core.protocol.jobs import PROTOCOL_VERSION, Inventory
from montfleet_core.targets import Target

# It takes no job. Without a device, an upload would be refused for that.
DEVICE = DeviceInfo(
    name="host",
    kind=DeviceKind.HOST,
    target=Target.X86_64,
    features=[],
    toolchain="none",
    sandboxed=True,
    environment={},
)


def megabytes(pid: int) -> float:
    """Of a process and all its descendants. What they share is counted once."""
    with suppress(OSError, IndexError):
        own = int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0]) / 1000
        children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
        return own + sum(megabytes(int(child)) for child in children.split())
    return 0


def steady_megabytes(pid: int) -> float:
    """A child that is just being started seems, for a moment, to double its parent."""
    first = megabytes(pid)
    time.sleep(0.005)
    return min(first, megabytes(pid))


def watched(action: Callable[[], object], *probes: Callable[[], float]) -> tuple[object, float, list[float]]:
    """Its result, its seconds, and the most that each probe gave meanwhile."""
    over = threading.Event()

    def peak(probe: Callable[[], float]) -> float:
        most = probe()
        while not over.wait(0.05):
            most = max(most, probe())
        return most

    with ThreadPoolExecutor() as pool:
        peaks, started = pool.map(peak, probes), time.monotonic()
        try:
            result, seconds = action(), time.monotonic() - started
        finally:
            over.set()
        return result, seconds, list(peaks)


def locally(*arguments: object) -> str:
    """It names a field that no suite has, so the command ends once everything is read."""
    command = [*COMMAND, "bench", "--field=none", *map(str, arguments)]
    before = sum(os.times()[2:4])
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        printed, seconds, [memory] = watched(process.communicate, partial(steady_megabytes, process.pid))
    if "error: " not in str(printed):
        raise ChildProcessError(printed)
    return f"{seconds:.1f} s ({sum(os.times()[2:4]) - before:.1f} s of CPU), {memory:.0f} MB"


def written(folder: Path, files: Files) -> Path:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def as_upload(files: Files) -> bytes:
    worktree = {name: base64.b64encode(text.encode()).decode() for name, text in files.items()}
    return json.dumps({"ref": "main", "worktree": worktree}).encode()


def on_server(client: httpx.Client, pid: int, body: bytes) -> str:
    def latency(path: str) -> float:
        return client.get(path).raise_for_status().elapsed.total_seconds()

    def send() -> int:
        return client.post("/api/v1/submissions", content=body).status_code

    others = (partial(latency, path) for path in ("/healthz", "/api/v1/submissions"))
    status, seconds, [memory, *latencies] = watched(send, partial(steady_megabytes, pid), *others)
    return f"{status} in {seconds:.1f} s, {memory:.0f} MB | {1000 * max(latencies):.0f} ms"


def main() -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.environ |= {"XDG_CACHE_HOME": f"{folder}/cache", "XDG_STATE_HOME": f"{folder}/state"}
        repo, cluster = Repo(folder / "project"), Cluster(stack, folder, replicas=1)
        sound = written(repo.path / "kernels", SOUND)
        repo.commit()
        api = cluster.api
        api.post("/projects", name="demo", repository=str(repo.path))
        agent = Server(api.url, api.post("/invitations", name="idle")["invitation"]).enrol()
        Server(api.url, agent.token).take_inventory(Inventory(protocol=PROTOCOL_VERSION, devices=[DEVICE]))
        token = api.post("/tokens", name="stranger", role="submitter")["token"]
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        client = stack.enter_context(httpx.Client(base_url=api.url, headers=headers, timeout=120))
        send = partial(on_server, client, cluster.replicas[0].process.pid)

        print("| Input | Command line | Upload | Slowest other request |\n|---|---|---|---|")
        for name, make in {"A sound suite": lambda: SOUND, **SUITES}.items():
            with tempfile.TemporaryDirectory() as suite:
                local = locally(written(Path(suite), make())) if name not in UPLOAD_ONLY else ""
            print(f"| {name} | {local} | {send(as_upload(make()))} |", flush=True)
        for name, content in OPERANDS.items():
            (operands := folder / "operands.csv").write_bytes(content())
            print(f"| {name} | {locally(sound, '--inputs', operands)} | | |", flush=True)
        for name, content in BODIES.items():
            print(f"| {name} | | {send(content())} |", flush=True)


if __name__ == "__main__":
    main()

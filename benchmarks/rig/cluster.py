"""The service as it is deployed: PostgreSQL, and server replicas that are processes of their own."""

import os
import signal
import socket
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx
import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from benchmarks.rig.running import COMMAND, eventually
from montfleet_cli.remote.client import Api
from montfleet_server.db.embedded import EmbeddedPostgres


class Daemon:
    """A `montfleet` process that can be killed outright and started again."""

    def __init__(self, arguments: Sequence[str], log: Path, variables: Mapping[str, str]) -> None:
        self._command, self._log, self._environment = [*COMMAND, *arguments], log, {**os.environ, **variables}
        self.start()

    def start(self) -> None:
        with self._log.open("a") as log:
            self.process = subprocess.Popen(self._command, stdout=log, stderr=log, env=self._environment)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class Database:
    """It keeps its address through restarts."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._socket, self._running = folder / "database", folder / "socket", ExitStack()
        self.start()

    def start(self) -> None:
        own_url = self._running.enter_context(EmbeddedPostgres(self._folder).running())
        self._socket.unlink(missing_ok=True)
        self._socket.symlink_to(str(conninfo_to_dict(own_url)["host"]))
        self.url = make_conninfo(own_url, host=str(self._socket))

    @property
    def pids(self) -> list[int]:
        first = int((self._folder / "data/postmaster.pid").read_text().partition("\n")[0])
        return [first, *map(int, Path(f"/proc/{first}/task/{first}/children").read_text().split())]

    def kill(self) -> None:
        for pid in self.pids:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.stop()

    def stop(self) -> None:
        self._running.close()

    def query(self, sql: str) -> list[Any]:
        with psycopg.connect(self.url) as connection:
            return connection.execute(sql.encode()).fetchall()


class Cluster:
    def __init__(self, stack: ExitStack, folder: Path, replicas: int) -> None:
        self.database, self.replicas, self.urls = Database(folder), list[Daemon](), list[str]()
        stack.callback(self.database.stop)
        for number in range(replicas):
            port = free_port()
            variables = {"MONTFLEET_DATABASE_URL": self.database.url, "MONTFLEET_MIRROR_FOLDER": f"{folder}/m{number}"}
            variables["MONTFLEET_KEY_FILE"] = f"{folder}/secret-key"
            arguments = "server", f"--port={port}", f"--admin-token-file={folder}/admin-token"
            self.replicas.append(replica := Daemon(arguments, folder / "servers.log", variables))
            stack.callback(replica.kill)
            self.urls.append(f"http://127.0.0.1:{port}")
            eventually(lambda: _is_healthy(self.urls[-1]))
        self.token = (folder / "admin-token").read_text().strip()
        self.api = Api(self.urls[0], self.token)


@contextmanager
def cluster(folder: Path, replicas: int = 2) -> Iterator[Cluster]:
    with ExitStack() as stack:
        yield Cluster(stack, folder, replicas)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def _is_healthy(url: str) -> bool:
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/healthz").is_success
    return False

"""Ways to time a piece of work."""

import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.scale.service import Service

Clock = Callable[[Service, Callable[[], object]], float]


def elapsed_seconds(_: Service, work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def cpu_seconds(service: Service, work: Callable[[], object]) -> float:
    """Of the client, the server and PostgreSQL's lasting processes together. Other load hardly moves it."""
    before, start = _database_seconds(service), time.process_time()
    work()
    own = time.process_time() - start
    return own + sum(seconds - before.get(pid, 0) for pid, seconds in _database_seconds(service).items())


def _database_seconds(service: Service) -> dict[int, float]:
    lasting = "SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid() AND backend_type !~ 'vacuum|parallel'"
    pids = [pid for (pid,) in service.database.execute(lasting)]
    return {pid: int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9 for pid in pids}

"""Whether a running browser is in its own sandbox. Linux is asked, since a wrapper or a system can turn that off."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path

_Status = dict[str, str]


def is_confined(pid: int) -> bool:
    """None of its processes is root's, and it has put a filter on the system calls of some that it started."""
    statuses = _statuses()
    if pid not in statuses:
        return False
    children = defaultdict(list)
    for child, status in statuses.items():
        children[int(status["PPid"])].append(child)
    family = [pid]
    for member in family:
        family += children[member]
    is_root = any(statuses[member]["Uid"].split()[0] == "0" for member in family)
    return not is_root and any(_filters(statuses[member]) > _filters(statuses[pid]) for member in family)


def _filters(status: _Status) -> int:
    """A container or systemd may have put some on the agent itself. Before Linux 5.9 they are not counted."""
    return int(status.get("Seccomp_filters") or status.get("Seccomp", "0"))


def _statuses() -> dict[int, _Status]:
    statuses = {}
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # It has just ended.
            lines = (path / "status").read_text(errors="replace").split("\n")
            statuses[int(path.name)] = {name: value for name, _, value in (line.partition(":") for line in lines)}
    return statuses

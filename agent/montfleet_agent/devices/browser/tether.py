"""Programs that must not outlive the agent, however it ends."""

import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from montfleet_agent.sandbox import kill_group

# Standard input is a pipe from the agent. When it closes, the whole group is killed.
_TETHER = 'exec 3<&0 </dev/null; (read -r _ <&3; kill -KILL 0) >/dev/null & exec "$@" 3<&-'


@contextmanager
def tethered(
    command: Sequence[str],
    variables: Mapping[str, str],
    log: Path,
    stdout: int = subprocess.DEVNULL,
    user: int | None = None,
) -> Iterator[subprocess.Popen[bytes]]:
    with (
        log.open("wb") as errors,
        subprocess.Popen(
            ["/bin/sh", "-c", _TETHER, "sh", *command],
            stdin=subprocess.PIPE,
            stdout=stdout,
            stderr=errors,
            env=variables,
            start_new_session=True,
            user=user,
            group=user,
            extra_groups=None if user is None else [],
        ) as process,
    ):
        try:
            yield process
        finally:
            kill_group(process)

"""Where a package's tools run: on a copy of its files, in a sandbox with no network."""

import fcntl
import re
import shlex
import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from montfleet_agent.build.toolchain import BuildError, BuildTimeout, Toolchain, check_machine_after
from montfleet_agent.sandbox import SYSTEM_FOLDERS
from montfleet_agent.seccomp import Spawning
from montfleet_agent.shares import MEMORY_BYTES, WORKERS
from montfleet_agent.trouble import MachineTrouble
from montfleet_core.suite.bundle import Bundle

JOBS = min(WORKERS, 4)
CPU_SECONDS = 300  # For each process.
FETCH_SECONDS = 600
NOT_BORROWED = "Is it among the paths in suite.toml?"

_RESERVED_BYTES = 2**32
_SANDBOX_ROOT = Path("/montfleet-build")
_FOR_C_COMPILERS = Path("/etc/alternatives"), Path("/usr/include")
_POINTS_INTO_SOURCE = re.compile(r"^ *--> |^\S+\.(go|s):\d+", re.MULTILINE)
_ERROR = re.compile(r"^(error|go: |\S+\.(go|s):\d+).*", re.MULTILINE)
_NOT_FOUND = re.compile(r"no such file or directory|replacement directory .* does not exist|no required module", re.I)
_NOT_LOCKED = re.compile("no matching package|failed to select a version|missing go.sum|updates to go.mod needed")
_HINTS = {
    _NOT_FOUND: f". A file is missing. {NOT_BORROWED}",
    _NOT_LOCKED: ". If dependencies changed, run `cargo update --workspace` or `go mod tidy` in the kernel's folder",
}

# Given a way to make something, and all that it depends on, gives it from the cache if it can.
Remember = Callable[[Callable[[], bytes], str], bytes]


class ToolchainLacking(Exception):
    """This agent cannot build the kernel, and another may."""


class Workspace:
    """What is put in `given` is seen, read-only, by each later run."""

    def __init__(
        self, toolchain: Toolchain, cache_folder: Path, remember: Remember, folder: Path, sources: Bundle, kernel: str
    ) -> None:
        self.toolchain, self.cache_folder, self.remember = toolchain, cache_folder.resolve(), remember
        self.folder, self.given, self.sources = folder, folder / "given", sources
        self.package = sources.write_to(self.given / "sources") / kernel
        # Cargo hashes paths into names, and orders code by those. So every build has the same ones.
        self.root = _SANDBOX_ROOT if toolchain.sandbox.isolates else self.cache_folder / "workspace"

    def with_sources(self, sources: Bundle) -> "Workspace":
        """Another, which is given nothing of this one's."""
        place = self.folder / "other", sources, self.package.name
        return Workspace(self.toolchain, self.cache_folder, self.remember, *place)

    def run(self, script: str, variables: Mapping[str, str | Path], readable: Sequence[Path]) -> bytes:
        """The standard output of a shell script, which starts in the package's folder of a fresh copy in `root`."""
        sandbox = self.toolchain.sandbox
        variables = {"PATH": "/usr/bin:/bin", "HOME": self.root, "TMPDIR": self.root / "tmp", **variables}
        steps = [
            "set -e",
            *(shlex.join(["export", f"{name}={value}"]) for name, value in variables.items()),
            shlex.join(["cp", "-R", f"{self.given}/.", str(self.root)]),
            'mkdir "$TMPDIR"',
            shlex.join(["cd", str(self.root / self.package.relative_to(self.given))]),
            script,
        ]
        with self._root_to_itself():
            ended = sandbox.run(
                ["/bin/sh", "-c", "\n".join(steps)],
                cpu_seconds=CPU_SECONDS,
                memory_bytes=MEMORY_BYTES,
                reserved_bytes=_RESERVED_BYTES,
                scratch=self.root,
                spawning=Spawning.BUILD_TOOLS,
                readable=(*SYSTEM_FOLDERS, *_FOR_C_COMPILERS, self.given, *readable),
            )
        if ended.status == 0:
            return ended.output
        log = ended.log.replace(f"{self.root}/sources/", "")
        if ended.timed_out:
            raise BuildTimeout("does not compile: it took too long", log, is_repeatable=False)
        if "(signal: 9, SIGKILL" in log or ": signal: killed" in log:
            raise MachineTrouble("cannot compile: the compiler was ended from outside, or for want of memory")
        # In the sandbox it writes only to its own folder, which nothing but the kernel can fill.
        check_machine_after("compile", replace(ended, log="") if sandbox.isolates else ended)
        cause = found[0] if (found := _ERROR.search(log)) else log.strip().partition("\n")[0] or ended.cause
        hint = next((hint for sign, hint in _HINTS.items() if sign.search(log)), "")
        raise BuildError(f"does not compile: {cause}{hint}", log, is_repeatable=bool(_POINTS_INTO_SOURCE.search(log)))

    @contextmanager
    def _root_to_itself(self) -> Iterator[None]:
        """With no sandbox, the root is a real folder, for which processes take turns."""
        if self.toolchain.sandbox.isolates:
            yield
            return
        self.cache_folder.mkdir(parents=True, exist_ok=True)
        with self.root.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            shutil.rmtree(self.root, ignore_errors=True)
            yield


def run_outside(
    purpose: str, command: Sequence[str | Path], variables: Mapping[str, str], blames: re.Pattern[str]
) -> None:
    """For a step that is given no file of the kernel's. It starts in the root folder, where no repository has a say.

    A failure is the machine's, unless its log has a line that `blames` the kernel.
    """
    try:
        ended = subprocess.run(
            command,
            cwd="/",
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=FETCH_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise MachineTrouble(f"cannot {purpose}: {getattr(error, 'strerror', 'it took too long')}") from None
    if ended.returncode == 0:
        return
    # The operator's mirror may have a password in its address.
    log = re.sub(r"\w+://\S+", "(the registry)", ended.stderr.decode(errors="replace").strip())
    if line := next(filter(blames.search, log.splitlines()), None):
        raise BuildError(f"cannot {purpose}: {line.strip()}", log, is_repeatable=False)
    raise MachineTrouble(f"cannot {purpose}: {' '.join(log.split())[-500:]}")

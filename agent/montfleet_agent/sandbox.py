"""Runs the compiler and submitted code within limits and, where bubblewrap works, in a sandbox.

The sandbox has no network and no environment, sees no files but those it is shown, and can create none.
Without bubblewrap only the limits hold, and the agent says that its devices are unsandboxed.
"""

import math
import os
import platform
import re
import resource
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import IO

from montfleet_agent.seccomp import Spawning, system_call_filter
from montfleet_agent.trouble import MachineTrouble, check_room, temporary_folder

MAX_OUTPUT_BYTES = 32 * 2**20  # Beyond the size of the input.
MAX_LOG_BYTES = 16_000
MAX_OPEN_FILES = 128
MAX_TASKS = 24  # Processes and threads, where a program may start any. The sandbox's own few count too.
MAX_BUILD_TASKS = 96
MAX_BUILD_OPEN_FILES = 1024
MAX_BUILD_OUTPUT_BYTES = 128 * 2**20
WALL_SECONDS_PER_CPU_SECOND = 6  # CPU time is the real limit, since a busy machine does not eat into it.
NOBODY = 65534

SYSTEM_FOLDERS = (
    *(Path(top, name) for top in ("/", "/usr") for name in ("bin", "lib", "lib64", "libexec")),
    Path("/etc/ld.so.cache"),
)
_ISOLATION = (
    *(f"--unshare-{kind}" for kind in ("ipc", "pid", "net", "uts", "cgroup-try")),
    *("--cap-drop", "ALL", "--die-with-parent", "--new-session"),
)
_PRLIMIT = Path("/usr/bin/prlimit")
_SENT_FROM_OUTSIDE = (
    *(signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT),
    *(signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM),
)


@dataclass(frozen=True)
class Exit:
    status: int
    output: bytes
    log: str
    timed_out: bool

    @property
    def signal_number(self) -> int | None:
        """The signal that ended it, or ended the program that its shell or sandbox ran."""
        number = -self.status if self.status < 0 else self.status - 128
        return number if 0 < number < 32 else None

    @property
    def cause(self) -> str:
        """How a process that failed came to its end."""
        return signal.strsignal(self.signal_number) or "" if self.signal_number else f"exit status {self.status}"

    @property
    def has_failed(self) -> bool:
        return self.timed_out or self.status != 0

    @property
    def used_up_cpu(self) -> bool:
        """Unlike the limit on wall time, this one is not reached through a busy or suspended machine."""
        return self.signal_number == signal.SIGXCPU

    @property
    def was_killed(self) -> bool:
        return not self.timed_out and self.signal_number in _SENT_FROM_OUTSIDE

    @property
    def killing(self) -> str:
        return f"was ended from outside, or for want of memory ({self.cause})"


@dataclass(frozen=True)
class Sandbox:
    bubblewrap: str | None
    stand_in: int | None = None  # Linux limits everyone's processes but root's, so root lends them to this user.

    @property
    def isolates(self) -> bool:
        return self.bubblewrap is not None

    def run(
        self,
        command: Sequence[str | Path],
        *,
        cpu_seconds: float,
        readable: Sequence[Path] = (),
        workdir: Path | None = None,
        writable: Path | None = None,
        scratch: Path | None = None,
        stdin: bytes = b"",
        memory_bytes: int | None = None,
        reserved_bytes: int = 0,
        spawning: Spawning = Spawning.NOTHING,
    ) -> Exit:
        """Runs a command that sees `readable` and `workdir`, and can change the one file `writable`.

        `reserved_bytes` is address space that it holds without using. To spawn, it must see SYSTEM_FOLDERS.
        `scratch` becomes a small folder in memory, for a program that cannot work without making files.
        For build tools it is as large as `memory_bytes`, and may have any path.
        Raises MachineTrouble if the sandbox does not start, or the output finds no room.
        """
        is_build = spawning is Spawning.BUILD_TOOLS
        if scratch and not (is_build and self.isolates):
            scratch.mkdir()
        seconds, shown = math.ceil(cpu_seconds), [*readable, *([workdir] if workdir else [])]
        file_bytes = len(stdin) + (MAX_BUILD_OUTPUT_BYTES if is_build else MAX_OUTPUT_BYTES)
        open_files = MAX_BUILD_OPEN_FILES if is_build else MAX_OPEN_FILES
        script = _limits(seconds, file_bytes, open_files, memory_bytes, reserved_bytes) + 'exec "$@"'
        with _blaming_the_machine(command[0]), ExitStack() as stack:
            source, output, log, rules, report = (stack.enter_context(stream_file()) for _ in range(5))
            _fill(source, stdin)
            if self.bubblewrap:
                _fill(rules, system_call_filter(spawning))
                view = _view(command[0], shown, workdir, writable, scratch, memory_bytes if is_build else None)
                files = "--seccomp", str(rules.fileno()), "--json-status-fd", str(report.fileno())
                user = None if spawning is Spawning.NOTHING else self.stand_in
                isolation = stack.enter_context(_isolation(self.bubblewrap, user))
                command = [*isolation, *view, *files, "--", *_task_limit(spawning), *command]
            process = subprocess.Popen(
                ["/bin/sh", "-c", script, "sh", *command],
                stdin=source,
                stdout=output,
                stderr=log,
                pass_fds=[rules.fileno(), report.fileno()] if self.bubblewrap else [],
                cwd=workdir,
                env={},
                start_new_session=True,
            )
            status, timed_out = _wait(process, seconds)
            ended = Exit(status, _read(output), _read(log, MAX_LOG_BYTES).decode(errors="replace"), timed_out)
            if ended.status and not (ended.timed_out or ended.was_killed):
                _check_output_had_room(ended, file_bytes, writable)
                # bubblewrap reports an exit code only for a program that it has started.
                if self.bubblewrap and b"exit-code" not in _read(report):
                    raise MachineTrouble(f"the sandbox did not start: {ended.log.strip() or ended.cause}")
            return ended


@contextmanager
def _isolation(bubblewrap: str, stand_in: int | None) -> Iterator[list[str]]:
    """The start of a command that runs in namespaces of its own, as this user or as root's stand-in.

    A toolchain may lie in root's home. So the stand-in keeps one capability, to open those of root's files that it is
    shown. It holds only for owners that the user namespace knows, and bubblewrap can make none that knows two.
    """
    if stand_in is None:
        yield [bubblewrap, "--unshare-user", *_ISOLATION]
        return
    holding = "/usr/bin/unshare", "--user", "/bin/sh", "-c", "echo; read _"
    with subprocess.Popen(holding, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as holder:
        assert holder.stdout
        if complaint := holder.stdout.readline().strip():
            raise MachineTrouble(f"the sandbox did not start: {complaint.decode(errors='replace')}")
        for name in "uid_map", "gid_map":
            Path(f"/proc/{holder.pid}/{name}").write_text(f"0 {stand_in} 1\n1 0 1\n")
        entering = "/usr/bin/nsenter", "--user", f"--target={holder.pid}"  # It becomes the namespace's user 0.
        yield [*entering, bubblewrap, *_ISOLATION, "--cap-add", "CAP_DAC_OVERRIDE"]


@contextmanager
def _blaming_the_machine(program: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MachineTrouble(f"cannot run {Path(program).name}: {error}") from None


def stream_file() -> IO[bytes]:
    """For a program's input or output. On Linux it lies in memory, where no full disk can cut it short."""
    if hasattr(os, "memfd_create"):
        return os.fdopen(os.memfd_create("montfleet"), "w+b")
    return tempfile.TemporaryFile()


def _check_output_had_room(ended: Exit, file_bytes: int, writable: Path | None) -> None:
    """Raises MachineTrouble. What the program wrote is still there, so a disk that it filled is still full."""
    if not hasattr(os, "memfd_create"):
        check_room(temporary_folder())
    _, inherited = resource.getrlimit(resource.RLIMIT_FSIZE)
    written = writable.stat().st_size if writable and writable.exists() else len(ended.output)
    if 0 <= inherited < file_bytes and (written >= inherited or ended.signal_number == signal.SIGXFSZ):
        raise MachineTrouble(f"this process may write no file of over {inherited} bytes: see `ulimit -f`")


def _fill(file: IO[bytes], content: bytes) -> None:
    file.write(content)
    file.seek(0)


def _read(file: IO[bytes], most_bytes: int = -1) -> bytes:
    file.seek(0)
    return file.read(most_bytes)


def _limits(seconds: int, file_bytes: int, open_files: int, memory_bytes: int | None, reserved_bytes: int) -> str:
    limits = ["-c 0", f"-f {file_bytes // 512}", f"-n {open_files}", f"-t {seconds + 1}", f"-S -t {seconds}"]
    script = ""
    if platform.system() == "Linux" and memory_bytes:
        # The limit on data misses stacks, and pages that were filled and then made read-only.
        limits += f"-d {memory_bytes // 1024}", f"-v {(memory_bytes + reserved_bytes) // 1024}"
        script = "echo 1000 2>&- >/proc/self/oom_score_adj; "  # If memory runs out anyway, this ends first.
    return script + "".join(f"ulimit {limit}; " for limit in limits)


def _view(
    program: str | Path,
    shown: Sequence[Path],
    workdir: Path | None,
    writable: Path | None,
    scratch: Path | None,
    build_bytes: int | None,
) -> list[str | Path]:
    view: list[str | Path] = ["--symlink", program, "/proc/self/exe"]  # All that a compiler needs of /proc.
    for path in shown:
        view += "--ro-bind-try", path, path
    if writable:
        view += "--bind", writable, writable
    if scratch:
        view += "--size", str(build_bytes or MAX_OUTPUT_BYTES), "--tmpfs", scratch
    if build_bytes:
        view += "--dev-bind", os.devnull, os.devnull
    return [*view, "--remount-ro", "/", "--chdir", workdir or "/"]


def _task_limit(spawning: Spawning) -> list[str | Path]:
    """Set from inside, it counts the sandbox's tasks alone. Before Linux 5.14 it would count all of the user's."""
    release = [int(number) for number in re.findall(r"\d+", platform.release())[:2]]
    is_wanted = spawning is not Spawning.NOTHING and release >= [5, 14] and _PRLIMIT.exists()
    most = MAX_BUILD_TASKS if spawning is Spawning.BUILD_TOOLS else MAX_TASKS
    return [_PRLIMIT, f"--nproc={most}", "--"] if is_wanted else []


def kill_group(process: subprocess.Popen[bytes]) -> int:
    """Ends a process that leads its own group, with all that it started."""
    with suppress(ProcessLookupError, PermissionError):  # macOS gives the second for a group of zombies.
        os.killpg(process.pid, signal.SIGKILL)
    return process.wait()


def _wait(process: subprocess.Popen[bytes], cpu_seconds: int) -> tuple[int, bool]:
    """Its status, and whether it ran out of time."""
    # Popen.wait(timeout) would poll, and so wake a core while another is being timed.
    wall_seconds = cpu_seconds * WALL_SECONDS_PER_CPU_SECOND
    watchdog = threading.Timer(wall_seconds, kill_group, [process])
    watchdog.daemon = True
    started = time.monotonic()
    watchdog.start()
    try:
        status = process.wait()
    finally:
        watchdog.cancel()
        kill_group(process)
    if status in (-signal.SIGKILL, 128 + signal.SIGKILL):
        # The system kills a program that ignores its limit on CPU time, a second later.
        return status, time.monotonic() - started >= min(wall_seconds, cpu_seconds + 1)
    return status, status in (-signal.SIGXCPU, 128 + signal.SIGXCPU)


def _works(sandbox: Sandbox) -> bool:
    with suppress(MachineTrouble):
        ended = sandbox.run(["/bin/sh", "-c", ":"], cpu_seconds=5, readable=SYSTEM_FOLDERS, spawning=Spawning.THREADS)
        return ended.status == 0
    return False


@cache
def detect_sandbox() -> Sandbox:
    """Tries bubblewrap out, since containers and some distributions forbid the namespaces that it needs."""
    sandbox = Sandbox(shutil.which("bwrap") if platform.system() == "Linux" else None)
    candidates = [replace(sandbox, stand_in=NOBODY), sandbox] if os.geteuid() == 0 else [sandbox]
    return next(filter(_works, candidates), Sandbox(None)) if sandbox.isolates else sandbox

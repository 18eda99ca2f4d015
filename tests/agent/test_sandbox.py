"""Each guard, against files and listeners made here.

A probe must also get through with no sandbox, or it shows nothing. As root, these test an ordinary user too.
"""

import os
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import pytest

from benchmarks.rig.repository import FIXTURES, ONE_FIELD
from montfleet_agent import sandbox as sandbox_module
from montfleet_agent.build import toolchain as toolchain_module
from montfleet_agent.build.builder import Builder
from montfleet_agent.build.headers import ZIG_HOME
from montfleet_agent.build.toolchain import BuildError, Toolchain
from montfleet_agent.cache import Cache
from montfleet_agent.devices.cpu import host_target
from montfleet_agent.harness import HARNESS_FOLDER
from montfleet_agent.sandbox import MAX_BUILD_TASKS, MAX_TASKS, NOBODY, SYSTEM_FOLDERS, Sandbox, detect_sandbox
from montfleet_agent.seccomp import Spawning
from montfleet_agent.shares import share_out
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.kernels import Suite
from montfleet_core.targets import Target
from tests.conftest import missing

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has a sandbox")

GOT_THROUGH, STOPPED = 0, 1
GIB = 2**30
HEADERS = {Target.X86_64: "x86", Target.AARCH64: "aarch64", Target.ARMV7: "arm"}


@pytest.fixture(scope="module")
def sandbox():
    if not detect_sandbox().isolates:
        missing("bubblewrap is not installed, or may not make namespaces")
    return detect_sandbox()


@pytest.fixture(scope="module")
def folder():
    """Anyone may use it, so that it is the sandbox that says no, and not a permission."""
    with tempfile.TemporaryDirectory(prefix="montfleet-test-") as name:
        Path(name).chmod(0o777)
        yield Path(name)


@pytest.fixture(scope="module")
def token(folder):
    (folder / "token").write_text("// The agent's secret.\n")
    (folder / "token").chmod(0o666)
    return folder / "token"


@pytest.fixture(scope="module")
def probes(sandbox, folder):
    """Builds sandbox_probes.c for a target."""

    @cache
    def build(target):
        toolchain, program, headers = Toolchain(sandbox), folder / f"probes-{target}", ZIG_HOME / "lib/libc/include"
        flags = [f"-I{HARNESS_FOLDER}", *(f"-isystem{headers}/{each}-linux-any" for each in (HEADERS[target], "any"))]
        source = shutil.copy(Path(__file__).with_name("sandbox_probes.c"), folder)
        main = toolchain.compile(folder, source, target, (), "-Werror", *flags)
        program.write_bytes(toolchain.link_program(folder, [main]))
        program.chmod(0o755)
        return program

    return build


@pytest.fixture(params=["this user", "nobody"])
def users_sandbox(request, sandbox, monkeypatch):
    if request.param == "nobody":
        if sandbox.stand_in is None:
            pytest.skip("Only root can become another user")

        class AsNobody(subprocess.Popen):
            def __init__(self, *arguments, **options):
                super().__init__(*arguments, **options | {"user": NOBODY, "group": NOBODY, "extra_groups": []})

        monkeypatch.setattr(subprocess, "Popen", AsNobody)
        return Sandbox(sandbox.bubblewrap)
    return sandbox


@pytest.fixture
def program(probes):
    return probes(host_target())


@pytest.fixture
def confined(users_sandbox, program):
    """Runs a probe as a device runs a kernel."""

    def run(probe, **options):
        options = {"readable": [program], "cpu_seconds": 10, "memory_bytes": GIB} | options
        return users_sandbox.run([program], stdin=probe, **options)

    return run


@pytest.fixture
def assert_stopped(program, confined):
    def check(probe, **options):
        assert subprocess.run([program], input=probe).returncode == GOT_THROUGH
        ended = confined(probe, **options)
        assert (ended.status, ended.log) == (STOPPED, "")

    return check


def test_a_harmless_program_runs(confined, program):
    assert confined(b"r" + bytes(program)).status == GOT_THROUGH


def test_it_reads_neither_the_agents_files_nor_its_own_environment(assert_stopped, token):
    assert_stopped(b"r" + bytes(token))
    assert_stopped(b"r/proc/self/environ")


def test_it_writes_nowhere_not_even_in_its_work_folder(assert_stopped, folder, token):
    assert_stopped(b"w" + bytes(token), workdir=folder)
    with tempfile.TemporaryDirectory(dir=folder) as name:
        Path(name).chmod(0o777)
        for number, options in enumerate([{}, {"workdir": Path(name)}]):
            assert_stopped(f"w{name}/new-{number}".encode(), **options)


def test_it_creates_no_file(confined, folder):
    for path in b"/new", b"/proc/new", bytes(folder / "new"):
        assert confined(b"w" + path, workdir=folder).status == STOPPED


def test_it_reaches_no_listener(assert_stopped, folder):
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as unix:
        port = tcp.getsockname()[1]
        assert_stopped(b"n" + struct.pack("<H", socket.AF_INET) + struct.pack(">H4B8x", port, 127, 0, 0, 1))

        path = folder / f"socket-{port}"
        unix.bind(str(path))
        unix.listen()
        path.chmod(0o777)
        assert_stopped(b"n" + struct.pack("<H", socket.AF_UNIX) + bytes(path), workdir=folder)


MEMORY = {"private": b"p", "made read-only": b"o", "shared": b"s", "growing": b"g", "memfd": b"m", "System V": b"v"}


@pytest.mark.parametrize("probe", [*MEMORY.values(), b"i"], ids=[*MEMORY, "pipe"])
def test_it_finds_no_memory_beyond_its_limit(assert_stopped, probe):
    assert_stopped(probe)


@pytest.mark.parametrize("descriptor", [0, 1, 2])
def test_its_standard_streams_cannot_fill_the_disk(confined, descriptor):
    assert confined(bytes([ord("d"), descriptor])).status == 128 + signal.SIGXFSZ


def test_a_kernel_starts_no_process_and_no_thread(assert_stopped):
    assert_stopped(b"f")
    assert_stopped(b"t\1")


def test_an_emulator_gets_a_few_threads_and_no_process(assert_stopped, confined, program):
    options = {"spawning": Spawning.THREADS, "readable": [*SYSTEM_FOLDERS, program]}
    assert confined(b"t\2", **options).status == GOT_THROUGH
    assert_stopped(b"t" + bytes([MAX_TASKS]), **options)
    assert_stopped(b"f", **options)


@pytest.fixture
def private(tmp_path):
    """A file and a folder that only their owner can use, like a toolchain in root's home."""
    (tmp_path / "tool").write_text("a tool")
    (tmp_path / "tool").chmod(0o600)
    tmp_path.chmod(0o700)
    return tmp_path / "tool"


def run_build_script(sandbox, script, *readable, writable=None):
    options = {"spawning": Spawning.BUILD_TOOLS, "memory_bytes": GIB, "readable": [*SYSTEM_FOLDERS, *readable]}
    return sandbox.run(["/bin/sh", "-c", script], cpu_seconds=10, writable=writable, **options)


def test_a_build_script_reads_private_files_and_still_has_its_processes_counted(sandbox, private):
    script = f"cat {private}; for _ in $(seq {MAX_BUILD_TASKS + 8}); do sleep 20 & printf +; done"
    ended = run_build_script(sandbox, script, private.parent)
    assert ended.output.startswith(b"a tool")
    assert MAX_BUILD_TASKS - 4 <= ended.output.count(b"+") < MAX_BUILD_TASKS
    assert "fork" in ended.log


def test_a_build_script_changes_no_file_that_it_is_shown(sandbox, private):
    for change in f"echo >{private}", f"rm {private}", f"chmod 644 {private}", f"mkdir {private}.new":
        assert "Read-only" in run_build_script(sandbox, change, private.parent).log
    assert private.read_text() == "a tool"


def test_roots_stand_in_owns_none_of_roots_files_and_cannot_become_root(sandbox, private):
    if sandbox.stand_in is None:
        pytest.skip("Only root has a stand-in")
    become_its_owner = f"perl -e '$> = (stat shift)[4]; print $!' {private}"
    script = f"echo written >{private}; chmod u+s {private}; {become_its_owner}"
    assert run_build_script(sandbox, script, writable=private).output == b"Operation not permitted"
    assert (private.read_text(), private.stat().st_mode & 0o7777) == ("written\n", 0o600)


@pytest.mark.parametrize("name", ["qemu-aarch64", "qemu-armv7"])
def test_the_guards_hold_under_an_emulator(sandbox, device, probes, token, name):
    emulated = device(name)
    program = probes(emulated.info.target)
    run = partial(emulated.start, program, seconds=10)
    assert run(b"r" + bytes(program)).status == GOT_THROUGH
    for probe in b"r" + bytes(token), b"s", b"m", b"v", b"f":
        assert run(probe).status == STOPPED, probe
    if name == "qemu-aarch64":  # A 32-bit guest is bounded by its own address space instead.
        assert run(b"p").status == STOPPED
    assert run(b"c").cause == signal.strsignal(signal.SIGSEGV)


def running(program):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cmdline").read_bytes() == bytes(program) + b"\0":
                found.append(process)
    return found


def eventually(condition):
    deadline = time.monotonic() + 20  # Less than the probe sleeps.
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_program_that_sleeps_is_ended_all_the_same(confined, program, monkeypatch):
    monkeypatch.setattr(sandbox_module, "WALL_SECONDS_PER_CPU_SECOND", 0.5)
    assert confined(b"z", cpu_seconds=1).timed_out
    eventually(lambda: not running(program))


def test_a_program_dies_with_its_agent(sandbox, program):
    script = f"""
from pathlib import Path
from montfleet_agent.sandbox import Sandbox
Sandbox({sandbox.bubblewrap!r}).run([{str(program)!r}], stdin=b"z", cpu_seconds=60, readable=[Path({str(program)!r})])
"""
    with subprocess.Popen([sys.executable, "-c", script]) as agent:
        try:
            eventually(lambda: running(program))
        finally:
            agent.kill()
    eventually(lambda: not running(program))


def test_what_a_compilers_driver_starts_ends_with_it(users_sandbox, program):
    script = f"echo z | {program} & sleep 0.2"
    options = {"readable": [*SYSTEM_FOLDERS, program], "spawning": Spawning.PROCESSES}
    assert users_sandbox.run(["/bin/sh", "-c", script], cpu_seconds=10, **options).status == 0
    eventually(lambda: not running(program))


def build(builder, *additions):
    """The sound kernel, with each addition in a C file of its own."""
    files = {"k/kernel.c": (FIXTURES / "sound/kernel.c").read_bytes(), "k/kernel.toml": ONE_FIELD.encode()}
    files |= {f"k/extra{number}.c": text.encode() for number, text in enumerate(additions)}
    recipe = Suite.from_bundle(Bundle(files), "tests").recipes["k", "default", "bn254-fr"]
    return builder.kernel(recipe, recipe.contract, host_target())


READS = {
    "include": '#include "{}"',
    "incbin": '__asm__(".data\\n.incbin \\"{}\\"");',
    "embed": 'const char secret[] = {{\n#embed "{}"\n}};',
}


@pytest.mark.parametrize("source", READS.values(), ids=READS)
def test_a_source_file_cannot_read_outside_its_suite(sandbox, builder, token, tmp_path, source):
    source = source.format(token)
    (tmp_path / "reads.c").write_text(source)
    assert Toolchain(Sandbox(None)).compile(tmp_path, "reads.c", host_target(), ())
    with pytest.raises(BuildError, match=r"not found|not find") as raised:
        build(builder, source)
    assert "secret." not in raised.value.log


@pytest.mark.parametrize("name", ["host-gcc", "host-clang"])
def test_nor_can_it_through_a_system_compiler(sandbox, device, token, name):
    for way in "include", "incbin":
        with pytest.raises(BuildError, match=r"not found|not find|No such file"):
            build(device(name).own_builder, READS[way].format(token))


def test_a_build_cannot_fill_the_disk(sandbox, builder):
    def filler(mib):
        return f'__asm__(".data\\n.fill {mib * 2**17}, 8, 1");'

    with pytest.raises(BuildError, match=r"too large|size limit"):
        build(builder, filler(40))
    with pytest.raises(BuildError, match="object files are over 32 MiB"):
        build(builder, filler(17), filler(17))


def test_a_build_cannot_multiply_its_time_by_adding_files(builder):
    with pytest.raises(BuildError, match="over 16 C"):
        build(builder, *["int unused;"] * 16)


def test_a_build_cannot_fill_the_memory(sandbox, tmp_path, monkeypatch):
    monkeypatch.setattr(toolchain_module, "MEMORY_BYTES", GIB // 2)  # The least that any machine gives.
    builder = Builder(Toolchain(sandbox), Cache(tmp_path))
    assert build(builder).image
    with pytest.raises(BuildError) as raised:
        build(builder, "char huge[100000000] = {[99999999] = 1};")
    assert "memory" in raised.value.log


@pytest.mark.parametrize(("cores", "gib", "workers"), [(4, 0.9, 1), (4, 3.7, 3), (4, 7.8, 4), (64, 32, 32)])
def test_builds_side_by_side_fit_in_the_machine(cores, gib, workers):
    count, each = share_out(cores, int(gib * GIB))
    assert count == workers
    assert count * each <= 0.75 * gib * GIB


def test_a_bubblewrap_that_does_not_work_is_no_sandbox(tmp_path, monkeypatch):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert not detect_sandbox.__wrapped__().isolates

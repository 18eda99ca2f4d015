"""What the machine causes is never a kernel's result, and is never remembered."""

import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest

from benchmarks.rig.disks import damage, with_file_limit
from benchmarks.rig.repository import FIXTURES, ONE_FIELD
from benchmarks.rig.running import COMMAND, descendants, eventually
from montfleet_agent.build import toolchain
from montfleet_agent.build.builder import Builder
from montfleet_agent.build.toolchain import BuildError, Toolchain
from montfleet_agent.cache import Cache
from montfleet_agent.devices.cpu import host_target
from montfleet_agent.devices.registry import open_device
from montfleet_agent.engine.workbench import Workbench
from montfleet_agent.harness.protocol import Crash
from montfleet_agent.sandbox import detect_sandbox
from montfleet_agent.trouble import MachineTrouble
from montfleet_core.scratch import ScratchFolder
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.kernels import Suite
from tests.conftest import missing
from tests.support import small_disk
from tests.support.plans import Chain, recipes_in

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="These need bubblewrap or /proc")

SOUND = (FIXTURES / "sound/kernel.c").read_text()
ENDLESS = "#define A0 +1\n" + "".join(f"#define A{n + 1} A{n} A{n}\n" for n in range(40)) + "#if A40\n#endif\n"


@pytest.fixture
def sandbox():
    if not detect_sandbox().isolates:
        missing("bubblewrap is not installed, or may not make namespaces")
    return detect_sandbox()


@pytest.fixture
def recipes(tmp_path):
    return recipes_in(tmp_path)


def recipe_of(source):
    files = {"k/kernel.c": source.encode(), "k/kernel.toml": ONE_FIELD.encode()}
    return Suite.from_bundle(Bundle(files), "tests").recipes["k", "default", "bn254-fr"]


def build(builder, source):
    recipe = recipe_of(source)
    return builder.kernel(recipe, recipe.contract, host_target())


def kill_once_started(program, number):
    """Only ever one that this process started."""

    def find():
        for pid in descendants(os.getpid()):
            with suppress(OSError):
                if Path(f"/proc/{pid}/comm").read_text().strip() in program:
                    return pid
        return None

    os.kill(eventually(find, pause=0.01), number)


def test_with_every_cached_build_damaged_a_sound_kernel_is_sound(tmp_path, device):
    builder = Builder.for_this_machine(tmp_path)
    recipe = recipe_of(SOUND + "__attribute__((used, retain)) const char padding[50000] = {1};")
    image = builder.kernel(recipe, recipe.contract, host_target()).image
    values = list(tmp_path.rglob("*.val"))
    assert values
    for path in values:
        damage(path, "halved", random.Random(1))

    workbench = Workbench(device("host"), builder)
    workbench.check([recipe], will_time=lambda _: False)

    assert workbench[recipe].build.image == image


@pytest.mark.parametrize("name", ["host", "host-gcc", "host-without-memfd"])
def test_a_temporary_folder_that_is_full_at_any_step_is_named(sandbox, device, tmp_path, name):
    device(name.removesuffix("-without-memfd"))
    troubles = small_disk.on_small_disk(small_disk.build_and_run_with_ever_more_room, tmp_path, name)
    assert len(troubles) > 3
    assert all("No space left on device" in trouble for trouble in troubles), troubles


def test_a_full_cache_is_used_again_once_it_has_room(sandbox, tmp_path):
    found = small_disk.on_small_disk(small_disk.use_a_cache_that_fills, tmp_path)
    assert found == [[has_room] * 2 for has_room in (False, False, True, False, True)]


def test_with_a_read_only_cache_the_work_goes_on(sandbox, tmp_path):
    Cache(tmp_path / "cache/montfleet").put("key", b"value")
    shutil.copytree(FIXTURES / "sound", tmp_path / "suite/sound")
    (tmp_path / "suite/sound/kernel.toml").write_text(ONE_FIELD)
    read_only = "bwrap", "--dev-bind", "/", "/", "--ro-bind", tmp_path, tmp_path
    variables = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    ran = subprocess.run([*read_only, *COMMAND, "check", tmp_path / "suite"], env=variables, capture_output=True)
    assert (ran.returncode, ran.stderr.count(b"without the cache")) == (0, 1), ran.stderr


@pytest.mark.parametrize("command", ["check", "doctor"])
def test_with_no_room_anywhere_a_command_says_so(tmp_path, command):
    limited = *with_file_limit(2000), *COMMAND, command, "--device=host"
    variables = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    ran = subprocess.run(limited, env=variables, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert ran.returncode == 2
    assert "host cannot be used" in ran.stdout + ran.stderr
    assert "Traceback" not in ran.stderr


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
@pytest.mark.parametrize(("name", "program"), [("host", ["zig"]), ("host-gcc", ["cc1"])])
def test_a_compiler_that_is_killed(builder, device, name, program, number):
    builder = device(name).own_builder or builder
    with ThreadPoolExecutor() as pool:
        building = pool.submit(build, builder, ENDLESS)
        kill_once_started(program, number)
        assert isinstance(building.exception(), MachineTrouble)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
@pytest.mark.parametrize(("name", "program"), [("host", ["executor"]), ("node", ["node", "MainThread"])])
def test_an_executor_that_is_killed(builder, device, recipes, name, program, number):
    plan = Chain(builder, device(name), recipes["hang"], seconds=600).plan
    with ThreadPoolExecutor() as pool:
        running = pool.submit(device(name).run, plan)
        kill_once_started(program, number)
        with pytest.raises(MachineTrouble, match="ended from outside"):
            running.result()


def test_a_sandbox_that_fails_to_start_even_once(sandbox, builder, recipes, tmp_path):
    flaky, flag = tmp_path / "bwrap", tmp_path / "fail"
    script = f'if [ -e {flag} ]; then /bin/rm {flag}; set -- --bind /absent /absent "$@"; fi'
    flaky.write_text(f'#!/bin/sh\n{script}\nexec {sandbox.bubblewrap} "$@"\n')
    flaky.chmod(0o755)
    builder = builder.with_toolchain(Toolchain(replace(sandbox, bubblewrap=str(flaky))))
    host = open_device("host", builder)
    plan = Chain(builder, host, recipes["sound"]).plan
    for step in lambda: host.run(plan), lambda: build(builder, SOUND + "int not_built_before;"):
        flag.touch()
        with pytest.raises(MachineTrouble, match=r"the sandbox did not start: bwrap: .*/absent"):
            step()
        assert step()


def test_a_compiler_that_is_broken_fails_no_kernel(builder, tmp_path, monkeypatch):
    (tmp_path / "zig").write_text("#!/bin/sh\necho 'k/kernel.c:1:1: error: nonsense' >&2; exit 1\n")
    (tmp_path / "zig").chmod(0o755)
    unsandboxed = builder.with_toolchain(Toolchain(replace(detect_sandbox(), bubblewrap=None)))
    source = SOUND + "int only_ever_built_here;"
    with monkeypatch.context() as patch:
        patch.setattr(toolchain, "ZIG_HOME", tmp_path)
        with pytest.raises(MachineTrouble, match="compiler does not work"):
            build(unsandboxed, source)
    assert build(unsandboxed, source).image


@pytest.mark.parametrize("how", ["halved", "flipped", "removed"])
def test_an_executor_that_is_damaged_on_disk_is_written_again(builder, recipes, tmp_path, monkeypatch, how):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    host = open_device("host", builder)
    [executor] = tmp_path.glob("*/executor")
    damage(executor, how, random.Random(1))
    chain = Chain(builder, host, recipes["sound"])
    chain.check(host.run(chain.plan))


@pytest.mark.parametrize("source", ["#error No space left on device", "int a = b; // Input/output error"])
def test_a_kernel_that_speaks_like_the_machine_is_still_blamed(builder, source):
    with pytest.raises(BuildError, match="does not compile"):
        build(builder, source)


def test_a_kernel_that_keeps_the_compiler_busy_is_still_blamed(builder, monkeypatch):
    monkeypatch.setattr(toolchain, "COMPILE_CPU_SECONDS", 1)
    with pytest.raises(BuildError, match="took over 1 seconds"):
        build(builder, ENDLESS)


def test_a_kernel_that_wants_too_much_memory_is_still_blamed(builder, device):
    recipe = recipe_of(SOUND + "__attribute__((used, retain)) char huge[1500000000];")
    with pytest.raises(Crash, match="crashes"):
        device("host").run(Chain(builder, device("host"), recipe).plan)


def test_a_killed_process_leaves_its_folder_only_until_the_next_is_made(tmp_path):
    script = f"""
import pathlib
from montfleet_core.scratch import ScratchFolder
with ScratchFolder("test", pathlib.Path({str(tmp_path)!r})) as folder:
    print(folder, flush=True)
    input()
"""
    (unrelated := tmp_path / "montfleet-test-12345678").mkdir()
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as owner:
        folder = Path(owner.stdout.readline().decode().strip())
        with ScratchFolder("other", tmp_path):
            assert folder.exists()
        owner.kill()
    with ScratchFolder("other", tmp_path):
        assert not folder.exists()
    assert list(tmp_path.iterdir()) == [unrelated]

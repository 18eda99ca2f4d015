"""The executor for a Mac. Kernels need nothing special: a flat image calls no system, and both ABIs agree on it."""

import subprocess
from pathlib import Path

from montfleet_agent.build.headers import ZIG_HOME
from montfleet_agent.build.toolchain import BuildError
from montfleet_agent.harness import HARNESS_FOLDER
from montfleet_core.targets import Target

OLDEST_MACOS = "11.0"


def build_mac_executor(workdir: Path, target: Target) -> bytes:
    """Zig's own linker writes Mach-O and signs it, against stubs of libSystem. So it takes no Mac and no Xcode.

    The source is the agent's, so there is no sandbox. Raises BuildError.
    """
    output, cache = workdir / "executor", workdir / "cache"
    command: list[str | Path] = [ZIG_HOME / "zig", "build-exe", "-target", f"{target}-macos.{OLDEST_MACOS}"]
    command += "-OReleaseFast", "-fstrip", "-fno-compiler-rt", "-fno-ubsan-rt", "-lc"
    command += "--cache-dir", cache, "--global-cache-dir", cache, f"-femit-bin={output}"
    command += "-cflags", "-std=gnu17", "-Wall", "-Wextra", "-Werror", "--", HARNESS_FOLDER / "executor.c"
    ended = subprocess.run(command, cwd=workdir, env={}, capture_output=True, text=True)
    if ended.returncode:
        raise BuildError(f"does not build for macOS: {ended.stderr.strip()}", ended.stderr, is_repeatable=False)
    return output.read_bytes()

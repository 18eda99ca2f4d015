"""The system's gcc or clang, for kernels on the host. The harness and the linker stay the pinned ones."""

import os
import re
import shutil
import subprocess
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from montfleet_agent.build.headers import C_HEADERS, GIVEN_HEADERS, searching
from montfleet_agent.build.toolchain import CLANG_CPP_FLAGS, CLANG_FLAGS, Toolchain, cpp_flags_for, flags_for
from montfleet_agent.harness import HARNESS_FOLDER
from montfleet_agent.sandbox import SYSTEM_FOLDERS, Sandbox
from montfleet_agent.seccomp import Spawning
from montfleet_core.suite.languages import is_cpp
from montfleet_core.targets import Target

_GCC_FLAGS = ("-pipe", "-fdiagnostics-color=never", "-fno-tree-vectorize", "-Wno-unknown-pragmas")
_PATH = {"PATH": os.defpath}
_WITHOUT_HARDENING = ("-U_FORTIFY_SOURCE", "-fno-stack-clash-protection")  # Some distributions switch it on.


def find_compiler(family: str) -> Path | None:
    """The program itself, since ccache and its like cannot work in the sandbox."""
    found = (shutil.which(family, path=folder) for folder in os.get_exec_path())
    programs = (Path(each).resolve() for each in found if each)
    return next((program for program in programs if program.name not in ("ccache", "sccache", "distcc")), None)


class SystemToolchain(Toolchain):
    def __init__(self, sandbox: Sandbox, family: str, program: Path) -> None:
        """Raises OSError or CalledProcessError if the program does not answer as a compiler would."""
        super().__init__(sandbox)
        self.family, self._program = family, program
        number = self._ask("-dumpfullversion" if family == "gcc" else "-dumpversion")
        package = re.search(r" \(.{1,100}?\)", self._ask("--version"))
        self.version = number + (package[0] if package else "")
        self._headers = Path(self._ask("-print-file-name=include")).resolve()
        own_folders = (program.parent.parent / name for name in ("bin", "lib", "lib64", "libexec", "include"))
        self._files = tuple(
            dict.fromkeys((*SYSTEM_FOLDERS, *own_folders, Path("/usr/include"), C_HEADERS, HARNESS_FOLDER))
        )

    @property
    def for_harness(self) -> Toolchain:
        return Toolchain(self.sandbox)

    @cached_property
    def has_cpp(self) -> bool:
        """C++ takes the system's own standard headers, which come in another package than the C compiler."""
        command = self._program, "-xc++", "-E", "-"
        return not subprocess.run(command, input=b"#include <cstdlib>", capture_output=True, env=_PATH).returncode

    def compile(
        self, workdir: Path, source: str | Path, target: Target, features: Collection[str], *extra: str
    ) -> bytes:
        flags = [*self._language_flags(source, target, features), *_WITHOUT_HARDENING, *extra, "-c", source]
        if target is Target.X86_64:
            flags.append("-fcf-protection=none")
        if self.family == "clang":
            return self._run("compile", workdir, [self._program, *CLANG_FLAGS, *flags], self._files)
        # gcc starts its assembler, which must be able to seek in what it writes.
        command = [self._program, *_GCC_FLAGS, *flags]
        return self._run("compile", workdir, command, self._files, Spawning.PROCESSES, workdir / ".output")

    def _language_flags(self, source: str | Path, target: Target, features: Collection[str]) -> list[str]:
        if not is_cpp(str(source)):
            return [*flags_for(target, features, self._headers), "-Werror=implicit-function-declaration"]
        exceptions = CLANG_CPP_FLAGS if self.family == "clang" else ()
        return [*cpp_flags_for(target, features), *exceptions, *searching([GIVEN_HEADERS])]

    def _ask(self, option: str) -> str:
        answer = subprocess.run([self._program, option], capture_output=True, text=True, env={}, check=True)
        return answer.stdout.partition("\n")[0]

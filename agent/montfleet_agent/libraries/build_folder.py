"""A scratch copy of the adapters, where each library's own tools fetch and build it.

These tools run unsandboxed, as the operator. They build only packages whose versions are pinned.
"""

import json
import shutil
import subprocess
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from montfleet_agent.build.toolchain import Toolchain
from montfleet_agent.trouble import scratch_folder
from montfleet_core.errors import UserError
from montfleet_core.targets import Target

ADAPTERS = Path(__file__).with_name("adapters")
LOG_LINES = 20


class BuildFolder:
    def __init__(self, folder: Path, toolchain: Toolchain) -> None:
        self.folder, self._toolchain = folder, toolchain

    @classmethod
    @contextmanager
    def opened(cls, toolchain: Toolchain) -> Iterator[Self]:
        with scratch_folder("libraries") as folder:
            yield cls(shutil.copytree(ADAPTERS, folder / "adapters"), toolchain)

    def run(self, *command: str | Path, within: Path | None = None) -> subprocess.CompletedProcess[bytes]:
        ended = subprocess.run(command, cwd=within or self.folder, stdin=subprocess.DEVNULL, capture_output=True)
        if ended.returncode:
            log = "\n".join(ended.stderr.decode(errors="replace").splitlines()[-LOG_LINES:])
            raise UserError(f"{Path(command[0]).name} ended with status {ended.returncode}:\n{log}")
        return ended

    def link(self, objects: list[bytes], *flags: str) -> bytes:
        return self._toolchain.link(self.folder, objects, ("ld.lld", *flags))

    def crate(self, name: str) -> Path:
        """Where its sources lie."""
        listing = self.run("cargo", "metadata", "--format-version=1", f"--features={name}").stdout
        packages = json.loads(listing)["packages"]
        return next(Path(each["manifest_path"]).parent for each in packages if each["name"] == name)

    def compile(self, source: str, target: Target, *flags: str, features: Collection[str] = ()) -> bytes:
        """As a kernel is compiled, in the sandbox: whatever it includes must lie in this folder."""
        return self._toolchain.compile(self.folder, source, target, features, "-w", "-Qunused-arguments", *flags)

    def assemble(self, source: bytes, target: Target, *flags: str) -> bytes:
        """Always through the preprocessor: without it, blst's hardening for SGX would be assembled in."""
        (self.folder / "source.S").write_bytes(source)
        (self.folder / "plain.s").write_bytes(self.compile("source.S", target, "-E", *flags))
        return self.compile("plain.s", target)

"""Fetches the source of a packaged release, with its language's own client."""

import json
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Literal

from montfleet_core.model import Model

_DEPENDENT = """\
package = {{ name = "dependent", version = "0.0.0", edition = "2021" }}
lib.path = "lib.rs"
dependencies.{name} = "={version}"
"""


class Release(Model):
    registry: Literal["cargo", "go"]
    name: str
    version: str
    folder: str = "."  # The part of the package that is the project's repository.
    renames: dict[str, str] = {}  # Patterns and their replacements, which undo the packager's changes.

    def copy_to(self, folder: Path) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            package = self._crate(Path(scratch)) if self.registry == "cargo" else self._module(Path(scratch))
        for source in filter(Path.is_file, (package / self.folder).rglob("*")):
            copy = folder / source.relative_to(package / self.folder)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(self._renamed(source.read_bytes()))

    def _renamed(self, content: bytes) -> bytes:
        for pattern, replacement in self.renames.items():
            content = re.sub(pattern.encode(), replacement.encode(), content)
        return content

    def _crate(self, scratch: Path) -> Path:
        (scratch / "Cargo.toml").write_text(_DEPENDENT.format(name=self.name, version=self.version))
        packages = json.loads(output_of(["cargo", "metadata", "--format-version=1"], scratch))["packages"]
        wanted = (each for each in packages if (each["name"], each["version"]) == (self.name, self.version))
        return Path(next(wanted)["manifest_path"]).parent

    def _module(self, scratch: Path) -> Path:
        answer = output_of(["go", "mod", "download", "-json", f"{self.name}@{self.version}"], scratch)
        return Path(json.loads(answer)["Dir"])


def output_of(command: list[str], folder: Path) -> str:
    ended = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if ended.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{ended.stdout}{ended.stderr}")
    return ended.stdout

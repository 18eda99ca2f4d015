"""The agent's own Go."""

import os
import re
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

OLDEST = 1, 26  # Code from an older one jumps into the middle of its runtime's functions.

# Whatever a go.mod or the operator's settings say: no other toolchain, no C compiler, and no version control program.
FIXED_VARIABLES = {"GOTOOLCHAIN": "local", "CGO_ENABLED": "0", "GOVCS": "*:off", "GOWORK": "off", "GO111MODULE": "on"}


@dataclass(frozen=True)
class Go:
    root: Path
    version: str

    @property
    def program(self) -> Path:
        return (self.root / "bin/go").resolve()

    @property
    def is_too_old(self) -> bool:
        return tuple(map(int, re.findall(r"\d+", self.version)[:2])) < OLDEST

    @property
    def files(self) -> list[Path]:
        """Distributions keep parts of it elsewhere, behind links."""
        return [self.root, self.program, *(part.resolve() for part in self.root.iterdir() if part.is_symlink())]


def go_settings(*names: str) -> list[str]:
    """As the operator has them. Asked from the root folder, where no repository's go.mod has a say."""
    variables = os.environ | FIXED_VARIABLES
    asked = subprocess.run(["go", "env", *names], cwd="/", env=variables, capture_output=True, text=True, check=True)
    return asked.stdout.splitlines()


@cache
def find_go() -> Go | None:
    try:
        root, version = go_settings("GOROOT", "GOVERSION")
    except (OSError, subprocess.CalledProcessError):
        return None
    return Go(Path(root), version)

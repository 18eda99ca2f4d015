"""What every kind of project is given."""

import json
import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

_SOUNDS_LIKE_A_FIELD = re.compile(r"(?<![a-z])(fields?|mont\w*|f[fpqr])(?![a-z])", re.IGNORECASE)

MANIFEST = """\
limb_bits = 64
fields = ["bn254-fr"]  # Those that your code serves.
"""


@dataclass(frozen=True)
class Project:
    root: Path
    files: Sequence[str]  # All that git does not ignore.
    kernel_folder: str  # From the root.

    def read(self, path: str) -> str:
        return (self.root / path).read_text("utf-8-sig", "replace")

    def from_kernel(self, path: str) -> str:
        return posixpath.relpath(f"/{path}", f"/{self.kernel_folder}")

    def existing(self, *paths: str) -> list[str]:
        return [path for path in paths if any(f"{file}/".startswith(f"{path}/") for file in self.files)]


@dataclass(frozen=True)
class Skeleton:
    kind: str
    files: Mapping[str, str]  # By their paths in the kernel's folder.
    borrowed: Sequence[str]  # From the repository's root.
    next_step: str


def likeliest(paths: Iterable[str]) -> str | None:
    """To hold the field arithmetic. Among equals it is the scalar field, which the manifest names."""

    def rank(path: str) -> tuple[bool, int, bool, str]:
        return not _SOUNDS_LIKE_A_FIELD.search(posixpath.basename(path)), len(path), not path.endswith("fr"), path

    return min(paths, key=rank, default=None)


def quoted(value: str | Sequence[str]) -> str:
    """TOML, C and Go all read JSON's strings."""
    return json.dumps(value, ensure_ascii=False)

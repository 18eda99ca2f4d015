"""An example's folder: `example.toml`, the files in `glue/`, and for a project of our own its `project/`."""

import shutil
import tomllib
from pathlib import Path
from typing import Self

from benchmarks.rig.repository import Repo
from examples.releases import Release, output_of
from montfleet_core.model import Model

EXAMPLES = Path(__file__).parent
MAX_GLUE_LINES = 15
_WRITTEN_BY_TOOLS = "Cargo.lock", "go.sum"


class Edit(Model):
    """Replaces the first `old` in the file that follows `after`."""

    file: str
    after: str = ""
    old: str
    new: str

    def apply(self, root: Path) -> None:
        text = (root / self.file).read_text(encoding="utf-8")
        start = text.index(self.old, text.index(self.after))
        (root / self.file).write_text(text[:start] + self.new + text[start + len(self.old) :], encoding="utf-8")


class Edits(Model):
    """By the verdict that each must get."""

    slower: Edit
    wrong: Edit
    identical: Edit


class Example(Model):
    name: str
    release: Release | None = None
    earlier_versions: list[str] = []  # Oldest first. They are replayed into a history.
    prepare: list[list[str]] = []  # Commands to run in the repository before its glue is committed.
    options: list[str] = []  # For `montfleet compare`.
    edits: Edits

    @classmethod
    def named(cls, name: str) -> Self:
        return cls(name=name, **tomllib.loads((EXAMPLES / name / "example.toml").read_text(encoding="utf-8")))

    @property
    def glue(self) -> Path:
        return EXAMPLES / self.name / "glue"

    @property
    def glue_lines(self) -> int:
        """Blank lines and lock files do not count."""
        files = (path for path in self.glue.rglob("*") if path.is_file() and path.name not in _WRITTEN_BY_TOOLS)
        return sum(bool(line.strip()) for path in files for line in path.read_bytes().splitlines())

    @property
    def releases(self) -> list[Release]:
        if self.release is None:
            return []
        return [*(self.release.model_copy(update={"version": each}) for each in self.earlier_versions), self.release]

    def repository(self, folder: Path) -> Repo:
        """Its main has each release, and then the glue."""
        repo = Repo(folder)
        for release in self.releases:
            repo.git("rm", "-r", "--quiet", "--ignore-unmatch", ".")
            release.copy_to(folder)
            repo.git("tag", release.version, repo.commit(f"Release {release.version}"))
        if not self.releases:
            shutil.copytree(EXAMPLES / self.name / "project", folder, dirs_exist_ok=True)
            repo.commit("The project")
        self.add_glue(repo)
        return repo

    def add_glue(self, repo: Repo) -> None:
        shutil.copytree(self.glue, repo.path, dirs_exist_ok=True)
        for command in self.prepare:
            output_of(command, repo.path)
        repo.commit("Add a kernel")


def names() -> list[str]:
    return sorted(path.parent.name for path in EXAMPLES.glob("*/example.toml"))

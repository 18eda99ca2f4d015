import shutil
from pathlib import Path

from montfleet_core.suite.git import Repository

FIXTURES = Path(__file__).parents[2] / "tests" / "fixtures" / "kernels"
ONE_FIELD = 'limb_bits = 64\nfields = ["bn254-fr"]\n'


class Repo:
    """A git repository to write history in."""

    def __init__(self, path: Path, object_format: str = "sha1") -> None:
        self.path = path
        path.mkdir(parents=True, exist_ok=True)
        self.git("init", "--quiet", "--initial-branch=main", f"--object-format={object_format}")

    def git(self, *arguments: str) -> str:
        identity = "-c", "user.name=Test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"
        return Repository(self.path).text(*identity, "-c", "maintenance.auto=false", *arguments)

    def write(self, name: str, text: str) -> None:
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(text)

    def put_fixture(self, kernel: str, fixture: str) -> None:
        """A kernel with a known answer, for one field."""
        shutil.copytree(FIXTURES / fixture, self.path / "kernels" / kernel, dirs_exist_ok=True)
        self.write(f"kernels/{kernel}/kernel.toml", ONE_FIELD)

    def commit(self, message: str = "A change") -> str:
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

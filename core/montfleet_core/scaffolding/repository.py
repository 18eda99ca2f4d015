"""Sets a repository up with a first kernel and a CI workflow."""

from collections.abc import Callable
from pathlib import Path

from montfleet_core.errors import UserError
from montfleet_core.scaffolding import kernel
from montfleet_core.suite.borrowing import SUITE_FILE
from montfleet_core.suite.git import Repository
from montfleet_core.suite.kernels import MANIFEST_FILE

_TEMPLATE = Path(__file__).with_name("repository_template")
_WORKFLOW = Path(".github/workflows/montfleet.yml")
_FIRST_KERNEL = "first"


def set_up_repository(suite: Path, on_made: Callable[[Path], None], on_kept: Callable[[Path], None]) -> None:
    """That around the working folder. Paths are relative to its root, and no file is overwritten."""
    repository = Repository.containing(Path.cwd())
    if repository is None:
        raise UserError("there is no git repository here: run `git init` first")
    for name, template in _templates_by_path(repository.path, suite).items():
        path = repository.path / name
        if path.exists():
            on_kept(name)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(template.read_bytes())
            on_made(name)


def _templates_by_path(root: Path, suite: Path) -> dict[Path, Path]:
    templates = {suite / SUITE_FILE: _TEMPLATE / SUITE_FILE, _WORKFLOW: _TEMPLATE / "workflow.yml"}
    has_a_kernel = any((root / suite).glob(f"*/{MANIFEST_FILE}"))
    if not has_a_kernel:
        templates |= {suite / _FIRST_KERNEL / template.name: template for template in kernel.TEMPLATE_FILES}
    return templates

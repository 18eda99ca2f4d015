"""`init`: sets a repository up with a first kernel and a CI workflow."""

from pathlib import Path
from typing import Annotated

import typer

from montfleet_cli.new_kernel import TEMPLATE
from montfleet_cli.terminal import results
from montfleet_core.errors import UserError
from montfleet_core.suite.borrowing import SUITE_FILE
from montfleet_core.suite.git import Repository
from montfleet_core.suite.kernels import DEFAULT_SUITE_FOLDER, MANIFEST_FILE, SOURCE_FILE

_TEMPLATES = Path(__file__).with_name("repository_template")


def init(suite: Annotated[Path, typer.Option(help="The suite's folder.")] = Path(DEFAULT_SUITE_FOLDER)) -> None:
    """Set this repository up with a first kernel and a CI workflow. No file is overwritten."""
    repository = Repository.containing(Path.cwd())
    if repository is None:
        raise UserError("there is no git repository here: run `git init` first")
    files = {
        suite / SUITE_FILE: _TEMPLATES / SUITE_FILE,
        Path(".github/workflows/montfleet.yml"): _TEMPLATES / "workflow.yml",
    }
    if not any((repository.path / suite).glob(f"*/{MANIFEST_FILE}")):
        files |= {suite / "first" / name: TEMPLATE / name for name in (MANIFEST_FILE, SOURCE_FILE)}
    for name, template in files.items():
        path = repository.path / name
        results.print(f"{'Kept' if path.exists() else 'Made'} {name}", soft_wrap=True)
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(template.read_bytes())
    results.print(
        f"Next: `montfleet check {suite}`. To wrap your own sources, see {suite / SUITE_FILE}.", soft_wrap=True
    )

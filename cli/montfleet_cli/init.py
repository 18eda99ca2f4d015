"""`init`."""

from pathlib import Path
from typing import Annotated

import typer

from montfleet_cli.terminal import results
from montfleet_core.scaffolding.repository import set_up_repository
from montfleet_core.suite.borrowing import SUITE_FILE
from montfleet_core.suite.kernels import DEFAULT_SUITE_FOLDER


def init(suite: Annotated[Path, typer.Option(help="The suite's folder.")] = Path(DEFAULT_SUITE_FOLDER)) -> None:
    """Set this repository up with a first kernel and a CI workflow. No file is overwritten."""
    set_up_repository(
        suite,
        on_made=lambda path: results.print(f"Made {path}", soft_wrap=True),
        on_kept=lambda path: results.print(f"Kept {path}", soft_wrap=True),
    )
    results.print(
        f"Next: `montfleet check {suite}`. To wrap your own sources, see {suite / SUITE_FILE}.", soft_wrap=True
    )

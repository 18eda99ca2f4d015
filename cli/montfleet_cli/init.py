"""`init`."""

from pathlib import Path
from typing import Annotated

import typer

from montfleet_cli.terminal import results
from montfleet_core.scaffolding.repository import set_up_repository
from montfleet_core.suite.borrowing import SUITE_FILE
from montfleet_core.suite.kernels import DEFAULT_SUITE_FOLDER


def init(
    suite: Annotated[Path, typer.Option(help="The suite's folder.")] = Path(DEFAULT_SUITE_FOLDER),
    sample: Annotated[bool, typer.Option("--sample", help="Start from a whole kernel, not from a wrapper.")] = False,
) -> None:
    skeleton = set_up_repository(
        suite,
        on_made=lambda path: results.print(f"Made {path}", soft_wrap=True),
        on_kept=lambda path: results.print(f"Kept {path}", soft_wrap=True),
        wraps=not sample,
    )
    if skeleton:
        step = f"This is a {skeleton.kind} project. Next: {skeleton.next_step}. Then `montfleet check {suite}`."
        results.print(step, soft_wrap=True)
        return
    results.print(
        f"Next: `montfleet check {suite}`. To wrap your own sources, see {suite / SUITE_FILE}.", soft_wrap=True
    )

"""`new-kernel`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from montfleet_cli.terminal import results
from montfleet_core.scaffolding.kernel import create_kernel
from montfleet_core.suite.kernels import DEFAULT_SUITE_FOLDER, MANIFEST_FILE, SOURCE_FILE

DEFAULT_SUITE = Path(DEFAULT_SUITE_FOLDER)


def new_kernel(
    name: Annotated[str, typer.Argument(help="The kernel's name, which is also its folder's.")],
    suite: Annotated[Path, typer.Option(help="The suite's folder. It is made if need be.")] = DEFAULT_SUITE,
) -> None:
    folder = create_kernel(suite, name)
    results.print(f"Made {folder / MANIFEST_FILE} and {folder / SOURCE_FILE}. Edit them, then:", soft_wrap=True)
    where = [] if suite == DEFAULT_SUITE else [str(suite)]
    for command in "check", "bench":
        words = ["montfleet", command, *where, "--kernel", folder.name]
        results.print(" ", shlex.join(words), soft_wrap=True)

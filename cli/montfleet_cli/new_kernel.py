"""`new-kernel`: starts a kernel from a template that passes the gate and needs nothing else of its suite."""

import shlex
from pathlib import Path
from typing import Annotated

import typer
from pydantic import TypeAdapter, ValidationError

from montfleet_cli.terminal import results
from montfleet_core.errors import UserError
from montfleet_core.model import Name
from montfleet_core.suite.kernels import DEFAULT_SUITE_FOLDER, FIELDS_FILE, MANIFEST_FILE, SOURCE_FILE

DEFAULT_SUITE = Path(DEFAULT_SUITE_FOLDER)
TEMPLATE = Path(__file__).with_name("kernel_template")


def new_kernel(
    name: Annotated[str, typer.Argument(help="The kernel's name, which is also its folder's.")],
    suite: Annotated[Path, typer.Option(help="The suite's folder. It is made if need be.")] = DEFAULT_SUITE,
) -> None:
    """Start a kernel, from one that already passes the gate."""
    name = _checked(name)
    folder = _free_folder(suite, name)
    folder.mkdir(parents=True)
    for file in MANIFEST_FILE, SOURCE_FILE:
        (folder / file).write_bytes((TEMPLATE / file).read_bytes())

    where = [] if suite == DEFAULT_SUITE else [str(suite)]
    results.print(f"Made {folder / MANIFEST_FILE} and {folder / SOURCE_FILE}. Edit them, then:", soft_wrap=True)
    for command in "check", "bench":
        results.print(" ", shlex.join(["montfleet", command, *where, "--kernel", name]), soft_wrap=True)


def _checked(name: str) -> str:
    try:
        return TypeAdapter(Name).validate_python(name)
    except ValidationError:
        raise UserError(
            f"{name!r} cannot name a kernel: use up to 64 letters, digits and _.+-, starting with a letter or digit"
        ) from None


def _free_folder(suite: Path, name: str) -> Path:
    if suite.exists() and not suite.is_dir():
        raise UserError(f"{suite} is not a folder")
    if (suite / MANIFEST_FILE).exists():
        raise UserError(f"{suite} is a kernel, not a suite: give the folder above it")
    if name in (FIELDS_FILE, MANIFEST_FILE):
        raise UserError(f"{name!r} cannot name a kernel: suites have files of that name")
    # Filters ignore letter case, and so do some file systems.
    if taken := [path for path in suite.glob("*") if path.name.lower() == name]:
        raise UserError(f"{taken[0]} already exists: choose another name")
    return suite / name

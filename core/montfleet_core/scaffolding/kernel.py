"""Starts a kernel from a template that passes the gate and needs nothing else of its suite."""

from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from montfleet_core.errors import UserError
from montfleet_core.model import Name
from montfleet_core.suite.kernels import FIELDS_FILE, MANIFEST_FILE, SOURCE_FILE

_TEMPLATE = Path(__file__).with_name("kernel_template")
TEMPLATE_FILES = _TEMPLATE / MANIFEST_FILE, _TEMPLATE / SOURCE_FILE


def create_kernel(suite: Path, name: str) -> Path:
    """Returns its folder, whose name is the kernel's, in lower case."""
    folder = _free_folder(suite, _valid_name(name))
    folder.mkdir(parents=True)
    for template in TEMPLATE_FILES:
        (folder / template.name).write_bytes(template.read_bytes())
    return folder


def _valid_name(name: str) -> str:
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

"""A crate that depends on one of the project's."""

import posixpath
import tomllib
from collections.abc import Iterator
from typing import Any

from montfleet_core.errors import UserError
from montfleet_core.scaffolding.wrappers.skeleton import MANIFEST, Project, Skeleton, likeliest, quoted

_CARGO_FILE = "Cargo.toml"
_CRATE = """\
[package]
name = "kernel"
version = "0.0.0"
edition = "2021"

[workspace]  # So that your own workspace does not claim it.

[dependencies]
{name} = {{ path = {path} }}
"""
_SOURCE = """\
// In memory an element must be its limbs, least significant first, in Montgomery form.
compile_error!("name your field's type here, and delete this line");
use {name}::Fr as Element;

#[no_mangle]
unsafe extern "C" fn mont_mul(z: *mut Element, x: *const Element, y: *const Element) {{
    *z = *x * *y;
}}
"""


def skeleton_for(project: Project) -> Skeleton | None:
    folders = (posixpath.dirname(file) for file in project.files if posixpath.basename(file) == _CARGO_FILE)
    libraries = [folder for folder in folders if posixpath.join(folder, "src/lib.rs") in project.files]
    if _CARGO_FILE not in project.files or (folder := likeliest(libraries)) is None:
        return None
    name = _manifest(project, folder).get("package", {}).get("name", "yours")
    files = {
        "kernel.toml": MANIFEST,
        _CARGO_FILE: _CRATE.format(name=quoted(name), path=quoted(project.from_kernel(folder))) + _profile(project),
        "src/lib.rs": _SOURCE.format(name=name.replace("-", "_")),
        ".gitignore": "/target\n!Cargo.lock\n",
    }
    parts = _CARGO_FILE, "src", "build.rs", "README.md"
    crates = _with_path_dependencies(project, folder)
    borrowed = project.existing(_CARGO_FILE, *(posixpath.join(crate, part) for crate in crates for part in parts))
    step = f"name your field's type in {project.kernel_folder}/src/lib.rs, and run `cargo generate-lockfile` there"
    return Skeleton("Cargo", files, list(dict.fromkeys(borrowed)), step)


def _profile(project: Project) -> str:
    """The kernel is a workspace of its own, and would otherwise be built unlike the code that is shipped."""
    settings = _manifest(project, "").get("profile", {}).get("release", {})
    return "\n[profile.release]  # A copy of your own.\n" + "".join(_as_toml(settings)) if settings else ""


def _as_toml(table: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _as_toml(value, f"{prefix}{quoted(key)}.")
        else:
            yield f"{prefix}{quoted(key)} = {quoted(value)}\n"


def _with_path_dependencies(project: Project, first: str) -> list[str]:
    crates = [first]
    for crate in crates:  # It grows as it is read.
        found = (posixpath.normpath(each).removeprefix(".") for each in _path_dependencies(project, crate))
        present = (each for each in found if posixpath.join(each, _CARGO_FILE) in project.files)
        crates += dict.fromkeys(each for each in present if each not in crates)
    return crates


def _path_dependencies(project: Project, crate: str) -> Iterator[str]:
    manifest, shared = _manifest(project, crate), _manifest(project, "").get("workspace", {}).get("dependencies", {})
    for table in manifest, *manifest.get("target", {}).values():
        for name, dependency in (table.get("dependencies", {}) | table.get("build-dependencies", {})).items():
            is_shared = isinstance(dependency, dict) and dependency.get("workspace")
            home, given = ("", shared.get(name)) if is_shared else (crate, dependency)
            if isinstance(given, dict) and "path" in given:
                yield posixpath.join(home, given["path"])


def _manifest(project: Project, folder: str) -> dict[str, Any]:
    path = posixpath.join(folder, _CARGO_FILE)
    try:
        return tomllib.loads(project.read(path))
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path}: {error}") from None

"""Kernels that their language's own tool builds: a Cargo crate, or a Go package."""

from collections.abc import Collection
from enum import StrEnum

from montfleet_core.errors import UserError
from montfleet_core.suite.manifest import Manifest

CARGO_LOCK = "Cargo.lock"

# Beside one of these, a package's file is there for an editor or a generator.
_OTHER_FORMS = "kernel.c", "kernel.cpp", "kernel.rs", "kernel.wasm"


class Package(StrEnum):
    """By the file that makes a folder one."""

    CARGO = "Cargo.toml"
    GO = "go.mod"


def packages_in(paths: Collection[str], folder: str) -> list[Package]:
    if any(f"{folder}/{name}" in paths for name in _OTHER_FORMS):
        return []
    return [package for package in Package if f"{folder}/{package}" in paths]


def check_package(paths: Collection[str], folder: str, shown_path: str, manifest: Manifest) -> None:
    packages = packages_in(paths, folder)
    if len(packages) > 1:
        raise UserError(f"{shown_path}: its folder has both {' and '.join(packages)}: keep one")
    if Package.CARGO in packages and f"{folder}/{CARGO_LOCK}" not in paths:
        raise UserError(
            f"{shown_path}: {Package.CARGO} needs a {CARGO_LOCK} beside it that git does not ignore: "
            "run `cargo generate-lockfile` there"
        )
    has_defines = any(each.defines for each in (manifest, *manifest.variants.values()))
    if manifest.include or manifest.sources or manifest.generate or has_defines:
        raise UserError(f"{shown_path}: include, sources, generate and defines are for C, and not for a {packages[0]}")

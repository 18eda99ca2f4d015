"""A suite: a folder of kernels, the files that they share, and the fields that they serve."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from montfleet_core.errors import UserError, unknown_name
from montfleet_core.suite.borrowing import SUITE_FILE
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.cases import LIBRARY_PREFIX, is_library
from montfleet_core.suite.contract import Contract, Refusal, derive_contract
from montfleet_core.suite.fields import BUILT_IN_FIELDS, Field, read_fields
from montfleet_core.suite.manifest import Manifest, Variant, read_manifest
from montfleet_core.suite.sources import with_includes
from montfleet_core.targets import Target

DEFAULT_SUITE_FOLDER = "kernels"
MANIFEST_FILE = "kernel.toml"
SOURCE_FILE = "kernel.c"
RUST_FILE = "kernel.rs"
FIELDS_FILE = "fields.toml"
MAX_RECIPES = 10_000

_COMPILED = (".c", ".S", ".s")


@dataclass(frozen=True, eq=False)
class Kernel:
    name: str
    manifest_path: str
    manifest: Manifest
    variants: Mapping[str, Variant]
    sources: Bundle  # Its folder and whatever that includes: the compiler sees nothing else of the suite.
    include_folders: Sequence[str]
    units: Sequence[str]  # C and assembly files beside kernel.c, each compiled on its own.

    def has(self, file: str) -> bool:
        return f"{self.name}/{file}" in self.sources.files


@dataclass(frozen=True, eq=False)
class Recipe:
    """One variant of a kernel on one field. With a target, it makes one build."""

    kernel: Kernel
    variant: Variant
    field: Field

    @cached_property
    def contract(self) -> Contract | Refusal:
        if not self.is_offered:
            return Refusal("its manifest does not list this field")
        return derive_contract(self.kernel.manifest_path, self.variant, self.field)

    @property
    def is_offered(self) -> bool:
        return self.variant.settings.fields is None or self.field.name in self.variant.settings.fields

    @property
    def key(self) -> tuple[str, str, str]:
        return self.kernel.name, self.variant.name, self.field.name

    def objects_folder(self, target: Target) -> str:
        return f"{self.kernel.name}/{self.field.name}/{target}/{self.variant.table}+{self.variant.reduction}"

    def objects(self, target: Target) -> list[bytes]:
        """Machine code that comes ready made, as only a library's may."""
        files, folder = self.kernel.sources.files, f"{self.objects_folder(target)}/"
        return [files[path] for path in sorted(files) if path.startswith(folder) and is_library(self.kernel.name)]

    def __str__(self) -> str:
        return " ".join(self.key)


@dataclass(frozen=True, eq=False)
class Suite:
    kernels: Mapping[str, Kernel]
    fields: Mapping[str, Field]

    @classmethod
    def from_folder(cls, folder: Path) -> Self:
        return cls.from_bundle(Bundle.from_folder(folder), str(folder))

    @classmethod
    def from_bundle(cls, bundle: Bundle, origin: str) -> Self:
        """Reads and checks every manifest. `origin` is the suite's folder, as messages should name it."""
        fields = dict(BUILT_IN_FIELDS)
        for path, content in bundle.files.items():
            if path.lower() == FIELDS_FILE:
                fields |= read_fields(f"{origin}/{path}", content)
        suite = cls({kernel.name: kernel for kernel in _read_kernels(bundle, origin)}, fields)
        suite._check(origin)
        return suite

    @classmethod
    def as_base(cls, bundle: Bundle) -> Self | None:
        """None for a suite that is missing or broken: the head may be the very commit that mends it."""
        try:
            return cls.from_bundle(bundle, "base")
        except UserError:
            return None

    @cached_property
    def recipes(self) -> Mapping[tuple[str, str, str], Recipe]:
        recipes = (
            Recipe(kernel, variant, field)
            for field in self.fields.values()
            for kernel in self.kernels.values()
            for variant in kernel.variants.values()
        )
        return {recipe.key: recipe for recipe in recipes}

    def counterpart(self, recipe: Recipe) -> Recipe | None:
        """What this suite has in the place of another suite's recipe, perhaps under a former name."""
        for name in recipe.kernel.name, *recipe.kernel.manifest.former_names:
            if name in self.kernels:
                found = self.recipes.get((name, recipe.variant.name, recipe.field.name))
                return found if found and found.is_offered else None
        return None

    def _check(self, origin: str) -> None:
        if not self.kernels:
            raise UserError(
                f"{origin}: no kernels here. A kernel is a folder in it with {MANIFEST_FILE} and {SOURCE_FILE}"
            )
        if sum(len(kernel.variants) for kernel in self.kernels.values()) * len(self.fields) > MAX_RECIPES:
            raise UserError(f"{origin}: variants times fields come to more than {MAX_RECIPES} builds")
        for kernel in self.kernels.values():
            for variant in kernel.variants.values():
                for name in variant.settings.fields or ():
                    if name not in self.fields:
                        problem = unknown_name("field", name, self.fields)
                        raise UserError(f"{kernel.manifest_path}: fields: {problem}")
        for recipe in self.recipes.values():
            _ = recipe.contract  # A bad formula is a bad manifest: say so now, not in the middle of a job.


def _read_kernels(bundle: Bundle, origin: str) -> Iterator[Kernel]:
    top_files = [(*path.split("/"), path) for path in sorted(bundle.files) if path.count("/") == 1 and path[0] != "."]
    manifests = {folder: path for folder, file, path in top_files if file.lower() == MANIFEST_FILE}
    for folder, file, _ in top_files:
        if file in (SOURCE_FILE, RUST_FILE) and folder not in manifests:
            raise UserError(f"{origin}/{folder}: it has a {file} but no {MANIFEST_FILE}")
    for folder, path in manifests.items():
        if is_library(folder.lower()):
            raise UserError(f"{origin}/{folder}: names that start with {LIBRARY_PREFIX} belong to outside libraries")
        yield read_kernel(bundle, folder, path, f"{origin}/{path}")


def read_kernel(bundle: Bundle, folder: str, path: str, shown_path: str) -> Kernel:
    manifest, variants = read_manifest(shown_path, bundle.files[path])

    def located(key: str, given: str) -> str:
        found = posixpath.normpath(f"{folder}/{given}")
        is_above_suite = set(found.split("/")) <= {".", ".."} and key == "include"
        if not (is_above_suite or any(f"{file}/".startswith(f"{found}/") for file in bundle.files)):
            raise UserError(f"{shown_path}: {key}: the suite has no {given}. Is it among the paths in {SUITE_FILE}?")
        return found

    include = [located("include", given) for given in manifest.include]
    listed = [located("sources", given) for given in manifest.sources]
    own = [file for file in bundle.files if file.startswith(f"{folder}/") and file != path]
    compiled = [file for file in own if file.count("/") == 1] + listed
    units = sorted({file for file in compiled if file.endswith(_COMPILED)} - {f"{folder}/{SOURCE_FILE}"})
    return Kernel(folder, shown_path, manifest, variants, with_includes(bundle, own + listed, include), include, units)

"""A suite: a folder of kernels, the files that they share, and the fields that they serve."""

import dataclasses
import hashlib
import posixpath
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Self

from montfleet_core.errors import UserError, shortened, unknown_name
from montfleet_core.limits import limited
from montfleet_core.operations import Op
from montfleet_core.suite.borrowing import SUITE_FILE, is_borrowed, read_threshold
from montfleet_core.suite.budget import Budget, OverBudget, Sharing
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.cases import LIBRARY_PREFIX, WHOLE_SUITE, Case, RecipeKey, is_library, is_wanted
from montfleet_core.suite.contract import Contract, Contracts, Refusal
from montfleet_core.suite.fields import BUILT_IN_FIELDS, FIELDS_ON_REQUEST, Field, read_fields
from montfleet_core.suite.generators import with_outputs
from montfleet_core.suite.languages import CPP_FILE, WASM_FILE, units_among, why_unusable
from montfleet_core.suite.languages import SOURCE_FILE as SOURCE_FILE
from montfleet_core.suite.manifest import Manifest, Variant, read_manifest, variants_of
from montfleet_core.suite.packages import Package, check_package, packages_in
from montfleet_core.suite.sources import IncludeFinder
from montfleet_core.targets import Target

DEFAULT_SUITE_FOLDER = "kernels"
MANIFEST_FILE = "kernel.toml"
RUST_FILE = "kernel.rs"
FIELDS_FILE = "fields.toml"
MAX_RECIPES = 20_000
MAX_NAME_BYTES = 255  # Of a file or a folder, on every file system.
MAX_PATH_BYTES = 3_000  # Linux takes 4,096, with the build's folder.

_NO_FILES = Bundle({})
_SEEN_FILE_WORK = 10_000
_VARIANT_WORK = 40_000
_HINT_WORK = 1_000  # For each pair of characters that a search for a close name may compare.

Manifest.model_rebuild()  # Now, or each child process that reads a suite would build its validator anew.


@dataclass(frozen=True, eq=False)
class Kernel:
    name: str
    manifest_path: str
    manifest: Manifest
    variants: Mapping[str, Variant]
    sources: Bundle  # Its folder and whatever that includes: the compiler sees nothing else of the suite.
    include_folders: Sequence[str]
    units: Sequence[str]  # C, C++ and assembly files beside kernel.c, each compiled on its own.
    unusable: str = ""  # What is wrong with its `sources`. That fails its builds, so an old commit is still read.
    prefix: str = "mont"  # Of its entry points. Only an export has another.
    _recipes: dict[Field, list["Recipe"]] = dataclasses.field(default_factory=dict, init=False, repr=False)

    @property
    def names(self) -> list[str]:
        """Its own, and then those that it has had."""
        return [self.name, *self.manifest.former_names]

    def recipes_on(self, field: Field) -> list["Recipe"]:
        """Always the same ones, so that each contract is worked out once."""
        if field not in self._recipes:
            self._recipes[field] = [Recipe(self, variant, field) for variant in self.variants.values()]
        return self._recipes[field]

    def has(self, file: str) -> bool:
        return f"{self.name}/{file}" in self.sources.files

    @property
    def package(self) -> Package | None:
        return next(iter(packages_in(self.sources.files, self.name)), None)


@dataclass(frozen=True, eq=False)
class Recipe:
    """One variant of a kernel on one field. With a target, it makes one build."""

    kernel: Kernel
    variant: Variant
    field: Field
    _contract: list[Contract | Refusal] = dataclasses.field(default_factory=list, init=False, repr=False)

    @property
    def contract(self) -> Contract | Refusal:
        try:
            return self._contract[0] if self._contract else self.work_out(Contracts(), Budget())
        except (UserError, OverBudget) as error:
            if not self.is_on_request:
                raise
            self._contract.append(Refusal(str(error)))  # Its manifest never claimed this field.
            return self._contract[0]

    def work_out(self, contracts: Contracts, budget: Budget) -> Contract | Refusal:
        """Only the first time costs anything."""
        if not self._contract:
            self._contract.append(
                contracts.derive(self.kernel.manifest_path, self.variant, self.field, budget)
                if self.is_offered
                else Refusal("its manifest does not list this field")
            )
        return self._contract[0]

    @property
    def is_offered(self) -> bool:
        if self.variant.settings.fields is None:  # A library is built before anyone can ask for a field.
            return not (self.field.is_on_request and is_library(self.kernel.name))
        return self.field.name in self.variant.settings.fields

    @property
    def is_on_request(self) -> bool:
        """Whether it is built only in a run that names its field."""
        return self.field.is_on_request and self.variant.settings.fields is None

    @property
    def is_usual(self) -> bool:
        return self.is_offered and not self.is_on_request

    @property
    def further_ops(self) -> list[Op]:
        return self.variant.settings.further_ops(self.field.modulus)

    @property
    def timed_ops(self) -> list[Op]:
        return self.variant.settings.timed_ops(self.field.modulus)

    @property
    def key(self) -> RecipeKey:
        return self.kernel.name, self.variant.name, self.field.name

    def objects_folder(self, target: Target) -> str:
        return f"{self.kernel.name}/{self.field.name}/{target}/{self.variant.table}+{self.variant.reduction}"

    def objects(self, target: Target) -> list[bytes]:
        """Machine code that comes ready made, as only a library's may."""
        files, folder = self.kernel.sources.files, f"{self.objects_folder(target)}/"
        return [files[path] for path in sorted(files) if path.startswith(folder) and is_library(self.kernel.name)]

    def absence_file(self, target: Target) -> str:
        return f"{self.objects_folder(target)}.absent"

    def why_absent(self, target: Target) -> str:
        """Empty, unless it is a library's, and was left out when that was installed."""
        files = self.kernel.sources.files
        return files.get(self.absence_file(target), b"").decode() if is_library(self.kernel.name) else ""

    def __str__(self) -> str:
        return " ".join(self.key)


@dataclass(frozen=True, eq=False)
class Suite:
    kernels: Mapping[str, Kernel]
    fields: Mapping[str, Field]
    # Why each of the other kernels cannot be read. What spoils them all stands under WHOLE_SUITE.
    problems: Mapping[str, str] = dataclasses.field(default_factory=dict)
    bundle: Bundle = _NO_FILES
    threshold: float | None = None  # In percent.

    @classmethod
    def from_folder(cls, folder: Path) -> Self:
        return cls.from_bundle(Bundle.from_folder(folder), str(folder))

    @classmethod
    def from_bundle(cls, bundle: Bundle, origin: str) -> Self:
        """Raises UserError unless every kernel can be read."""
        suite = cls.read(bundle, origin)
        suite.require_readable()
        return suite

    @classmethod
    def read(cls, bundle: Bundle, origin: str, only: Collection[str] = ()) -> Self:
        """A bad manifest costs only its own kernel. `origin` is the suite's folder, as messages should name it.

        If `only` names some of its kernels, in any letter case, the suite has no others.
        """
        return limited(origin, partial(cls.read_in_this_process, bundle, origin, only))

    @classmethod
    def read_in_this_process(cls, bundle: Bundle, origin: str, only: Collection[str] = ()) -> Self:
        budget = Budget()
        try:
            fields = _read_fields(bundle, origin, budget)
            threshold = read_threshold(bundle.files, origin, budget)
            kernels, problems = _read_kernels(bundle, origin, only, fields, budget)
            if bundle.is_replayed:
                kernels = _those_that_borrow(kernels, origin, problems)
        except (UserError, OverBudget) as error:
            return cls({}, BUILT_IN_FIELDS | FIELDS_ON_REQUEST, {WHOLE_SUITE: _message(error, origin)}, bundle)
        return cls(kernels, fields, problems, bundle, threshold)

    @property
    def is_unreadable(self) -> bool:
        return WHOLE_SUITE in self.problems

    def require_readable(self, kernels: Collection[str] = ()) -> None:
        """Raises UserError if one of the named kernels, or with none named any kernel, cannot be read."""
        for problem in self.problems_among(kernels).values():
            raise UserError(problem)

    def problems_among(self, kernels: Collection[str]) -> dict[str, str]:
        """With no names, all of them."""
        wanted = {WHOLE_SUITE, *map(str.lower, kernels)}
        return {name: problem for name, problem in self.problems.items() if not kernels or name.lower() in wanted}

    def problem_with(self, names: Iterable[str]) -> str | None:
        """Why the kernel that goes by one of these names cannot be read, if that is so."""
        for name in *names, WHOLE_SUITE:
            if name in self.kernels or name in self.problems:
                return self.problems.get(name)
        return None

    @cached_property
    def recipes(self) -> Mapping[RecipeKey, Recipe]:
        """A field at a time."""
        recipes = (kernel.recipes_on(field) for field in self.fields.values() for kernel in self.kernels.values())
        return {recipe.key: recipe for recipe in chain.from_iterable(recipes)}

    def counterpart(self, recipe: Recipe) -> Recipe | None:
        """What this suite has in the place of a later suite's recipe, perhaps under a former name."""
        for name in recipe.kernel.names:
            if name in self.problems:
                return None
            if name in self.kernels:
                found = self.recipes.get((name, recipe.variant.name, recipe.field.name))
                return found if found and found.is_offered else None
        return None

    def lacks(self, case: Case) -> bool:
        """Whether it is sure not to have the case, under that name or a new one."""
        if case.is_unreadable:
            return self.problem_with([case.kernel]) is None
        if self.problem_with([case.kernel]):
            return False
        kernel = self.successor(case.kernel)
        recipe = self.recipes.get((kernel.name, case.variant, case.field)) if kernel else None
        return not (recipe and recipe.is_offered and case.op in recipe.timed_ops)

    def successor(self, name: str) -> Kernel | None:
        """What this suite has in the place of an earlier suite's kernel, perhaps under a new name."""
        renamed = (each for each in self.kernels.values() if name in each.names)
        return self.kernels.get(name) or next(renamed, None)


def _read_fields(bundle: Bundle, origin: str, budget: Budget) -> dict[str, Field]:
    if bundle.problem:
        raise UserError(bundle.problem)
    fields = dict(BUILT_IN_FIELDS)
    for path, content in bundle.files.items():
        if path.lower() == FIELDS_FILE:
            fields |= read_fields(f"{origin}/{path}", content, budget)
    return fields | {name: field for name, field in FIELDS_ON_REQUEST.items() if name not in fields}


def _read_kernels(
    bundle: Bundle, origin: str, only: Collection[str], fields: Mapping[str, Field], budget: Budget
) -> tuple[dict[str, Kernel], dict[str, str]]:
    """Those that can be read, and why each of the rest cannot."""
    manifests = {folder: path for folder, path in _manifests_by_folder(bundle).items() if is_wanted(folder, only)}
    if not manifests:
        raise UserError(f"{origin}: no kernels here. A kernel is a folder in it with {MANIFEST_FILE} and {SOURCE_FILE}")
    finder, contracts, kernels = IncludeFinder(bundle), Contracts(), dict[str, Kernel]()

    def read(folder: str, share: Budget) -> None:
        kernels[folder] = _read_folder(finder, origin, folder, manifests[folder], share)

    def work_out(folder: str, share: Budget) -> None:
        _check_against(kernels[folder], fields, contracts, share)

    problems = Sharing(budget, read, keep=budget.left // 4).run(manifests)
    usual_fields = sum(not field.is_on_request for field in fields.values())
    if sum(len(kernel.variants) for kernel in kernels.values()) * usual_fields > MAX_RECIPES:
        raise UserError(f"{origin}: variants times fields come to more than {MAX_RECIPES} builds")
    problems |= Sharing(budget, work_out).run(kernels)
    return (
        {folder: kernels[folder] for folder in manifests if folder not in problems},
        {_storable(folder): _message(problems[folder], f"{origin}/{folder}") for folder in sorted(problems)},
    )


def _those_that_borrow(kernels: Mapping[str, Kernel], origin: str, problems: Collection[str]) -> dict[str, Kernel]:
    """Any other is all today's code, and would be given a past that it never had."""
    kept = {name: kernel for name, kernel in kernels.items() if any(map(is_borrowed, kernel.sources.files))}
    if not (kept or problems):
        raise UserError(f"{origin}: the commit has no suite, nor any file that one of today's kernels reads")
    return kept


def _message(problem: UserError | OverBudget, place: str) -> str:
    """What a user wrote may be quoted in it, and PostgreSQL stores no NUL."""
    text = str(problem.at(place) if isinstance(problem, OverBudget) else problem)
    return text if text.isprintable() else "".join(c if c.isprintable() else "\ufffd" for c in text)


def _storable(folder: str) -> str:
    """The name under which a kernel's problem is reported, even if the problem is its name."""
    if len(folder.encode()) <= MAX_NAME_BYTES:
        return folder
    return f"{folder[:40]}...{hashlib.sha256(folder.encode()).hexdigest()[:8]}"


def kernel_names(bundle: Bundle) -> list[str]:
    """Whether or not they can be read. Nothing that a user wrote is evaluated."""
    return list(_manifests_by_folder(bundle))


def _manifests_by_folder(bundle: Bundle) -> dict[str, str | None]:
    """None for a folder that has a kernel's source and no manifest."""
    manifests: dict[str, str | None] = {}
    for path in sorted(bundle.files):
        folder, _, file = path.partition("/")
        if folder != ".." and file.lower() == MANIFEST_FILE:
            manifests[folder] = path
        elif folder != ".." and file in (SOURCE_FILE, RUST_FILE, CPP_FILE):
            manifests.setdefault(folder, None)
    return manifests


def _read_folder(finder: IncludeFinder, origin: str, folder: str, manifest_path: str | None, budget: Budget) -> Kernel:
    _check_name(origin, folder)
    if manifest_path is None:
        source = next(each for each in (SOURCE_FILE, RUST_FILE, CPP_FILE) if f"{folder}/{each}" in finder.bundle.files)
        raise UserError(f"{origin}/{folder}: it has a {source} but no {MANIFEST_FILE}")
    if is_library(folder.lower()):
        raise UserError(f"{origin}/{folder}: names that start with {LIBRARY_PREFIX} belong to outside libraries")
    kernel = _read_kernel(finder, folder, manifest_path, f"{origin}/{manifest_path}", budget)
    for path in kernel.sources.files:
        _check_name(origin, path)
    return kernel


def _check_name(origin: str, path: str) -> None:
    """An agent must be able to write it, and the server to store it."""
    if len(encoded := path.encode()) > MAX_PATH_BYTES:
        raise UserError(f"{origin}/{shortened(path)}: a path has at most {MAX_PATH_BYTES} bytes")
    if len(encoded) > MAX_NAME_BYTES and max(map(len, encoded.split(b"/"))) > MAX_NAME_BYTES:
        raise UserError(f"{origin}/{shortened(path)}: the name of a file or folder has at most {MAX_NAME_BYTES} bytes")


def _check_against(kernel: Kernel, fields: Mapping[str, Field], contracts: Contracts, budget: Budget) -> None:
    for variant in kernel.variants.values():
        for name in variant.settings.fields or ():
            if name not in fields:
                budget.spend(_HINT_WORK * len(name) * sum(map(len, fields)))
                raise UserError(f"{kernel.manifest_path}: fields: {unknown_name('field', name, fields)}")
    recipes = [recipe for field in fields.values() for recipe in kernel.recipes_on(field) if recipe.is_usual]
    for number, recipe in enumerate(recipes):
        try:
            recipe.work_out(contracts, budget)  # A bad formula is a bad manifest: say so now, and not within a job.
        except OverBudget as stop:
            stop.progress = Fraction(number, len(recipes))
            raise


def read_kernel(bundle: Bundle, folder: str, path: str, shown_path: str) -> Kernel:
    """In this process, and so only for montfleet's own manifests."""
    return _read_kernel(IncludeFinder(bundle), folder, path, shown_path, Budget())


def _read_kernel(finder: IncludeFinder, folder: str, path: str, shown_path: str, budget: Budget) -> Kernel:
    manifest = read_manifest(shown_path, finder.bundle.files[path], budget)
    budget.spend(_VARIANT_WORK * len(manifest.variants))
    visible = _seen_by_generators(finder.bundle, folder, manifest, shown_path, budget) or finder.bundle
    if f"{folder}/{WASM_FILE}" in visible.files and "targets" not in manifest.model_fields_set:
        manifest = manifest.model_copy(update={"targets": {Target.WASM32: []}})
    variants = variants_of(shown_path, manifest)

    if packages_in(finder.bundle.files, folder):
        check_package(finder.bundle.files, folder, shown_path, manifest)
        sources = _all_but_other_kernels(finder.bundle, folder, budget)
        return Kernel(folder, shown_path, manifest, variants, sources, (), ())
    if any(variant.settings.features for variant in variants.values()):
        raise UserError(f"{shown_path}: features: they are for a Cargo.toml or a go.mod. A CPU's go in `targets`")

    def located(key: str, given: str) -> str:
        found = posixpath.normpath(f"{folder}/{given}")
        is_above_suite = set(found.split("/")) <= {".", ".."} and key == "include"
        if not (is_above_suite or found in visible.files or visible.paths_in(found)):
            raise UserError(f"{shown_path}: {key}: the suite has no {given}. Is it among the paths in {SUITE_FILE}?")
        return found

    include = [located("include", given) for given in manifest.include]
    listed = {given: located("sources", given) for given in manifest.sources}
    own = [file for file in visible.paths_in(folder) if file != path]
    units = units_among(folder, own, listed.values())
    sources = visible if manifest.generate else finder.with_includes([*own, *listed.values()], include, budget)
    unusable = why_unusable(folder, listed, units, sources, budget)
    return Kernel(folder, shown_path, manifest, variants, sources, include, units, unusable)


def _seen_by_generators(
    bundle: Bundle, folder: str, manifest: Manifest, shown_path: str, budget: Budget
) -> Bundle | None:
    """None if it has no generator."""
    if not manifest.generate:
        return None
    try:
        return with_outputs(_all_but_other_kernels(bundle, folder, budget), folder, manifest)
    except UserError as error:
        raise UserError(f"{shown_path}: generate: output: {error}") from None


def _all_but_other_kernels(bundle: Bundle, folder: str, budget: Budget) -> Bundle:
    """What a generator or a build script sees, since no scan can tell what a program reads."""
    budget.spend(_SEEN_FILE_WORK * len(bundle.files))
    manifests = _manifests_by_folder(bundle)
    own_manifest = manifests.pop(folder)
    files = {
        path: content
        for path, content in bundle.files.items()
        if path.partition("/")[0] not in manifests and path != own_manifest and path.lower() != SUITE_FILE
    }
    return Bundle(files, is_replayed=bundle.is_replayed)

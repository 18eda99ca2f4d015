"""Builds kernels and executors, each only once for the same inputs."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from montfleet_agent.build import generating, rust
from montfleet_agent.build.comments import digest_without_comments
from montfleet_agent.build.header import generate_header
from montfleet_agent.build.linked import Linked
from montfleet_agent.build.macos import build_mac_executor
from montfleet_agent.build.packages.building import package_digest, package_objects
from montfleet_agent.build.plain_c import is_plain_c
from montfleet_agent.build.preprocessed import preprocessed_digest
from montfleet_agent.build.toolchain import BuildError, BuildTimeout, Toolchain
from montfleet_agent.build.units import compile_units
from montfleet_agent.build.wasm.joining import link_with_module
from montfleet_agent.cache import Cache, digest, digest_files
from montfleet_agent.harness import HARNESS_FOLDER
from montfleet_agent.sandbox import detect_sandbox
from montfleet_agent.trouble import MachineTrouble, scratch_folder
from montfleet_core.judging.checks import Traits
from montfleet_core.suite.contract import Contract
from montfleet_core.suite.kernels import RUST_FILE, Kernel, Recipe
from montfleet_core.suite.languages import WASM_FILE, is_cpp
from montfleet_core.suite.layout import USUAL_NONRESIDUE
from montfleet_core.targets import Target

MAX_IMAGE_BYTES = 8 * 2**20
MAX_OBJECT_BYTES = 32 * 2**20  # For all of a kernel's files together.

_HARNESS_SOURCES = (*HARNESS_FOLDER.rglob("*.[ch]"), *HARNESS_FOLDER.glob("*.ld"))
BUILDER_VERSION = digest_files(*_HARNESS_SOURCES, *Path(__file__).parent.rglob("*.py"))

_UNKNOWN = b"unknown"

# Gives another recipe that is sure to have the same machine code. It is asked only for a build that is not at hand.
TwinFinder = Callable[[Recipe], Recipe | None]


def _no_twin(_: Recipe) -> None:
    return None


@dataclass(frozen=True, eq=False)
class Build:
    recipe: Recipe
    contract: Contract
    image: bytes
    entry_points: Mapping[str, int]
    why_not_followed: str = ""
    link_map: str = ""

    @cached_property
    def hash(self) -> str:
        """Faults are kept by this, and code that is wrong in one form or extension may be right in another."""
        layout = self.contract.layout
        extension = [] if layout.nonresidue == USUAL_NONRESIDUE else [str(layout.nonresidue)]
        return digest(self.image, *["plain"] * layout.is_plain, *extension)

    @property
    def lanes(self) -> int:
        return self.recipe.variant.settings.lanes

    @property
    def traits(self) -> Traits:
        modulus = self.contract.layout.modulus
        return Traits(
            reduction=self.recipe.variant.reduction,
            lanes=self.lanes,
            input_bound=min(self.contract.input_limit, modulus << 64) / modulus,
            output_bound=self.contract.output_limit / modulus,
            is_plain=self.contract.layout.is_plain,
        )


@contextmanager
def _building_harness() -> Iterator[Path]:
    """The sources are the agent's own, so a failure is the machine's."""
    try:
        with scratch_folder("build") as folder:
            yield folder
    except BuildError as error:
        raise MachineTrouble(f"this machine's compiler does not work: even the harness {error.reason}") from None


class Builder:
    def __init__(self, toolchain: Toolchain, cache: Cache, *, warnings_are_errors: bool = False) -> None:
        self.toolchain, self.cache = toolchain, cache
        self._pinned = toolchain.for_harness
        self._strictness = ("-Werror",) if warnings_are_errors else ()

    @classmethod
    def for_this_machine(cls, cache_folder: Path | None = None, *, warnings_are_errors: bool = False) -> Self:
        return cls(Toolchain(detect_sandbox()), Cache(cache_folder), warnings_are_errors=warnings_are_errors)

    def with_toolchain(self, toolchain: Toolchain) -> Self:
        return type(self)(toolchain, self.cache, warnings_are_errors=bool(self._strictness))

    def lacks(self, recipe: Recipe, target: Target) -> str | None:
        """Why this machine cannot build it, for which the kernel is not to blame."""
        kernel = recipe.kernel
        if kernel.has(RUST_FILE) and (lack := rust.lacks(target)):
            return lack
        if any(map(is_cpp, kernel.units)) and not self.toolchain.has_cpp:
            return f"the agent's {self.toolchain.family} has no C++ compiler or no C++ headers"
        return generating.lacks(kernel, target)

    def inputs_digest(self, recipe: Recipe, contract: Contract, target: Target) -> str:
        """Equal digests make equal builds, so this shows a kernel to be untouched without compiling it."""
        kernel, settings = recipe.kernel, recipe.variant.settings
        options = settings.targets[target], settings.defines, kernel.include_folders, kernel.units, kernel.unusable
        rustc = rust.find_rustc() if kernel.has(RUST_FILE) else None
        header = generate_header(recipe.variant, contract)
        tools = generating.generator_inputs(recipe, contract, target), package_digest(recipe, target)
        return digest(self._sources_digest(kernel), header, repr((options, rustc)), *tools, *recipe.objects(target))

    def preprocesses_alike(self, one: Recipe, other: Recipe, target: Target) -> bool:
        """Whether the compiler would see the same tokens of both, and so make the same build."""
        found = self._preprocessed(one, target)
        return found != _UNKNOWN and not self._strictness and found == self._preprocessed(other, target)

    def kernel(self, recipe: Recipe, contract: Contract, target: Target, find_twin: TwinFinder = _no_twin) -> Build:
        """Raises BuildError if the kernel is at fault, and MachineTrouble otherwise."""
        linked = Linked.unpack(self._packed(recipe, contract, target, find_twin))
        entry_points = linked.entry_points(recipe.kernel.prefix, recipe.further_ops)
        return Build(recipe, contract, linked.image, entry_points, linked.why_not_followed, linked.link_map)

    def executor(self, target: Target) -> bytes:
        """The program that runs plans on Linux and Android."""

        def make() -> bytes:
            with _building_harness() as folder:
                main = self._pinned.compile(folder, HARNESS_FOLDER / "executor.c", target, (), "-Werror")
                return self._pinned.link_program(folder, [main, self._runtime(target)])

        return self._remembered(make, target, "executor")

    def mac_executor(self, target: Target) -> bytes:
        def make() -> bytes:
            with _building_harness() as folder:
                return build_mac_executor(folder, target)

        return self._remembered(make, target, "mac executor")

    def check_toolchain(self, target: Target) -> None:
        """Raises MachineTrouble if it cannot compile even the harness."""
        with _building_harness() as folder:
            self.toolchain.compile(folder, HARNESS_FOLDER / "runtime.c", target, ())

    def _sources_digest(self, kernel: Kernel) -> str:
        do_comments_count = self._strictness or self.toolchain.records_lines  # A comment can cause a warning.
        return kernel.sources.digest if do_comments_count else digest_without_comments(kernel)

    def _packed(self, recipe: Recipe, contract: Contract, target: Target, find_twin: TwinFinder) -> bytes:
        def make() -> bytes:
            if (twin := find_twin(recipe)) and isinstance(twin.contract, Contract):
                with suppress(BuildError):  # Its messages would name the twin's lines.
                    return self._packed(twin, twin.contract, target, _no_twin)
            return self._compile_kernel(recipe, contract, target).pack()

        return self._remembered(make, *self._inputs(recipe, contract, target), as_written=recipe.kernel.sources.digest)

    def _preprocessed(self, recipe: Recipe, target: Target) -> bytes:
        """A digest, or _UNKNOWN."""
        contract = recipe.contract
        if not (isinstance(contract, Contract) and target in recipe.variant.targets and is_plain_c(recipe.kernel)):
            return _UNKNOWN

        def make() -> bytes:
            found = preprocessed_digest(self.toolchain, recipe, contract, target)
            return found.encode() if found else _UNKNOWN

        with suppress(BuildError):
            return self._remembered(make, "preprocessed", *self._inputs(recipe, contract, target))
        return _UNKNOWN

    def _inputs(self, recipe: Recipe, contract: Contract, target: Target) -> tuple[str, ...]:
        return target, self.inputs_digest(recipe, contract, target), self.toolchain.family, self.toolchain.version

    def _runtime(self, target: Target) -> bytes:
        def make() -> bytes:
            with _building_harness() as folder:
                return self._pinned.compile(folder, HARNESS_FOLDER / "runtime.c", target, (), "-Werror")

        return self._remembered(make, target, "runtime")

    def _compile_kernel(self, recipe: Recipe, contract: Contract, target: Target) -> Linked:
        """A failure is the kernel's only if it comes again, after the compiler has been seen to work."""
        try:
            return self._make_image(recipe, contract, target)
        except BuildTimeout:
            raise
        except BuildError:
            self.check_toolchain(target)
        try:
            return self._make_image(recipe, contract, target)
        except BuildError:
            self.check_toolchain(target)  # It may have broken since.
            raise

    def _make_image(self, recipe: Recipe, contract: Contract, target: Target) -> Linked:
        package = package_objects(self.toolchain, self.cache.folder, self._remembered, recipe, target)
        objects: list[bytes] = []
        with scratch_folder("build") as folder:
            home = recipe.kernel.sources.write_to(folder)
            generating.generate(self.toolchain.sandbox, folder, home, recipe, contract, target)
            strict = bool(self._strictness)
            for made in compile_units(self.toolchain, folder, home, recipe, contract, target, strict=strict):
                objects.append(made)
                if sum(map(len, objects)) > MAX_OBJECT_BYTES:
                    raise BuildError(f"its object files are over {MAX_OBJECT_BYTES >> 20} MiB", "", is_repeatable=True)
            objects += *package, self._runtime(target)
            if target is Target.WASM32 and recipe.kernel.has(WASM_FILE):
                module = (home / recipe.kernel.name / WASM_FILE).read_bytes()
                linked = link_with_module(self.toolchain, folder, objects, module)
            else:
                linked = self.toolchain.link_image(folder, objects, target)
        if len(linked.image) > MAX_IMAGE_BYTES:
            raise BuildError(f"the build is over {MAX_IMAGE_BYTES >> 20} MiB", "", is_repeatable=True)
        return linked

    def _remembered(self, make: Callable[[], bytes], *inputs: str, as_written: str = "") -> bytes:
        """A failure names lines, so it is remembered only for the sources `as_written`."""
        key = digest(BUILDER_VERSION, self._pinned.version, *self._strictness, *inputs)
        if built := self.cache.get(f"build/{key}"):
            return built
        if failure := self.cache.get(f"failure/{key}{as_written}"):
            reason, log = failure.decode().split("\n", 1)
            raise BuildError(reason, log, is_repeatable=True)
        try:
            built = make()
        except BuildError as error:
            if error.is_repeatable:
                self.cache.put(f"failure/{key}{as_written}", f"{error.reason}\n{error.log}".encode())
            raise
        self.cache.put(f"build/{key}", built)
        return built

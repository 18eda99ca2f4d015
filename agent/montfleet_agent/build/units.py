"""Compiles each of a kernel's sources, in whichever language."""

from collections.abc import Iterator
from pathlib import Path

from montfleet_agent.build import rust
from montfleet_agent.build.header import HEADER_NAME, generate_assembly_header, generate_header
from montfleet_agent.build.toolchain import BuildError, Toolchain
from montfleet_agent.harness import HARNESS_FOLDER
from montfleet_core.suite.contract import Contract
from montfleet_core.suite.kernels import RUST_FILE, SOURCE_FILE, Recipe
from montfleet_core.suite.languages import WASM_FILE, is_assembly
from montfleet_core.targets import Target

MAX_UNITS = 16  # Each has its own allowance of time.
_IGNORE_C_FLAGS = "-Wno-unused-command-line-argument"


def compile_units(
    toolchain: Toolchain, folder: Path, suite: Path, recipe: Recipe, contract: Contract, target: Target, *, strict: bool
) -> Iterator[bytes]:
    """Object files, the harness's loops first. `suite` is where in `folder` the sources lie. Raises BuildError."""
    kernel, features, home = recipe.kernel, recipe.variant.settings.targets[target], _home(folder, suite)
    _prepare(folder, recipe, contract, target)
    flags = [*_flags(home, recipe), *["-Werror"] * strict]
    (entry, entry_flags), *others = _units(home, recipe, flags)
    yield toolchain.compile(folder, entry, target, features, *entry_flags)
    yield from recipe.objects(target)
    for source, own_flags in others:
        made = toolchain.compile(folder, source, target, features, *own_flags)
        if is_assembly(str(source)):  # In two steps, since the compiler can make no file to keep between them.
            (folder / ".unit.s").write_bytes(made)
            made = toolchain.compile(folder, ".unit.s", target, features, *flags, _IGNORE_C_FLAGS)
        yield made
    if kernel.has(RUST_FILE) and (rustc := rust.find_rustc()):
        crate = rust.generate_crate(f"{home}/{kernel.name}/{RUST_FILE}", recipe.variant, contract)
        rust_flags = "--emit=obj=-", *["-Dwarnings"] * strict
        yield rustc.compile(toolchain.sandbox, folder, crate, target, features, *rust_flags)
        (folder / ".trap.c").write_text(rust.TRAP_SOURCE)
        yield toolchain.compile(folder, ".trap.c", target, features)


def preprocess_units(
    toolchain: Toolchain, folder: Path, suite: Path, recipe: Recipe, contract: Contract, target: Target
) -> Iterator[bytes]:
    """Those in C, C++ and assembly, with their macros' definitions and no line numbers. Raises BuildError."""
    features, home = recipe.variant.settings.targets[target], _home(folder, suite)
    _prepare(folder, recipe, contract, target)
    for source, flags in _units(home, recipe, _flags(home, recipe)):
        yield toolchain.compile(folder, source, target, features, *flags, "-E", "-P", "-dD")


def _home(folder: Path, suite: Path) -> str:
    return "/".join([".", *suite.relative_to(folder).parts])


def _prepare(folder: Path, recipe: Recipe, contract: Contract, target: Target) -> None:
    kernel, ready_made = recipe.kernel, recipe.objects(target)
    if kernel.unusable:
        raise BuildError(f"does not compile: {kernel.unusable}", "", is_repeatable=True)
    if not (any(map(kernel.has, (SOURCE_FILE, RUST_FILE, WASM_FILE))) or kernel.package or kernel.units or ready_made):
        raise BuildError(f"does not compile: there is no {kernel.name}/{SOURCE_FILE}", "", is_repeatable=False)
    if len(kernel.units) >= MAX_UNITS:
        raise BuildError(f"it has over {MAX_UNITS} C, C++ and assembly files", "", is_repeatable=True)
    (folder / ".generated/assembly").mkdir(parents=True)
    (folder / ".generated" / HEADER_NAME).write_text(generate_header(recipe.variant, contract))
    (folder / ".generated/assembly/kernel.h").write_text(generate_assembly_header(recipe.variant, contract))


def _flags(home: str, recipe: Recipe) -> list[str]:
    return [
        "-I.generated",
        *(f"-I{home}/{each}".removesuffix("/.") for each in (".", *recipe.kernel.include_folders)),
        *(f"-D{name}={value}" for name, value in recipe.variant.settings.defines.items()),
        "-fbuiltin",  # So that a memcpy of fixed size becomes moves, as it would in the user's own build.
    ]


def _units(home: str, recipe: Recipe, flags: list[str]) -> Iterator[tuple[str | Path, list[str]]]:
    """Each source with its flags. Those for assembly only preprocess it."""
    kernel = recipe.kernel
    first = ["-include", f"{home}/{kernel.name}/{SOURCE_FILE}"] * kernel.has(SOURCE_FILE)
    yield HARNESS_FOLDER / "entry.c", [*flags, *first]
    for_assembly = ["-E", "-xassembler-with-cpp", "-I.generated/assembly", *flags, _IGNORE_C_FLAGS]
    for path in kernel.units:
        yield f"{home}/{path}", for_assembly if is_assembly(path) else flags

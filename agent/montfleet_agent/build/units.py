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
    kernel, settings, ready_made = recipe.kernel, recipe.variant.settings, recipe.objects(target)
    if kernel.unusable:
        raise BuildError(f"does not compile: {kernel.unusable}", "", is_repeatable=True)
    if not (any(map(kernel.has, (SOURCE_FILE, RUST_FILE, WASM_FILE))) or kernel.package or kernel.units or ready_made):
        raise BuildError(f"does not compile: there is no {kernel.name}/{SOURCE_FILE}", "", is_repeatable=False)
    if len(kernel.units) >= MAX_UNITS:
        raise BuildError(f"it has over {MAX_UNITS} C, C++ and assembly files", "", is_repeatable=True)
    home = "/".join([".", *suite.relative_to(folder).parts])
    (folder / ".generated/assembly").mkdir(parents=True)
    (folder / ".generated" / HEADER_NAME).write_text(generate_header(recipe.variant, contract))
    (folder / ".generated/assembly/kernel.h").write_text(generate_assembly_header(recipe.variant, contract))

    features = settings.targets[target]
    flags = [
        "-I.generated",
        *(f"-I{home}/{each}".removesuffix("/.") for each in (".", *kernel.include_folders)),
        *(f"-D{name}={value}" for name, value in settings.defines.items()),
        "-fbuiltin",  # So that a memcpy of fixed size becomes moves, as it would in the user's own build.
        *["-Werror"] * strict,
    ]
    first = ["-include", f"{home}/{kernel.name}/{SOURCE_FILE}"] * kernel.has(SOURCE_FILE)
    yield toolchain.compile(folder, HARNESS_FOLDER / "entry.c", target, features, *flags, *first)
    yield from ready_made
    for path in kernel.units:
        source = f"{home}/{path}"
        if is_assembly(path):  # In two steps, since the compiler can make no file to keep between them.
            options = "-E", "-xassembler-with-cpp", "-I.generated/assembly", *flags, _IGNORE_C_FLAGS
            (folder / ".unit.s").write_bytes(toolchain.compile(folder, source, target, features, *options))
            yield toolchain.compile(folder, ".unit.s", target, features, *flags, _IGNORE_C_FLAGS)
        else:
            yield toolchain.compile(folder, source, target, features, *flags)
    if kernel.has(RUST_FILE) and (rustc := rust.find_rustc()):
        crate = rust.generate_crate(f"{home}/{kernel.name}/{RUST_FILE}", recipe.variant, contract)
        rust_flags = "--emit=obj=-", *["-Dwarnings"] * strict
        yield rustc.compile(toolchain.sandbox, folder, crate, target, features, *rust_flags)
        (folder / ".trap.c").write_text(rust.TRAP_SOURCE)
        yield toolchain.compile(folder, ".trap.c", target, features)

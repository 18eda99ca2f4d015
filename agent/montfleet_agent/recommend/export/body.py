"""A kernel's own code, as one translation unit."""

from montfleet_agent.build.header import HEADER_NAME, generate_header
from montfleet_agent.harness import HARNESS_FOLDER
from montfleet_agent.recommend.export.amalgamation import CannotJoin, amalgamate
from montfleet_core.suite.contract import Contract
from montfleet_core.suite.kernels import RUST_FILE, SOURCE_FILE, Recipe
from montfleet_core.suite.languages import WASM_FILE, is_cpp

KERNEL_HEADER = "kernel.h"

_GIVEN = "(montfleet)"  # The folder of the headers that a kernel is given.


def joined_sources(recipe: Recipe, contract: Contract) -> str:
    """What the compiler sees of a build, in the order that it searches. Raises CannotJoin."""
    kernel, defines = recipe.kernel, recipe.variant.settings.defines
    if kernel.package:
        raise CannotJoin(f"it is built from a {kernel.package}")
    if kernel.has(RUST_FILE):
        raise CannotJoin("it is written in Rust")
    if kernel.has(WASM_FILE) or kernel.manifest.generate or any(map(is_cpp, kernel.units)):
        raise CannotJoin("it has C++, a WebAssembly module or a generator")
    if assembly := [path for path in kernel.units if not path.endswith(".c")]:
        raise CannotJoin(f"{assembly[0]} is an assembly file")
    given = {
        f"{_GIVEN}/{KERNEL_HEADER}": (HARNESS_FOLDER / "include" / KERNEL_HEADER).read_bytes(),
        f"{_GIVEN}/{HEADER_NAME}": generate_header(recipe.variant, contract).encode(),
    }
    main = [f"{kernel.name}/{SOURCE_FILE}"] * kernel.has(SOURCE_FILE)
    units = [*kernel.units, *main, f"{_GIVEN}/{KERNEL_HEADER}"]
    code = amalgamate({**kernel.sources.files, **given}, units, (".", *kernel.include_folders, _GIVEN), defines)
    macros = [f"#define {name} {value}\n" for name, value in defines.items()]
    return "".join(macros) + code

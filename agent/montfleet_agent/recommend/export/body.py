"""A kernel's own code, as one translation unit."""

import re
from contextlib import suppress

from montfleet_agent.build.header import HEADER_NAME, generate_header
from montfleet_agent.build.toolchain import BuildError, Toolchain
from montfleet_agent.harness import HARNESS_FOLDER
from montfleet_agent.recommend.export.amalgamation import CannotJoin, amalgamate
from montfleet_agent.trouble import scratch_folder
from montfleet_core.suite.contract import Contract
from montfleet_core.suite.kernels import RUST_FILE, SOURCE_FILE, Recipe
from montfleet_core.suite.manifest import Settings

KERNEL_HEADER = "kernel.h"

_GIVEN = "(montfleet)"  # The folder of the headers that a kernel is given.
_UNOPTIMISED_IR = "-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes"
_LINKED_IN_IR = re.compile(
    r"^define (?!internal|private|available_externally)[^@\n]*@(\w+)\(|^@(\w+) = (?!internal|private|extern)",
    re.MULTILINE,
)


def joined_sources(recipe: Recipe, contract: Contract) -> str:
    """What the compiler sees of a build, in the order that it searches. Raises CannotJoin."""
    kernel, defines = recipe.kernel, recipe.variant.settings.defines
    if kernel.has(RUST_FILE):
        raise CannotJoin("it is written in Rust")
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
    if "NDEBUG" in code and "NDEBUG" not in defines:  # Every build has it.
        macros.append("#ifndef NDEBUG\n#define NDEBUG 1\n#endif\n")
    return "".join(macros) + code


def linked_names(toolchain: Toolchain, code: str, settings: Settings) -> set[str]:
    """The functions and objects that it gives to the linker, on any of its targets. Only a compiler can tell."""
    names = set()
    with scratch_folder("export") as folder:
        (folder / SOURCE_FILE).write_bytes(code.encode(errors="surrogateescape"))
        for target, features in settings.targets.items():
            with suppress(BuildError):  # If this target matters, the gate will say what is wrong.
                listing = toolchain.compile(folder, SOURCE_FILE, target, features, *_UNOPTIMISED_IR)
                names |= {one or other for one, other in _LINKED_IN_IR.findall(listing.decode(errors="replace"))}
    return names

"""What the builder asks of a kernel that is a package, in either language."""

import threading
from collections.abc import Callable
from pathlib import Path

from montfleet_agent.build import rust
from montfleet_agent.build.packages.go.tool import find_go
from montfleet_agent.build.packages.workspace import Remember, Workspace
from montfleet_agent.build.toolchain import Toolchain
from montfleet_agent.cache import digest, digest_files
from montfleet_agent.trouble import scratch_folder
from montfleet_core.suite.kernels import Recipe
from montfleet_core.suite.packages import Package
from montfleet_core.targets import Target

_FOLDER = Path(__file__).parent
_VERSION = digest_files(*_FOLDER.rglob("*.py"), *_FOLDER.rglob("*.[cs]"), *_FOLDER.rglob("*.go"))
_C_LIBRARY = _FOLDER / "cargo/libc.c"
_ONE_AT_A_TIME = threading.Lock()  # Each uses several cores, and the fields of a variant share one.

CRASH_HINTS = {
    Package.CARGO: "A panic is a crash, and so is a system call.",
    Package.GO: "A panic is a crash. So is any use of Go's runtime or heap, and most of its standard library.",
}


def package_digest(recipe: Recipe, target: Target) -> str:
    """Of all that the package's machine code depends on. The field is no part of that."""
    kernel, settings = recipe.kernel, recipe.variant.settings
    if kernel.package is None:
        return ""
    tool = rust.find_rustc() if kernel.package is Package.CARGO else find_go()
    options = kernel.name, target, settings.targets[target], settings.features, tool
    return digest(_VERSION, kernel.sources.digest, repr(options))


def package_objects(
    toolchain: Toolchain, cache_folder: Path, remember: Remember, recipe: Recipe, target: Target
) -> list[bytes]:
    """Raises BuildError, ToolchainLacking or MachineTrouble."""
    if (package := recipe.kernel.package) is None:
        return []

    # These are slow to import, and few kernels are packages.
    from montfleet_agent.build.packages.cargo.crate import build_crate
    from montfleet_agent.build.packages.go.package import build_go_package

    build = build_crate if package is Package.CARGO else build_go_package

    def remember_in_this_version(make: Callable[[], bytes], inputs: str) -> bytes:
        return remember(make, digest(_VERSION, inputs))

    def make() -> bytes:
        with scratch_folder("package") as folder:
            place = folder, recipe.kernel.sources, recipe.kernel.name
            workspace = Workspace(toolchain.for_harness, cache_folder, remember_in_this_version, *place)
            return build(workspace, recipe.variant.settings, target)

    with _ONE_AT_A_TIME:
        made = remember(make, package_digest(recipe, target))
    if package is Package.GO or target is Target.WASM32:
        return [made]
    with scratch_folder("package") as folder:
        (folder / _C_LIBRARY.name).write_bytes(_C_LIBRARY.read_bytes())
        return [made, toolchain.for_harness.compile(folder, _C_LIBRARY.name, target, ())]

"""Compiles a crate's dependencies from the registry once, for every build that has the same manifests and lock.

That step sees the manifests, the lock and stubs for all Rust files, and its result is remembered by just those.
So one commit's build script can leave nothing for another's build.
"""

from collections.abc import Callable

from montfleet_agent.build.packages.workspace import Workspace
from montfleet_agent.build.toolchain import BuildError, BuildTimeout
from montfleet_agent.cache import digest
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.packages import CARGO_LOCK, Package

CRATES = "crates"

_STUB = b"fn main() {}\n"  # It serves as a library and as a build script.
_PACK = 'cd "$HOME" && rm -f target/*/release/*.a target/*/release/deps/*.a && tar -czf - target'
# Cargo goes by dates: the registry's crates are to be older than what is compiled, and the repository's newer.
_UNPACK = f"""(cd "$HOME" && tar -xzmof compiled.tgz && rm compiled.tgz &&
find {CRATES} -exec touch -t 200101010000 {{}} + && find target -exec touch -t 200201010000 {{}} +) || exit 1
"""


def precompile(workspace: Workspace, inputs: str, run_cargo: Callable[[Workspace, str], bytes]) -> str:
    """Returns the script that puts them in place. `run_cargo` builds, and then runs the script it is given."""
    stubs = _stubs(workspace.sources)

    def make() -> bytes:
        other = workspace.with_sources(stubs)
        (other.package / Package.CARGO).write_bytes((workspace.package / Package.CARGO).read_bytes())
        crates = (workspace.given / CRATES).rename(other.given / CRATES)
        try:
            return run_cargo(other, _PACK)
        finally:
            crates.rename(workspace.given / CRATES)

    try:
        compiled = workspace.remember(make, digest("dependencies", stubs.digest, workspace.package.name, inputs))
    except BuildTimeout:
        raise
    except BuildError:
        return ""  # The stubs may be the cause. The real build will tell.
    (workspace.given / "compiled.tgz").write_bytes(compiled)
    return _UNPACK


def _stubs(sources: Bundle) -> Bundle:
    kept = {path: text for path, text in sources.files.items() if path.endswith((Package.CARGO, CARGO_LOCK))}
    return Bundle(kept | {path: _STUB for path in sources.files if path.endswith(".rs")})

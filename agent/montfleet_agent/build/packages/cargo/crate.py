"""Builds a kernel's crate with Cargo, as a static library, in its own release profile."""

import platform
import re
import shlex
import shutil
from functools import partial
from typing import Any

from pydantic import TypeAdapter

from montfleet_agent.build import rust
from montfleet_agent.build.packages.cargo.dependencies import CRATES, precompile
from montfleet_agent.build.packages.cargo.fetching import fetch_crates, registry_crates
from montfleet_agent.build.packages.cargo.panics import with_panics_as_traps
from montfleet_agent.build.packages.workspace import JOBS, ToolchainLacking, Workspace
from montfleet_agent.build.toolchain import BuildError
from montfleet_core.errors import UserError
from montfleet_core.suite.budget import Budget, OverBudget
from montfleet_core.suite.manifest import Settings
from montfleet_core.suite.packages import CARGO_LOCK, Package
from montfleet_core.suite.tomlfile import read_toml
from montfleet_core.targets import Target

_ANY_TABLE = TypeAdapter(dict[str, Any])
_ENTRY_POINT = re.compile(rb"mont_[a-z0-9_]{1,40}(?=\0)")
_TOO_OLD = re.compile(
    r"requires rustc [\d.]+|lock file version `?\d+`? (requires|was found)|feature `edition\d+` is required"
)
_NO_LINKER = "linker `cc` not found"
# rustc's own lld finds itself through /proc, which the sandbox does not have.
_LINKER = '#!/bin/sh\nexec /usr/bin/cc "$@" -fuse-ld=bfd\n'
# It only notes a program's arguments, and analysis follows no build that has one. A crate's own have other names.
_WITHOUT_STDS_CONSTRUCTOR = "SECTIONS { /DISCARD/ : { *(.init_array.00099) } }"


def build_crate(workspace: Workspace, settings: Settings, target: Target) -> bytes:
    """An object file or an archive, with the entry points."""
    rustc = rust.find_rustc()
    if lack := rust.lacks(target):
        raise ToolchainLacking(lack)
    if not (rustc and (cargo := rustc.sysroot / "bin/cargo").exists()):
        raise ToolchainLacking("the agent has no cargo")
    try:
        crates = registry_crates((workspace.package / CARGO_LOCK).read_bytes())
        _make_its_own_workspace(workspace)
    except (UserError, OverBudget) as error:
        raise BuildError(f"does not compile: {error}", "", is_repeatable=True) from None
    fetch_crates(cargo, crates, workspace.folder / "fetch", workspace.given / CRATES)
    run_cargo = partial(_run_cargo, rustc, settings, target)
    inputs = repr((rustc, target, settings.targets[target], settings.features))
    prepare = precompile(workspace, inputs, run_cargo) if crates else ""
    try:
        archive = run_cargo(workspace, f'cat "$CARGO_TARGET_DIR"/{rust.TRIPLES[target]}/release/*.a', prepare)
    except BuildError as error:
        if found := _TOO_OLD.search(error.log):
            raise ToolchainLacking(f"the agent's {rustc.version} is too old for it: {found[0]}") from None
        if _NO_LINKER in error.log and not shutil.which("cc", path="/usr/bin"):
            raise ToolchainLacking("the agent has no cc, with which Cargo links build scripts and macros") from None
        raise
    return archive if target is Target.WASM32 else _reachable_part(workspace, with_panics_as_traps(archive, target))


def _make_its_own_workspace(workspace: Workspace) -> None:
    """It has a lock of its own, so a workspace above it must not claim it."""
    path = workspace.package / Package.CARGO
    if "workspace" not in read_toml(Package.CARGO, path.read_bytes(), _ANY_TABLE, Budget()):
        path.write_bytes(path.read_bytes() + b"\n[workspace]\n")


def _run_cargo(
    rustc: rust.Rustc, settings: Settings, target: Target, workspace: Workspace, after: str, before: str = ""
) -> bytes:
    root, triple = workspace.root, rust.TRIPLES[target]
    flags = "-Awarnings", "-Zlocation-detail=none", *rust.flags_for(target, settings.targets[target])
    variables = {
        "PATH": f"{rustc.sysroot}/bin:/usr/bin:/bin",
        "LD_LIBRARY_PATH": f"{rustc.sysroot}/lib",  # It too would be found through /proc.
        "RUSTC_BOOTSTRAP": "1",  # The only way to leave out line numbers, which a comment would move.
        "CARGO_ENCODED_RUSTFLAGS": "\x1f".join(flags),
        "CARGO_TARGET_DIR": f"{root}/target",
        "CARGO_PROFILE_RELEASE_PANIC": "abort",
        "CARGO_PROFILE_RELEASE_DEBUG": "false",
        "CARGO_INCREMENTAL": "0",
    }
    if platform.system() == "Linux" and shutil.which("cc", path="/usr/bin"):
        (workspace.given / "linker").write_text(_LINKER)
        (workspace.given / "linker").chmod(0o755)
        variables[f"CARGO_TARGET_{rustc.host.upper().replace('-', '_')}_LINKER"] = f"{root}/linker"
    # Not `--frozen`: a borrowed crate may have another version than in the lock. Only what that names was fetched.
    command = [
        *("cargo", "rustc", "--lib", "--crate-type=staticlib", "--release", f"--target={triple}", "--offline"),
        *("--quiet", "--color=never", f"--jobs={JOBS}", f"--features={','.join(settings.features)}"),
        *(
            "--config",
            'source.crates-io.replace-with="fetched"',
            "--config",
            f'source.fetched.directory="{root}/{CRATES}"',
        ),
    ]
    script = f"{before}{shlex.join(command)} >&2\n{after}"
    return workspace.run(script, variables, (rustc.sysroot / "bin", rustc.sysroot / "lib"))


def _reachable_part(workspace: Workspace, archive: bytes) -> bytes:
    """The archive has all of the standard library."""
    names = sorted({name.decode() for name in _ENTRY_POINT.findall(archive)})[:1000]
    roots = (f"--undefined={name}" for name in names)
    (workspace.folder / "discard.ld").write_text(_WITHOUT_STDS_CONSTRUCTOR)
    command = "ld.lld", "--relocatable", "--gc-sections", "--unique", "--script=discard.ld", *roots
    if "mont_mul" not in names:
        reason = 'does not link: the crate exports no mont_mul. It must be `extern "C"` and `#[no_mangle]`'
        raise BuildError(reason, "", is_repeatable=True)
    return workspace.toolchain.link(workspace.folder, [archive], command)

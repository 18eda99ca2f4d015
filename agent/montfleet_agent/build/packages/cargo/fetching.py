"""Fetches what a Cargo.lock lists, and runs none of it.

Cargo is given no file of the kernel's. It gets a manifest and a lock that are written here, from checked names,
versions and checksums. So only the operator's own settings say where crates come from.
"""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints, TypeAdapter

from montfleet_agent.build.packages.workspace import run_outside
from montfleet_agent.build.toolchain import BuildError
from montfleet_agent.trouble import MachineTrouble
from montfleet_core.errors import UserError, shortened
from montfleet_core.suite.budget import Budget
from montfleet_core.suite.packages import CARGO_LOCK
from montfleet_core.suite.tomlfile import read_toml

MAX_CRATES = 1_000
CRATES_IO = "registry+https://github.com/rust-lang/crates.io-index"  # Its name in a lock, whichever mirror served it.

_MANIFEST = (
    'package = { name = "montfleet-fetch", version = "0.0.0" }\nlib.path = "lib.rs"\n[workspace]\n[dependencies]\n'
)
_BAD_LOCK = re.compile("no matching package|failed to select a version|checksum for|failed to parse (lock|manifest)")


class LockedCrate(BaseModel):
    name: Annotated[str, StringConstraints(pattern=r"^\w[\w-]*$", max_length=64)]
    version: Annotated[str, StringConstraints(pattern=r"^[0-9]+\.[0-9]+\.[0-9]+[0-9A-Za-z.+-]*$", max_length=128)]
    source: str | None = None  # None: it is in the repository.
    checksum: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")] | None = None


class _Lock(BaseModel):
    package: list[LockedCrate] = Field(max_length=MAX_CRATES)


_LOCK = TypeAdapter(_Lock)


def registry_crates(lock: bytes) -> list[LockedCrate]:
    """Raises UserError or OverBudget."""
    crates = [crate for crate in read_toml(CARGO_LOCK, lock, _LOCK, Budget()).package if crate.source is not None]
    for crate in crates:
        if crate.source != CRATES_IO:
            raise UserError(
                f"{CARGO_LOCK}: {crate.name} comes from {shortened(repr(crate.source))}, and only crates.io is fetched "
                "from. Put it in the repository, or in a submodule, and depend on it by path"
            )
        if crate.checksum is None:
            raise UserError(f"{CARGO_LOCK}: {crate.name} has no checksum: run `cargo generate-lockfile`")
    return crates


def fetch_crates(cargo: Path, crates: list[LockedCrate], scratch: Path, destination: Path) -> None:
    """Unpacks each into the destination. Cargo keeps the downloads, so it needs the network only for a new one."""
    destination.mkdir()
    if not crates:
        return
    manifest, lock = _MANIFEST, "version = 3\n"
    for number, crate in enumerate(crates):
        wanted = crate.version.partition("+")[0]
        manifest += f'c{number} = {{ package = "{crate.name}", version = "={wanted}", default-features = false }}\n'
        lock += "[[package]]\n" + "".join(f'{key} = "{value}"\n' for key, value in crate)
    scratch.mkdir()
    (scratch / "Cargo.toml").write_text(manifest, encoding="utf-8")
    (scratch / CARGO_LOCK).write_text(lock, encoding="utf-8")
    options = "--quiet", "--color=never", "--respect-source-config", "--versioned-dirs"
    command: list[str | Path] = [cargo, "vendor", *options, "--manifest-path", scratch / "Cargo.toml", destination]
    variables = os.environ | {"RUSTC": str(cargo.with_name("rustc"))}
    with suppress(BuildError, MachineTrouble):
        run_outside("unpack its crates", [*command, "--offline"], variables, _BAD_LOCK)
        return
    run_outside("fetch its crates", command, variables, _BAD_LOCK)

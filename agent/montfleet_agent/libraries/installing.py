"""Fetches, builds and installs a library, unless that is needless or cannot be done here."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import Enum, auto

from montfleet_agent.build.toolchain import BuildError, Toolchain
from montfleet_agent.libraries.build_folder import BuildFolder
from montfleet_agent.libraries.catalogue import Library
from montfleet_agent.libraries.installed import InstalledLibraries
from montfleet_agent.sandbox import detect_sandbox
from montfleet_agent.shares import WORKERS
from montfleet_core.errors import UserError


class InstallStatus(Enum):
    INSTALLED = auto()
    ALREADY_INSTALLED = auto()
    UNSUPPORTED = auto()  # This machine lacks what the build needs.
    BUILD_FAILED = auto()


@dataclass(frozen=True)
class InstallAttempt:
    library: Library
    status: InstallStatus
    reason: str = ""


def install_library(installed: InstalledLibraries, library: Library, *, again: bool) -> InstallAttempt:
    if installed.has_all_of(library) and not again:
        return InstallAttempt(library, InstallStatus.ALREADY_INSTALLED)
    if obstacle := library.obstacle:
        return InstallAttempt(library, InstallStatus.UNSUPPORTED, obstacle)
    try:
        toolchain = Toolchain(detect_sandbox())
        with BuildFolder.opened(toolchain) as folder:
            installed.put(library, library.build(folder))
    except (UserError, BuildError) as error:
        return InstallAttempt(library, InstallStatus.BUILD_FAILED, str(error))
    return InstallAttempt(library, InstallStatus.INSTALLED)


def install_libraries(
    installed: InstalledLibraries, libraries: Sequence[Library], *, again: bool
) -> Iterator[InstallAttempt]:
    """On as many cores as memory allows. The attempts come in the order given."""
    pool = ThreadPoolExecutor(WORKERS)
    try:
        yield from pool.map(lambda each: install_library(installed, each, again=again), libraries)
    finally:
        pool.shutdown(cancel_futures=True)


def is_success(installed: InstalledLibraries, attempts: Sequence[InstallAttempt], *, were_named: bool) -> bool:
    """A library that nobody named may be unsupported, as long as some other is installed."""
    statuses = {attempt.status for attempt in attempts}
    if InstallStatus.BUILD_FAILED in statuses:
        return False
    if were_named and InstallStatus.UNSUPPORTED in statuses:
        return False
    return any(installed.has(attempt.library) for attempt in attempts)

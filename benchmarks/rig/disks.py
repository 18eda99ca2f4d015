"""Disks that can be filled, and files that can be damaged."""

import os
import random
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

DAMAGES = ("halved", "emptied", "flipped", "overwritten", "removed")
_MOST_BYTES = 2**28  # Anything larger may be a real disk.


def with_small_disks(folders: Sequence[Path], size: int, command: Sequence[str | Path]) -> list[str]:
    """The command, such that it finds a disk of its own in each of the folders."""
    mounts = [word for folder in folders for word in ("--size", size, "--tmpfs", folder)]
    return [*map(str, ("bwrap", "--die-with-parent", "--dev-bind", "/", "/", *mounts, *command))]


def with_file_limit(most_bytes: int) -> list[str]:
    """To put before a command. Python must write no bytecode under it, since it would leave it cut short."""
    return ["env", "PYTHONDONTWRITEBYTECODE=1", "prlimit", f"--fsize={most_bytes}:"]


def fill(disk: Path, leaving: int) -> None:
    if shutil.disk_usage(disk).total > _MOST_BYTES:
        raise ValueError(f"{disk} is not a small disk")
    with (disk / "filler").open("wb", buffering=0) as filler:
        with suppress(OSError):
            while True:
                filler.write(bytes(2**20))
        filler.truncate(max(0, filler.tell() - leaving))


def empty(disk: Path) -> None:
    (disk / "filler").unlink(missing_ok=True)


def damage(path: Path, how: str, chance: random.Random) -> None:
    """In place, so that a process that has it open sees it too."""
    if how == "removed":
        path.unlink()
        return
    with path.open("r+b") as file:
        size = os.fstat(file.fileno()).st_size
        if how == "overwritten":
            file.write(chance.randbytes(size))
        elif how == "flipped":
            for place in chance.sample(range(size), min(size, 1 + size // 1000)):
                flipped = bytes(byte ^ 1 for byte in os.pread(file.fileno(), 1, place))
                os.pwrite(file.fileno(), flipped, place)
        else:
            file.truncate(size // 2 if how == "halved" else 0)

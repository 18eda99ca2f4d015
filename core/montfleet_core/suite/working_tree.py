"""A suite in a checkout, as a commit of everything would hold it. Local commands and uploads both read it here."""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path, PurePosixPath

from montfleet_core.errors import UserError
from montfleet_core.suite.borrowing import borrowed_paths, missing_path, seen_from
from montfleet_core.suite.bundle import Bundle, bad_link, check_size, is_hidden
from montfleet_core.suite.git import Repository

_MAX_LINKS = 40  # In one chain, as in git.


def bundle_of_folder(folder: Path) -> Bundle:
    """A folder that git has no part in, such as an ignored one, is read as it lies on disk."""
    if repository := Repository.containing(folder):
        tree = WorkingTree(repository)
        place = os.path.relpath(folder.resolve(), repository.path)
        if tree.paths_under(place):
            return tree.bundle(place)
    return Bundle.from_folder(folder)


class WorkingTree:
    """Tracked files, and those that are untracked but not ignored. Paths are from the repository's root."""

    def __init__(self, repository: Repository) -> None:
        self._repository, self._root = repository, repository.path

    def bundle(self, folder: str) -> Bundle:
        if not (self._root / folder).is_dir():
            raise UserError(f"{self._root / folder}: no such folder")
        if not self.paths_under(folder):
            raise UserError(f"{folder}: git would commit no file of it, so it is empty or ignored")
        files = self._read(folder, folder)
        for path in borrowed_paths(files, folder):
            if not (borrowed := self._read(folder, path)):
                raise missing_path(folder, path)
            files |= borrowed
            check_size(folder, map(len, files.values()))
        return Bundle(files)

    def paths_under(self, *tops: str) -> list[str]:
        listing = self._repository.run("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *tops)
        return os.fsdecode(listing).split("\0")[:-1]

    def _read(self, folder: str, top: str) -> dict[str, bytes]:
        sources: dict[str, Path] = {}

        def sizes() -> Iterator[int]:
            for path in self.paths_under(top):
                name = seen_from(folder, path)
                if not is_hidden(name.replace("../", "")) and (source := self._source_of(path)):
                    sources[name] = source
                    yield source.stat().st_size

        check_size(folder, sizes())
        return {name: source.read_bytes() for name, source in sources.items()}

    def _source_of(self, path: str) -> Path | None:
        """None for a submodule, and for a tracked file that is gone."""
        file = self._root / path
        if os.path.realpath(file.parent) != str(file.parent):  # A link has replaced its folder.
            return None
        if not file.is_symlink():
            return file if file.is_file() else None
        target = self._follow(path)
        if target not in self._everything or not (self._root / target).is_file():
            raise bad_link(path)
        return self._root / target

    def _follow(self, link: str) -> str:
        """Where it leads in a commit, which has no way out of the repository and back in."""
        reached, ahead, links = list[str](), list(PurePosixPath(link).parts), 0
        while ahead:
            step = ahead.pop(0)
            place = "/".join([*reached, step])
            if step.startswith("/") or (step == ".." and not reached):
                raise bad_link(link)
            if step == "..":
                reached.pop()
            elif (self._root / place).is_symlink():
                links += 1
                if links > _MAX_LINKS or place not in self._everything:
                    raise bad_link(link)
                ahead[:0] = (self._root / place).readlink().parts
            else:
                reached.append(step)
        return "/".join(reached)

    @cached_property
    def _everything(self) -> set[str]:
        return set(self.paths_under())

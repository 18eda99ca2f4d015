"""A suite in a checkout, as a commit of everything would hold it. Local commands and uploads both read it here."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path, PurePosixPath

from montfleet_core.errors import UserError
from montfleet_core.suite.borrowing import borrowed_paths, missing_path, seen_from
from montfleet_core.suite.bundle import Bundle, bad_link, check_size, is_hidden
from montfleet_core.suite.git import Repository
from montfleet_core.suite.submodules import MODULES_FILE, Reader, Reading, Submodule, gather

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
        read = partial(self._read, folder)
        files = gather(read, folder, [folder])
        if not (files or self.paths_under(folder)):
            raise UserError(f"{folder}: git would commit no file of it, so it is empty or ignored")
        borrowed = borrowed_paths(files, folder)
        bundle = Bundle(gather(read, folder, [folder, *borrowed]) if borrowed else files)
        for path in borrowed:
            if not bundle.has(seen_from(folder, path)):
                raise missing_path(folder, path)
        return bundle

    def paths_under(self, *tops: str) -> list[str]:
        listing = self._repository.run("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *tops)
        return os.fsdecode(listing).split("\0")[:-1]

    def _read(self, folder: str, mount: str, tops: Sequence[str]) -> Reading:
        sources: dict[str, Path] = {}

        def sizes() -> Iterator[int]:
            for path in self.paths_under(*tops):
                name = seen_from(folder, mount + path)
                if not is_hidden(name.replace("../", "")) and (source := self._source_of(path)):
                    sources[name] = source
                    yield source.stat().st_size

        check_size(folder, sizes())
        files = {name: source.read_bytes() for name, source in sources.items()}
        return Reading(files, self._submodule_readers(folder, tops))

    def _submodule_readers(self, folder: str, tops: Sequence[str]) -> dict[Submodule, Reader]:
        declared = self._repository.submodules(None) if (self._root / MODULES_FILE).is_file() else []
        # Git lists a submodule as it would a file.
        met = (each for each in declared if each.meets(tops) and each.path in self._everything)
        return {each: partial(self._read_submodule, self._root / each.path, folder) for each in met}

    @staticmethod
    def _read_submodule(root: Path, folder: str, mount: str, tops: Sequence[str]) -> Reading:
        """As it lies, with any edit that is not yet committed in it."""
        if os.path.realpath(root) != str(root):
            raise bad_link(mount.rstrip("/"))
        if not (root / ".git").exists():
            raise UserError(f"the submodule {mount.rstrip('/')} is not checked out: run `git submodule update --init`")
        return WorkingTree(Repository(root))._read(folder, mount, tops)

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

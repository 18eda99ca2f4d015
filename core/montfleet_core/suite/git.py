"""Reads commits and suites from a git repository on disk, without a checkout."""

import io
import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Self

from montfleet_core.errors import UserError, shortened
from montfleet_core.limits import OverLimit
from montfleet_core.suite.borrowing import borrowed_paths, missing_path, seen_from
from montfleet_core.suite.bundle import MAX_FILES, Bundle, bad_link, check_size, is_hidden
from montfleet_core.suite.submodules import (
    MAX_SUBMODULES,
    MODULES_FILE,
    Reader,
    Reading,
    Submodule,
    declared_in,
    gather,
    too_many,
)

TIMEOUT_SECONDS = 600
_SYMLINK_MODE = "120000"
_MAX_OUTPUT_BYTES = 6 * 2**20
_MAX_DESCRIPTION_LENGTH = 1000  # Of a commit's subject, and of its author.
_LAST_SECOND = int(datetime(9999, 1, 1, tzinfo=UTC).timestamp())
# These would turn git to another repository, as they do inside a hook, or change what its arguments mean.
_IGNORED_VARIABLES = re.compile(
    r"GIT_(DIR|COMMON_DIR|WORK_TREE|INDEX_FILE|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|QUARANTINE_PATH"
    r"|NAMESPACE|GRAFT_FILE|SHALLOW_FILE|DEFAULT_HASH|\w+_PATHSPECS)"
)
# The user's settings stay in force, for their proxies, keys and ignored files, except hooks and what shapes output.
_FIXED_SETTINGS = {
    "color.ui": "false",
    "core.hooksPath": os.devnull,
    "i18n.logOutputEncoding": "UTF-8",
    "log.showSignature": "false",
    "status.showUntrackedFiles": "normal",
}


class GitError(UserError):
    pass


@dataclass(frozen=True)
class CommitInfo:
    sha: str
    subject: str
    author: str
    committed_at: datetime


@dataclass(frozen=True)
class Repository:
    path: Path
    is_bare: bool = False

    @classmethod
    def containing(cls, folder: Path) -> Self | None:
        try:
            return cls(Path(cls(folder).text("rev-parse", "--show-toplevel")))
        except (GitError, FileNotFoundError):
            return None

    def run(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        command, variables = self._command(arguments), _variables(env or {})
        try:
            return subprocess.run(
                command, input=stdin, env=variables, capture_output=True, timeout=TIMEOUT_SECONDS, check=True
            ).stdout
        except subprocess.CalledProcessError as error:
            raise GitError(error.stderr.decode(errors="replace").strip()) from None
        except subprocess.TimeoutExpired:
            raise GitError(f"git {arguments[0]} took over {TIMEOUT_SECONDS} seconds") from None

    def _start_of(self, *arguments: str) -> bytes:
        """For output that a small commit can make endless. Git is stopped once there is over _MAX_OUTPUT_BYTES."""
        command, pipe = self._command(arguments), subprocess.PIPE
        with subprocess.Popen(command, env=_variables({}), stdout=pipe, stderr=pipe) as git:
            assert git.stdout
            if len(output := git.stdout.read(_MAX_OUTPUT_BYTES + 1)) > _MAX_OUTPUT_BYTES:
                git.kill()
                return output
            _, complaint = git.communicate()
        if git.returncode:
            raise GitError(complaint.decode(errors="replace").strip())
        return output

    def _command(self, arguments: Sequence[str]) -> list[str | Path]:
        location = ["--git-dir=."] if self.is_bare else []  # `safe.bareRepository` may forbid git to find it alone.
        return ["git", "--literal-pathspecs", "-C", self.path, *location, *as_options(_FIXED_SETTINGS), *arguments]

    def text(self, *arguments: str) -> str:
        return self.run(*arguments).decode(errors="replace").strip()

    def find(self, ref: str) -> str | None:
        """The full hash of the commit that a ref names."""
        try:
            sha = self.text("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
        except GitError:
            return None
        return sha if sha.isalnum() else None  # `^main` verifies too, as an exclusion.

    def resolve(self, ref: str) -> str:
        if sha := self.find(ref):
            return sha
        raise UserError(f"unknown ref {ref!r}: the repository has no branch, tag or commit of that name")

    def main_branch(self) -> str:
        """The branch that others fork from."""
        remote_default = self.text("for-each-ref", "--format=%(symref:lstrip=3)", "refs/remotes/origin/HEAD")
        for name in "main", "master", remote_default:
            if name and (self.find(f"refs/heads/{name}") or self.find(f"refs/remotes/origin/{name}")):
                return name
        return self.text("branch", "--show-current") or "main"

    def merge_base(self, one: str, other: str) -> str | None:
        try:
            return self.text("merge-base", one, other)
        except GitError:
            return None

    def first_parents(self, sha: str) -> list[str]:
        """The commit's first-parent ancestry, from the root to itself."""
        return self.text("rev-list", "--first-parent", "--reverse", sha, "--").split()

    def describe(self, sha: str) -> CommitInfo:
        """Git lets a commit have any date, or none, and a subject of any length."""
        line = self._start_of("log", "-1", "--format=%ct%x00%an%x00%s", sha, "--").decode(errors="replace").strip()
        seconds, author, subject, *_ = (shortened(part, _MAX_DESCRIPTION_LENGTH) for part in f"{line}\0".split("\0"))
        moment = min(int(seconds), _LAST_SECOND) if seconds.isdecimal() else 0
        return CommitInfo(sha, subject, author, datetime.fromtimestamp(moment, UTC))

    def bundle(self, sha: str, folder: str) -> Bundle:
        """The suite as the commit has it, with what it borrows, or an empty bundle."""
        files = self.files(sha, folder)
        if not (borrowed := borrowed_paths(files, folder)):
            return Bundle(files)
        bundle = Bundle(self.files(sha, folder, *borrowed))
        for path in borrowed:
            if not (bundle.has(seen_from(folder, path)) or self.text("ls-tree", sha, "--", path)):
                raise missing_path(folder, path)
        return bundle

    def bundle_or_problem(self, sha: str, folder: str) -> Bundle:
        """A commit cannot be mended, so what is wrong with its files is a finding, and not an error."""
        try:
            return self.bundle(sha, folder)
        except (GitError, OverLimit):
            raise
        except UserError as error:
            return Bundle({}, problem=str(error))

    def files(self, sha: str, folder: str, *others: str) -> dict[str, bytes]:
        """Those under the folder and the other paths, as the folder reaches them. Links stay within the commit."""
        return gather(partial(self._read, sha, folder), folder, [folder, *others])

    def submodules(self, sha: str | None) -> list[Submodule]:
        """Those that a commit declares, or with None the working tree."""
        source = ("--blob", f"{sha}:{MODULES_FILE}") if sha else ("--file", MODULES_FILE)
        try:
            return declared_in(self._start_of("config", "--no-includes", "--null", "--list", *source))
        except GitError:  # There is no such file, or git cannot read it either.
            return []

    def open_submodule(self, submodule: Submodule, sha: str, declared_at: str) -> "Repository":
        """A repository that has its commit `sha`. `declared_at` is the commit of this one that names it."""
        if found := self.local_submodule(submodule, sha):
            return found
        raise GitError(f"this checkout lacks its commit {sha[:10]}: run `git submodule update --init`, or fetch in it")

    def local_submodule(self, submodule: Submodule, sha: str) -> "Repository | None":
        """Git keeps it in a folder of its own, unless it was cloned in place."""
        kept = Repository(self.path / self.text("rev-parse", "--git-path", f"modules/{submodule.name}"), is_bare=True)
        in_place = Repository((self.path / submodule.path).resolve() / ".git", is_bare=True)
        candidates = [kept, in_place] if in_place.path.is_relative_to(self.path.resolve()) else [kept]
        return next((each for each in candidates if each.path.is_dir() and each.find(sha)), None)

    def _submodule_readers(self, sha: str, folder: str, tops: Sequence[str]) -> dict[Submodule, Reader]:
        met = {each.path: each for each in self.submodules(sha) if each.meets(tops)}
        if len(met) > MAX_SUBMODULES:
            raise too_many(folder)
        readers: dict[Submodule, Reader] = {}
        for entry in self._start_of("ls-tree", "-z", sha, "--", *met).split(b"\0")[:-1] if met else ():
            details, path = os.fsdecode(entry).split("\t", 1)
            _, kind, own_sha = details.split()
            if kind == "commit" and path in met:
                readers[met[path]] = partial(self._read_submodule, met[path], own_sha, sha, folder)
        return readers

    def _read_submodule(
        self, submodule: Submodule, sha: str, declared_at: str, folder: str, mount: str, tops: Sequence[str]
    ) -> Reading:
        try:
            repository = self.open_submodule(submodule, sha, declared_at)
        except UserError as error:
            raise type(error)(f"the submodule {mount.rstrip('/')}: {error}") from None
        return repository._read(sha, folder, mount, tops)

    def _read(self, sha: str, folder: str, mount: str, tops: Sequence[str]) -> Reading:
        paths, links, sizes = list[str](), list[str](), list[int]()
        listing = self._start_of("ls-tree", "-r", "-t", "-l", "-z", sha, "--", *tops, MODULES_FILE)
        if len(listing) > _MAX_OUTPUT_BYTES:
            raise UserError(f"{folder}: a suite has at most {MAX_FILES} files, and git lists far more in it")
        for entry in listing.split(b"\0")[:-1]:
            details, path = os.fsdecode(entry).split("\t", 1)
            mode, kind, _, size = details.split()
            place = mount + path
            if place == folder and mode == _SYMLINK_MODE:
                raise bad_link(place)
            if kind == "blob" and place != folder and not is_hidden(seen_from(folder, place).replace("../", "")):
                (links if mode == _SYMLINK_MODE else paths).append(path)
                sizes.append(int(size))
        check_size(folder, sizes)
        names = {seen_from(folder, mount + path): path for path in paths + links}
        Bundle(dict.fromkeys(names, b""))  # Refuses a name that would break a line.
        requests = "".join(f"{sha}:{path}\n" for path in names.values()).encode()
        if links:
            headers = self.run("cat-file", "--batch-check=%(objectsize)", "--follow-symlinks", stdin=requests)
            check_size(folder, (int(line) for line in headers.splitlines() if line.isdigit()))
        answers = io.BytesIO(self.run("cat-file", "--batch", "--follow-symlinks", stdin=requests))
        files = {}
        for name, path in names.items():
            *_, kind, size = answers.readline().decode().split()
            if kind != "blob":
                raise bad_link(mount + path)
            files[name] = answers.read(int(size) + 1)[:-1]
        has_submodules = f"\t{MODULES_FILE}\0".encode() in listing
        return Reading(files, self._submodule_readers(sha, folder, tops) if has_submodules else {})


def _variables(extra: Mapping[str, str]) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if not _IGNORED_VARIABLES.fullmatch(name)}
    return {**inherited, "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C", **extra}


def as_options(settings: Mapping[str, str]) -> list[str]:
    """Git's settings, for one command."""
    return [word for name, value in settings.items() for word in ("-c", f"{name}={value}")]


def is_relative_to_head(ref: str) -> bool:
    """Whether it is HEAD, or counts from it. Such a name means something else in each checkout."""
    return re.match(r"(HEAD|@)($|[~^@{])", ref) is not None


def name_of_repository(address: str) -> str:
    """A name that suits a project or a folder."""
    last_part = re.split("[/:]", address.removesuffix("/.git").rstrip("/"))[-1].removesuffix(".git")
    return re.sub("[^a-z0-9_.+-]+", "-", last_part.lower()).lstrip("_.+-")[:50] or "project"

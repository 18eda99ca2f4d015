"""This replica's bare copy of a project's repository. It is only a cache: what matters is pinned in the database."""

import fcntl
import hashlib
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from montfleet_core.errors import UserError, about
from montfleet_core.suite.git import GitError, Repository, as_options, is_relative_to_head
from montfleet_core.suite.submodules import Submodule
from montfleet_server.db.encryption import redact
from montfleet_server.projects.credentials import Remote, split_address
from montfleet_server.projects.submodule_addresses import Address, allowed_address
from montfleet_server.settings import Settings

_BRANCHES_AND_TAGS = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
_REVIEW_REF = re.compile(r"(refs/)?((pull|merge-requests)/\d+/(head|merge))")
_PLAIN_REF = re.compile(r"[^-+^:*\s][^:*\s]*")
_HASH = re.compile("[0-9a-f]{4,64}", re.IGNORECASE)
_FULL_HASH_LENGTHS = 40, 64
_OTHER_HASH = re.compile(r"mismatched algorithms|does not support (algorithm|this repository's object format)")
_NO_SUCH_REF = re.compile("couldn't find remote ref|invalid refspec|not our ref")
_IF_PRIVATE = "(A private one needs a trusted commit, and a place in the server's MONTFLEET_PRIVATE_SUBMODULES.)"
_FETCH_SETTINGS = {
    # No garbage collection: a bisection may yet need a commit that was force-pushed away.
    "gc.auto": "0",
    "maintenance.auto": "false",
    "fetch.recurseSubmodules": "false",
}


def _refuse_head(ref: str) -> None:
    if is_relative_to_head(ref):
        raise UserError(f"{ref!r} means something only in a checkout: name a branch, tag or commit")


def _words(setting: str) -> list[str]:
    return setting.replace(",", " ").split()


@dataclass(frozen=True)
class _Mirrored(Repository):
    """Its submodules are fetched when they are read."""

    fetch_submodule: Callable[[Submodule, str, str], Repository] = field(kw_only=True, compare=False)

    def open_submodule(self, submodule: Submodule, sha: str, declared_at: str) -> Repository:
        return self.fetch_submodule(submodule, sha, declared_at)


class Mirror:
    def __init__(self, settings: Settings, remote: Remote, within: Path | None = None) -> None:
        self._settings, self._remote = settings, remote
        path = (within or settings.mirror_folder) / hashlib.sha256(remote.url.encode()).hexdigest()[:32]
        self.repository = _Mirrored(path, is_bare=True, fetch_submodule=self._submodule)

    def update(self) -> None:
        with self._exclusive():
            try:
                self._fetch(self._remote, "--prune", refspecs=_BRANCHES_AND_TAGS)
            except UserError as error:
                if not _OTHER_HASH.search(str(error)):
                    raise
                is_sha1 = self.repository.text("rev-parse", "--show-object-format") == "sha1"
                self._start_afresh("sha256" if is_sha1 else "sha1")
                self._fetch(self._remote, "--prune", refspecs=_BRANCHES_AND_TAGS)

    def default_branch(self) -> str:
        """`main` or `master` if there is one, since a working copy's HEAD is wherever its owner left it."""
        for name in "main", "master":
            if self.is_branch(name):
                return name
        head = re.match(
            r"ref: refs/heads/(\S+)", self._call(self._remote, "ls-remote", "--symref", "--", self._remote.url, "HEAD")
        )
        if head is None:
            raise UserError("the repository has no default branch: name the main branch")
        return head[1]

    def is_branch(self, name: str) -> bool:
        return self.repository.find(f"refs/heads/{name}") is not None

    def resolve(self, ref: str) -> str:
        """A branch outranks a tag of the same name."""
        if review := _REVIEW_REF.fullmatch(ref):
            return self._fetch_one(self._remote, f"refs/{review[2]}")
        _refuse_head(ref)
        if sha := self.repository.find(f"refs/heads/{ref}") or self.repository.find(ref):
            return sha
        return self._fetch_detached(ref.lower()) if _HASH.fullmatch(ref) else self.repository.resolve(ref)

    def resolve_in_fork(self, fork: str, ref: str) -> str:
        """A fork must be served as the project is: same scheme, same host. It never gets the project's secret."""
        own, theirs = split_address(self._remote.url), split_address(fork)
        if own.scheme not in ("http", "https") or (theirs.scheme, theirs.netloc) != (own.scheme, own.netloc):
            rule = "a fork must have an http(s) address on the same host as the project's repository"
            raise UserError(f"repo: {rule}", subject="repo")
        _refuse_head(ref)
        if not _PLAIN_REF.fullmatch(ref):
            raise UserError(f"unknown ref {ref!r}: in a fork, name a branch or a tag")
        with about("repo"):
            return self._fetch_one(Remote(fork), ref, subject="ref")

    def is_trusted(self, sha: str) -> bool:
        """Whether someone who can push to the project has vouched for the commit."""
        return bool(self.repository.text("for-each-ref", "--count=1", "--contains", sha, "refs/heads", "refs/tags"))

    def _submodule(self, submodule: Submodule, sha: str, declared_at: str) -> Repository:
        checkout = Path(self._remote.url.removeprefix("file://"))
        if (checkout / ".git").exists() and (found := Repository(checkout).local_submodule(submodule, sha)):
            return found
        return self._fetch_submodule(self._remote.url, self.is_trusted(declared_at), submodule, sha)

    def _fetch_submodule(self, parent: str, is_trusted: bool, submodule: Submodule, sha: str, *_: str) -> Repository:
        """Into a mirror within the project's, so that no other project's code is within its reach."""
        hosts = _words(self._settings.submodule_hosts)
        address = allowed_address(submodule.address, parent, self._remote.url, hosts)
        mirror = Mirror(self._settings, Remote(str(address)), within=self.repository.path / "submodules")
        with mirror._exclusive("sha1" if len(sha) == 40 else "sha256"):
            if not mirror.repository.find(sha):
                try:
                    mirror._fetch_commit(self._remote_for(address, is_trusted), sha)
                except GitError as error:
                    raise GitError(f"{error} {_IF_PRIVATE}") from None
        return replace(mirror.repository, fetch_submodule=partial(self._fetch_submodule, str(address), is_trusted))

    def _remote_for(self, address: Address, is_trusted: bool) -> Remote:
        """The project's secret may open repositories that those who push may not read. So the operator names each."""
        own, is_listed = Address.parse(self._remote.url), address.is_among(_words(self._settings.private_submodules))
        if is_trusted and is_listed and own and own.start == address.start:
            return replace(self._remote, url=str(address))
        return Remote(str(address) if address.is_http else f"https://{address.host}/{address.path.lstrip('/')}")

    def _fetch_commit(self, remote: Remote, sha: str) -> None:
        """A failure says nothing lasting about the commit that asked for it."""
        try:
            self._fetch(remote, "--no-tags", refspecs=_BRANCHES_AND_TAGS)
        except UserError as error:
            raise GitError(error) from None
        if not self.repository.find(sha):
            with suppress(UserError):
                self._fetch(remote, "--no-tags", refspecs=(sha,))
        if not self.repository.find(sha):
            raise GitError(f"{remote.url} has no commit {sha[:10]}. Has it been pushed?")

    def _fetch_detached(self, start: str) -> str:
        """A commit that no branch or tag reaches. It gets no ref here, so it stays untrusted."""
        sha = start if len(start) in _FULL_HASH_LENGTHS else self._complete_hash(start)
        try:
            return self._fetch_one(self._remote, sha)
        except UserError:
            raise UserError(
                f"no branch or tag reaches {sha[:10]}, and the repository did not hand it out by its hash: "
                "check the hash, or push the commit to a branch"
            ) from None

    def _complete_hash(self, start: str) -> str:
        """Git fetches only by a full hash, and tells only those of tips, such as a detached HEAD."""
        tips = self._call(self._remote, "ls-remote", "--", self._remote.url)
        found: set[str] = set(re.findall(rf"^{start}\w*", tips, re.MULTILINE))
        if len(found) != 1:
            raise UserError(
                f"unknown ref {start!r}: if it is a commit that no branch or tag reaches, give its full hash"
            )
        return found.pop()

    def _fetch_one(self, remote: Remote, ref: str, subject: str | None = None) -> str:
        with self._exclusive():
            try:
                self._fetch(remote, "--no-tags", refspecs=(ref,))
            except UserError as error:
                if _NO_SUCH_REF.search(str(error)):
                    raise UserError(f"unknown ref {ref!r}: that repository does not have it", subject) from None
                raise
            return self.repository.resolve("FETCH_HEAD")

    def _fetch(self, remote: Remote, option: str, refspecs: tuple[str, ...]) -> None:
        self._call(remote, "fetch", "--quiet", "--update-shallow", option, "--", remote.url, *refspecs)

    def _call(self, remote: Remote, *arguments: str) -> str:
        redirects = "initial" if remote is self._remote else "false"
        config = as_options({**_FETCH_SETTINGS, "http.followRedirects": redirects})
        try:
            with remote.environment(self._settings.mirror_folder / "known_hosts") as secret:
                variables = {"GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh", **secret}
                return self.repository.run(*config, *arguments, env=variables).decode(errors="replace")
        except GitError as error:
            is_private = "could not read Username" in str(error)
            cause = "it asks for a token" if is_private else redact(str(error), remote.token)
            raise UserError(f"cannot fetch {remote.url}: {cause}") from None

    @contextmanager
    def _exclusive(self, object_format: str = "sha1") -> Iterator[None]:
        path = self.repository.path
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (path / "HEAD").exists():
                self._start_afresh(object_format)
            yield

    def _start_afresh(self, object_format: str) -> None:
        """A repository's kind of hash is fixed when it is made, and must be that of the one that it fetches from."""
        shutil.rmtree(self.repository.path, ignore_errors=True)
        self.repository.path.mkdir(mode=0o700)
        self.repository.run("init", "--quiet", "--bare", "--template=", f"--object-format={object_format}")

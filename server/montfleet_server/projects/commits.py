"""Pins commits: once a suite is stored, no force-push can change what a submission means."""

from contextlib import suppress
from functools import cached_property, lru_cache

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from montfleet_core.errors import UserError
from montfleet_core.suite.borrowing import borrowed_paths
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.git import CommitInfo
from montfleet_core.suite.kernels import Suite
from montfleet_server.db.tables import lock, now
from montfleet_server.projects.mirror import Mirror
from montfleet_server.projects.models import Commit, Project, StoredBundle
from montfleet_server.settings import Settings


class ProjectCommits:
    """A project's commits, as its repository has them now."""

    def __init__(self, session: Session, settings: Settings, project: Project) -> None:
        self.session, self.project = session, project
        self.mirror = Mirror(settings, project.remote(settings))
        self._pinned: dict[str, Commit] = {}

    def refresh(self) -> None:
        """Fetches, and moves known commits on or off main to match. The project stays locked afterwards."""
        self.mirror.update()
        lock(self.session, self.project)
        known = select(Commit.id, Commit.sha, Commit.position).where(Commit.project_id == self.project.id)
        for number, sha, position in self.session.execute(known).all():
            if position != self._positions.get(sha):
                self.session.get_one(Commit, number).position = self._positions.get(sha)
        self.session.flush()

    @cached_property
    def tip(self) -> str:
        branch = self.project.main_branch
        if sha := self.mirror.repository.find(f"refs/heads/{branch}"):
            return sha
        raise UserError(f"the project's main branch, {branch!r}, is not in its repository")

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {sha: position for position, sha in enumerate(self.mirror.repository.first_parents(self.tip))}

    def suite_changes(self, after: str | None, until: str) -> list[str]:
        """The first-parent commits that touched the suite, oldest first."""
        self._catch_up(until)
        span = [until, f"^{after}"] if after else [until]
        arguments = ("rev-list", "--first-parent", "--reverse", *span, "--", *self._suite_paths(after, until))
        return self.mirror.repository.text(*arguments).split()

    def pin(self, sha: str) -> Commit:
        if sha not in self._pinned:
            self._pinned[sha] = self._known(sha) or self._read_and_store(sha)
        return self._pinned[sha]

    def pin_upload(self, bundle: Bundle, author: str) -> Commit:
        """A working tree stands as a commit that no branch has. Its digest is its name."""
        info = CommitInfo(bundle.digest, "A working tree", author, now())
        return self._known(info.sha) or self._store(info, bundle)

    def _known(self, sha: str) -> Commit | None:
        return self.session.scalar(select(Commit).where(Commit.project_id == self.project.id, Commit.sha == sha))

    def _read_and_store(self, sha: str) -> Commit:
        self._catch_up(sha)
        repository = self.mirror.repository
        return self._store(repository.describe(sha), repository.bundle_or_problem(sha, self.project.suite_folder))

    def _store(self, info: CommitInfo, bundle: Bundle) -> Commit:
        stored = insert(StoredBundle).values(digest=bundle.digest, packed=bundle.pack())
        self.session.execute(stored.on_conflict_do_nothing())
        position = self._positions.get(info.sha)
        commit = Commit(project_id=self.project.id, bundle_digest=bundle.digest, position=position, **vars(info))
        self.session.add(commit)
        self.session.flush()
        return commit

    def _suite_paths(self, *commits: str | None) -> set[str]:
        """Its folder, and what it borrows at any of these commits."""
        folder = self.project.suite_folder
        paths = {folder}
        for sha in filter(None, commits):
            with suppress(UserError):
                paths.update(borrowed_paths(self.mirror.repository.files(sha, folder), folder))
        return paths

    def _catch_up(self, sha: str) -> None:
        """Another replica may have been the one that fetched it."""
        if not self.mirror.repository.find(sha):
            self.mirror.update()


def suite_of(project: Project, commit: Commit) -> Suite:
    """Some of its kernels, or all, may be unreadable."""
    return _read_suite(commit.bundle.packed, project.suite_folder)


@lru_cache(maxsize=8)
def _read_suite(packed: bytes, folder: str) -> Suite:
    return Suite.read(Bundle.unpack(packed), folder)

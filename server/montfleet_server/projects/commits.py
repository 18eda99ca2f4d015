"""Pins commits: once a suite is stored, no force-push can change what a submission means."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from montfleet_core.errors import UserError
from montfleet_core.suite.borrowing import borrowed_paths
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.git import CommitInfo
from montfleet_server.db.tables import lock, now
from montfleet_server.db.unlocked import unlocked
from montfleet_server.projects.mirror import Mirror
from montfleet_server.projects.models import Commit, Project, StoredBundle
from montfleet_server.projects.suites import read_ahead
from montfleet_server.settings import Settings


@dataclass(frozen=True)
class Snapshot:
    """A commit or a working tree, ready to be stored."""

    info: CommitInfo
    digest: str
    packed: bytes

    @classmethod
    def of_upload(cls, bundle: Bundle, author: str) -> Self:
        """A working tree stands as a commit that no branch has. Its digest is its name."""
        return cls(CommitInfo(bundle.digest, "A working tree", author, now()), bundle.digest, bundle.pack())


class ProjectCommits:
    """A project's commits, as its repository has them now. Use it within `restartable`."""

    def __init__(self, session: Session, settings: Settings, project: Project) -> None:
        self.session, self.project = session, project
        self.mirror = Mirror(settings, project.remote(settings))
        self._pinned: dict[str, Commit] = {}

    def fetch(self) -> None:
        """Once in a session, however often its transaction starts again."""
        unlocked(self.session, ("fetch", self.project.id), self.mirror.update)

    def refresh(self) -> None:
        """Fetches, and moves known commits on or off main to match. The project stays locked afterwards."""
        self.fetch()
        lock(self.session, self.project)
        self._pinned.clear()
        for name in "tip", "_positions":  # The mirror may have moved while the lock was let go.
            vars(self).pop(name, None)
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
            self._pinned[sha] = self._known(sha) or self._store(self._snapshot(sha))
        return self._pinned[sha]

    def pin_upload(self, upload: Snapshot) -> Commit:
        return self._known(upload.info.sha) or self._store(upload)

    def read_ahead(self, shas: Iterable[str]) -> None:
        """Before `restartable`, which would otherwise start again for each."""
        for sha in shas:
            if known := self._known(sha):
                read_ahead(self.session, known.bundle_digest, known.bundle.packed, self.project.suite_folder)
            else:
                self._snapshot(sha)

    def _known(self, sha: str) -> Commit | None:
        return self.session.scalar(select(Commit).where(Commit.project_id == self.project.id, Commit.sha == sha))

    def _snapshot(self, sha: str) -> Snapshot:
        return unlocked(self.session, ("snapshot", self.project.id, sha), partial(self._take_snapshot, sha))

    def _take_snapshot(self, sha: str) -> Snapshot:
        self._catch_up(sha)
        repository, folder = self.mirror.repository, self.project.suite_folder
        bundle = repository.bundle_or_problem(sha, folder)
        snapshot = Snapshot(repository.describe(sha), bundle.digest, bundle.pack())
        read_ahead(self.session, snapshot.digest, snapshot.packed, folder)
        return snapshot

    def _store(self, snapshot: Snapshot) -> Commit:
        stored = insert(StoredBundle).values(digest=snapshot.digest, packed=snapshot.packed)
        self.session.execute(stored.on_conflict_do_nothing())
        info, position = snapshot.info, self._positions.get(snapshot.info.sha)
        commit = Commit(project_id=self.project.id, bundle_digest=snapshot.digest, position=position, **vars(info))
        self.session.add(commit)
        self.session.flush()
        return commit

    def _suite_paths(self, *commits: str | None) -> set[str]:
        """Its folder, and what it borrows at any of these commits."""
        folder = self.project.suite_folder
        paths = {folder}
        for sha in filter(None, commits):
            with suppress(UserError):
                key = "borrowed", self.project.id, sha
                paths.update(unlocked(self.session, key, partial(self._borrowed_paths, sha, folder)))
        return paths

    def _borrowed_paths(self, sha: str, folder: str) -> list[str]:
        return borrowed_paths(self.mirror.repository.files(sha, folder), folder)

    def _catch_up(self, sha: str) -> None:
        """Another replica may have been the one that fetched it."""
        if not self.mirror.repository.find(sha):
            self.mirror.update()

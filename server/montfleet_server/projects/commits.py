"""Pins commits: once a suite is stored, no force-push can change what a submission means."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Self

from sqlalchemy import any_, bindparam, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from montfleet_core.errors import UserError
from montfleet_core.suite.borrowing import borrowed_paths
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.git import CommitInfo, Repository
from montfleet_core.suite.replaying import has_suite, replay
from montfleet_server.db.tables import lock, now
from montfleet_server.db.unlocked import unlocked
from montfleet_server.projects.mirror import Mirror
from montfleet_server.projects.models import Commit, Project, StoredBundle
from montfleet_server.projects.suites import has_own_suite, read_ahead
from montfleet_server.settings import Settings

_BY_ID = select(Commit).where(Commit.id == any_(bindparam("ids")))


@dataclass(frozen=True)
class Snapshot:
    """A commit or a working tree, ready to be stored."""

    info: CommitInfo
    digest: str
    packed: bytes
    is_replayed: bool = False

    @classmethod
    def of_upload(cls, bundle: Bundle, author: str) -> Self:
        """A working tree stands as a commit that no branch has. Its digest is its name."""
        return cls(CommitInfo(bundle.digest, "A working tree", author, now()), bundle.digest, bundle.pack())

    @classmethod
    def of_commit(cls, commit: Commit) -> Self:
        info = CommitInfo(commit.sha, commit.subject, commit.author, commit.committed_at)
        return cls(info, commit.bundle_digest, commit.bundle.packed, commit.is_replayed)


class ProjectCommits:
    """A project's commits, as its repository has them now. Use it within `restartable`."""

    def __init__(self, session: Session, settings: Settings, project: Project) -> None:
        self.session, self.project = session, project
        self.mirror = Mirror(settings, project.remote(settings))
        self._pinned: dict[str, Commit] = {}
        self._loaded: dict[int, Commit] = {}
        self._last_changes: dict[tuple[Commit, Commit], tuple[Commit, bool]] = {}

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
        work = partial(self._find_suite_changes, after, until)
        return unlocked(self.session, ("suite changes", self.project.id, after, until), work)

    def last_change(self, after: Commit, until: Commit) -> tuple[Commit | None, bool]:
        """The last commit between them that touched the suite, and whether others may have too."""
        if after.bundle_digest == until.bundle_digest:
            return None, False
        if after.position is not None and until.position == after.position + 1:
            return until, False
        if (after, until) not in self._last_changes:
            self._last_changes[after, until] = until, True
            with suppress(UserError):  # The commits are gone from the repository.
                if span := self.suite_changes(after.sha, until.sha):
                    self._last_changes[after, until] = self.pin(span[-1]), len(span) > 1
        return self._last_changes[after, until]

    def is_reverted(self, sha: str, until: str) -> bool:
        """Whether a later commit says so, in the words of `git revert`."""
        with suppress(UserError):
            self._catch_up(until)
            return bool(self.mirror.repository.text("rev-list", f"--grep=This reverts commit {sha}", until, f"^{sha}"))
        return False

    def load(self, ids: Iterable[int | None]) -> Mapping[int, Commit]:
        """With one query at most. They are kept, so that no relationship or pin asks for them again."""
        if missing := [number for number in set(ids) if number and number not in self._loaded]:
            self._loaded |= {commit.id: commit for commit in self.session.scalars(_BY_ID, {"ids": missing})}
        return self._loaded

    def pin(self, sha: str) -> Commit:
        """One from before the suite is replayed with that of main's tip."""
        if sha not in self._pinned:
            known = self._as_pinned_before(sha)
            self._pinned[sha] = known if known and has_own_suite(known) else self._stored(self._with_suite(sha))
        return self._pinned[sha]

    def pin_as_base(self, base: Commit, head: Commit) -> Commit:
        """One from before the suite is replayed with the head's, so that only the borrowed sources differ."""
        if has_own_suite(base):
            return base
        return self._stored(self._with_suite(base.sha, today=Snapshot.of_commit(head)))

    def pin_upload(self, upload: Snapshot) -> Commit:
        return self._stored(upload)

    def read_ahead(self, shas: Iterable[str]) -> None:
        """Before `restartable`, which would otherwise start again for each."""
        for snapshot in map(self._with_suite, shas):
            read_ahead(self.session, snapshot.digest, snapshot.packed, self.project.suite_folder)

    def _known(self, **columns: object) -> Commit | None:
        return self.session.scalar(select(Commit).filter_by(project_id=self.project.id, **columns))

    def _as_pinned_before(self, sha: str) -> Commit | None:
        loaded = (commit for commit in self._loaded.values() if commit.sha == sha and not commit.is_replayed)
        return next(loaded, None) or self._known(sha=sha, is_replayed=False)

    def _with_suite(self, sha: str, today: Snapshot | None = None) -> Snapshot:
        own = self._as_committed(sha)
        if has_suite(Bundle.unpack(own.packed)):
            return own
        with suppress(UserError):  # The repository has lost it, or is out of reach. What was pinned still serves.
            self._catch_up(sha)
            today = today or self._as_committed(self.tip)
            key = "replay", self.project.id, sha, today.digest
            return unlocked(self.session, key, partial(self._replay, own.info, today)) or own
        return own

    def _as_committed(self, sha: str) -> Snapshot:
        if known := self._as_pinned_before(sha):
            return Snapshot.of_commit(known)
        return unlocked(self.session, ("snapshot", self.project.id, sha), partial(self._take_snapshot, sha))

    def _take_snapshot(self, sha: str) -> Snapshot:
        self._catch_up(sha)
        repository = self.mirror.repository
        return self._snapshot_of(repository.describe(sha), repository.bundle_or_problem(sha, self.project.suite_folder))

    def _replay(self, info: CommitInfo, today: Snapshot) -> Snapshot | None:
        bundle = replay(self.mirror.repository, info.sha, self.project.suite_folder, Bundle.unpack(today.packed))
        return self._snapshot_of(info, bundle) if bundle else None

    def _snapshot_of(self, info: CommitInfo, bundle: Bundle) -> Snapshot:
        snapshot = Snapshot(info, bundle.digest, bundle.pack(), bundle.is_replayed)
        read_ahead(self.session, snapshot.digest, snapshot.packed, self.project.suite_folder)
        return snapshot

    def _stored(self, snapshot: Snapshot) -> Commit:
        info = snapshot.info
        if known := self._known(sha=info.sha, bundle_digest=snapshot.digest):
            return known
        stored = insert(StoredBundle).values(digest=snapshot.digest, packed=snapshot.packed)
        self.session.execute(stored.on_conflict_do_nothing())
        commit = Commit(
            project_id=self.project.id,
            bundle_digest=snapshot.digest,
            is_replayed=snapshot.is_replayed,
            position=self._positions.get(info.sha),
            **vars(info),
        )
        self.session.add(commit)
        self.session.flush()
        return commit

    def _find_suite_changes(self, after: str | None, until: str) -> list[str]:
        """The suite is its folder, and what it borrows at either end or at the tip."""
        self._catch_up(until)
        repository, folder = self.mirror.repository, self.project.suite_folder
        paths = {folder}
        for sha in filter(None, (after, until, self.tip)):
            with suppress(UserError):
                paths.update(_borrowed_paths(repository, sha, folder))
        span = [until, f"^{after}"] if after else [until]
        return repository.text("rev-list", "--first-parent", "--reverse", *span, "--", *paths).split()

    def _catch_up(self, sha: str) -> None:
        """Another replica may have been the one that fetched it."""
        if not self.mirror.repository.find(sha):
            self.mirror.update()


@lru_cache(maxsize=256)  # Every device's search asks about the same commits.
def _borrowed_paths(repository: Repository, sha: str, folder: str) -> list[str]:
    """With each submodule that they lead into, since git knows no path within one."""
    paths = borrowed_paths(repository.files(sha, folder), folder)
    return paths + [each.path for each in repository.submodules(sha) if each.tops_within([folder, *paths])]

"""A commit's suite. A child process reads it once, and from then on the server goes by its stored outline."""

from functools import lru_cache, partial

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session, object_session

from montfleet_core.limits import limited
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.kernels import Suite
from montfleet_core.suite.outline import Outline, outline_json, reader_version
from montfleet_core.suite.replaying import has_suite
from montfleet_server.db.unlocked import unlocked
from montfleet_server.projects.models import Commit, Project, StoredOutline

_HAS_SUITE: dict[str, bool] = {}  # By a bundle's digest, so it is never out of date.


def suite_of(project: Project, commit: Commit) -> Suite:
    """Some of its kernels, or all, may be unreadable. Its recipes have no contracts."""
    return _suite(_outline_text(project, commit), commit.bundle.packed)


def has_own_suite(commit: Commit) -> bool:
    """Nearly every job asks, so a bundle is loaded and unpacked for it only once."""
    if commit.bundle_digest not in _HAS_SUITE:
        _HAS_SUITE[commit.bundle_digest] = has_suite(Bundle.unpack(commit.bundle.packed))
    return _HAS_SUITE[commit.bundle_digest] and not commit.is_replayed


def outline_of(project: Project, commit: Commit) -> Outline:
    return Outline.model_validate_json(_outline_text(project, commit))


def _outline_text(project: Project, commit: Commit) -> str:
    session, digest, folder = object_session(commit), commit.bundle_digest, project.suite_folder
    assert session
    if stored := _stored(session, digest, folder):
        return stored
    facts = {"reader": reader_version(), "text": _read(session, digest, commit.bundle.packed, folder)}
    statement = insert(StoredOutline).values(digest=digest, folder=folder, **facts)
    session.execute(statement.on_conflict_do_update("outlines_pkey", set_=facts))
    return facts["text"]


def read_ahead(session: Session, digest: str, packed: bytes, folder: str) -> None:
    """So that a transaction need not start again for it. It writes nothing."""
    if not _stored(session, digest, folder):
        _read(session, digest, packed, folder)


def _stored(session: Session, digest: str, folder: str) -> str | None:
    return session.scalar(select(StoredOutline.text).filter_by(digest=digest, folder=folder, reader=reader_version()))


def _read(session: Session, digest: str, packed: bytes, folder: str) -> str:
    work = partial(limited, folder, partial(outline_json, packed, folder))
    return unlocked(session, ("outline", digest, folder), work)


@lru_cache(maxsize=4)
def _suite(outline: str, packed: bytes) -> Suite:
    return Outline.model_validate_json(outline).suite(Bundle.unpack(packed))

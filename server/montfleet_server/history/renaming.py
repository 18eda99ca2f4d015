"""Keeps a kernel's series with it under a new name, however late the renaming comes to light."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from sqlalchemy import func, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from montfleet_server.history.models import Point, Series
from montfleet_server.projects.models import Commit
from montfleet_server.projects.suites import suite_of
from montfleet_server.runs.models.jobs import Job
from montfleet_server.runs.models.results import Result


def follow_renamings(session: Session, job: Job, results: Iterable[Result]) -> dict[str, list[str]]:
    """On every device. Returns each kernel's former names. One that is still in use was copied, and is left out."""
    stated = {result.kernel: result.former_names for result in results if result.former_names}
    if not stated:
        return {}
    suite = suite_of(job.submission.project, job.head)
    in_use = {*suite.kernels, *suite.problems}
    former = {kernel: [name for name in names if name not in in_use] for kernel, names in stated.items()}
    for kernel, names in former.items():
        for name in names:
            _rename(session, job.head, name, kernel)
    return former


def _rename(session: Session, head: Commit, former: str, name: str) -> None:
    in_project = select(Series).filter_by(project_id=head.project_id)
    if not (earlier := session.scalars(in_project.filter_by(kernel=former)).all()):
        return
    later = {_place(series): series for series in session.scalars(in_project.filter_by(kernel=name))}
    spans = _spans(session, [*earlier, *later.values()])
    for old in earlier:
        new = later.get(_place(old))
        _, old_end = spans.get(old.id, (-1, -1))
        new_start = spans[new.id][0] if new and new.id in spans else head.order
        if old_end >= min(new_start, head.order):  # They stood side by side, so each has a history of its own.
            continue
        names = [*(new.former_names if new else ()), former, *old.former_names]
        names = [each for each in dict.fromkeys(names) if each != name]
        if new:
            _join(session, old, new, names)
        else:
            old.kernel, old.former_names = name, names
    session.flush()


def _place(series: Series) -> tuple[object, ...]:
    return series.device_id, series.toolchain, series.variant, series.field, series.case.task


def _spans(session: Session, series: Sequence[Series]) -> dict[int, tuple[int, int]]:
    """The first and last position of each on main."""
    query = select(Point.series_id, func.min(Commit.position), func.max(Commit.position)).join(Commit)
    query = query.where(Point.series_id.in_([each.id for each in series]), Commit.position.is_not(None))
    return {number: (first or 0, last or 0) for number, first, last in session.execute(query.group_by(Point.series_id))}


def _join(session: Session, old: Series, new: Series, former_names: list[str]) -> None:
    """Main is held to the old anchor again, so a slow-down that came with the renaming is found."""
    keys = (key for table in Series.metadata.tables.values() for key in table.foreign_keys)
    references = [key.parent for key in keys if key.target_fullname == "series.id"]  # The alerts' tables too.
    with suppress(IntegrityError), session.begin_nested():  # Some commit or alert has both, so they are two.
        for column in references:
            session.execute(update(column.table).where(column == old.id).values({column: new.id}))
        new.former_names = former_names
        if old.anchor:
            new.move_anchor(old.anchor, old.anchor_build)
        session.delete(old)

"""Keeps a search while the job that is its next step waits and runs."""

from dataclasses import asdict

from sqlalchemy.orm import Session

from montfleet_server.alerts.logic.search import RegressionSearch, SearchedCase
from montfleet_server.alerts.logic.state import Size
from montfleet_server.alerts.models import StoredSearch, StoredSearchCase
from montfleet_server.runs.models.jobs import Job


def store(session: Session, job: Job, search: RegressionSearch) -> None:
    session.add(
        StoredSearch(
            job=job,
            kind=search.kind,
            origin=search.origin,
            tip=search.tip,
            good=search.good,
            span=list(search.span),
            unusable=list(search.unusable),
            last_change=search.last_change,
            cases=list(map(_stored_case, search.cases)),
        )
    )


def load(session: Session, job: Job) -> RegressionSearch:
    stored = session.get_one(StoredSearch, job.id)
    return RegressionSearch(
        kind=stored.kind,
        cases=tuple(map(_searched_case, stored.cases)),
        origin=stored.origin,
        tip=stored.tip,
        good=stored.good,
        span=tuple(stored.span),
        unusable=tuple(stored.unusable),
        last_change=stored.last_change,
    )


def _stored_case(case: SearchedCase) -> StoredSearchCase:
    columns = asdict(case)
    size = columns.pop("size") or {}
    return StoredSearchCase(**columns, **size)


def _searched_case(row: StoredSearchCase) -> SearchedCase:
    size = None if row.reason is None else Size(row.reason, row.change, row.change_low, row.change_high)
    return SearchedCase(row.series_id, row.origin_build, row.good_build, row.bad_build, size)

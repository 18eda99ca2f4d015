"""A submission's report, from the views that its page reads too."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from montfleet_core.judging.verdicts import Verdict
from montfleet_core.reports.rows import CompareRow
from montfleet_core.reports.submissions import JobReport, Receipt, Report, Side, Untrusted
from montfleet_server.db import dash
from montfleet_server.runs.models.submissions import UntrustedCommit
from montfleet_server.runs.purposes import Purpose
from montfleet_server.settings import Settings

RECEIPT_COLUMNS = ", ".join(name for name in Receipt.model_fields if name != "url")
_RESULTS = f"SELECT {', '.join(CompareRow.model_fields)} FROM dash.results WHERE {{where}}"
_JOBS = """
    SELECT id, device, purpose, state, progress AS activity, error, is_required
    FROM dash.jobs WHERE {where} ORDER BY id
"""


def receipt_from(row: dash.Record, settings: Settings) -> Receipt:
    stored = {name: value for name, value in row._mapping.items() if name in Receipt.model_fields}
    return Receipt(**stored, url=settings.link(f"/submissions/{row.id}"))


def receipt_of(session: Session, submission_id: int, settings: Settings) -> Receipt:
    return receipt_from(dash.one(session, "submissions", "submission", submission_id, RECEIPT_COLUMNS), settings)


def untrusted_commits(session: Session, submission_id: int, settings: Settings) -> list[Untrusted]:
    query = select(UntrustedCommit).where(UntrustedCommit.submission_id == submission_id)
    return [
        Untrusted(
            side=each.side,
            sha=each.commit.sha,
            subject=each.commit.subject,
            author=each.commit.author,
            diff_url=settings.link(f"/submissions/{submission_id}/changes/{each.side}"),
        )
        for each in session.scalars(query.order_by(UntrustedCommit.side != Side.HEAD))
    ]


def report_of(session: Session, submission_id: int, settings: Settings, *verdicts: Verdict) -> Report:
    """It lists the rows with these verdicts, and counts all. Follow-ups answer other questions, and are left out."""
    submission = dash.one(session, "submissions", "submission", submission_id)
    own = {"submission_id": submission_id}
    listed = dash.rows(session, _RESULTS, own | {"purpose": Purpose.JUDGE.value, "verdict": list(map(str, verdicts))})
    results = list(map(CompareRow.model_validate, listed.dicts()))
    return Report(
        **dict(receipt_from(submission, settings)),
        untrusted=untrusted_commits(session, submission_id, settings),
        jobs=[JobReport(**row._mapping) for row in dash.rows(session, _JOBS, own)],
        counts={verdict: submission.counts[verdict] for verdict in Verdict if verdict in submission.counts},
        results=sorted(results, key=lambda row: row.worst_first),
    )

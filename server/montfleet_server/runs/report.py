"""Gathers a submission's report from its jobs."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session, joinedload

from montfleet_core.judging.verdicts import Verdict
from montfleet_core.reports.rows import CompareRow
from montfleet_core.reports.submissions import JobReport, Receipt, Report
from montfleet_server.fleet.models import Device
from montfleet_server.runs.models.jobs import Job, JobState, Purpose
from montfleet_server.runs.models.results import Result
from montfleet_server.runs.models.submissions import Submission
from montfleet_server.settings import Settings

_ROW_COLUMNS = [getattr(Result, name) for name in CompareRow.model_fields if name not in ("device", "toolchain")]


def receipt_of(submission: Submission, settings: Settings) -> Receipt:
    derived = {
        "url": settings.link(submission.path),
        "project": submission.project.name,
        "head": submission.head.sha,
        "base": submission.base and submission.base.sha,
        "subject": submission.head.subject,
    }
    stored = {name: getattr(submission, name) for name in Receipt.model_fields if name not in derived}
    return Receipt.model_validate(stored | derived)


def report_of(session: Session, submission: Submission, settings: Settings, *verdicts: Verdict) -> Report:
    """It lists the rows with these verdicts, and counts all. Follow-ups answer other questions, and are left out."""
    jobs = session.scalars(
        select(Job).where(Job.submission_id == submission.id).order_by(Job.id).options(joinedload(Job.device))
    ).all()
    own = Result.job_id.in_([job.id for job in jobs if job.purpose is Purpose.JUDGE])
    counts = dict(session.execute(select(Result.verdict, func.count()).where(own).group_by(Result.verdict)).all())
    listed = select(*_ROW_COLUMNS, Device.name.label("device"), Device.toolchain).select_from(Result)
    found = session.execute(listed.join(Job).join(Device).where(own, Result.verdict.in_(verdicts))).mappings()
    return Report(
        **dict(receipt_of(submission, settings)),
        jobs=list(map(_job_report, jobs)),
        counts={verdict: counts[verdict] for verdict in Verdict if verdict in counts},
        results=sorted(map(CompareRow.model_validate, found), key=lambda row: row.worst_first),
    )


def _job_report(job: Job) -> JobReport:
    is_stranded = job.state is JobState.QUEUED and not job.device.is_online
    return JobReport(
        id=job.id,
        device=job.device.name,
        purpose=job.purpose,
        state=job.state,
        activity="the device is offline" if is_stranded else job.activity,
        error=job.error,
    )

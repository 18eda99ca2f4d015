"""Leases: an agent holds one job at a time, for as long as it keeps reporting."""

from datetime import timedelta
from functools import partial

from sqlalchemy import DateTime, Select, and_, bindparam, case, exists, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session, contains_eager, joinedload

from montfleet_core.protocol.devices import DeviceKind
from montfleet_core.protocol.jobs import LEASE_SECONDS, Assignment, Directive, Ending, Release, Update
from montfleet_server.db.tables import now
from montfleet_server.errors import Conflict, NotFound
from montfleet_server.fleet.models import Agent, Availability, Device
from montfleet_server.runs import jobs
from montfleet_server.runs.containing import contained
from montfleet_server.runs.ingest import answered_cases, record_findings
from montfleet_server.runs.models.jobs import Job, JobState, LastServed
from montfleet_server.runs.models.submissions import Submission
from montfleet_server.runs.purposes import Purpose
from montfleet_server.runs.state import settle

# After each fault but the last, so that a passing trouble cannot use up a job's tries.
PAUSE_SECONDS = (0, 30, 120, 480)
MAX_FAULTS = len(PAUSE_SECONDS) + 1
_KIND_ORDER = case({kind.value: rank for rank, kind in enumerate(DeviceKind)}, value=Device.kind)
# Nearly every call from an agent runs one of these, and building a query takes as long as running it.
_OWN = (
    select(Job)
    .join(Device)
    .where(Job.id == bindparam("job"), Device.agent_id == bindparam("agent"))
    .options(contains_eager(Job.device))
)
_OWN_LOCKED = _OWN.options(joinedload(Job.submission, innerjoin=True)).with_for_update(of=Job, key_share=True)
_OPEN = select(Job.id).join(Device).where(Device.agent_id == bindparam("agent"), Job.finished_at.is_(None))
_RUNNING = _OPEN.where(Job.state == JobState.RUNNING)
_NOW = bindparam("now", type_=DateTime(timezone=True))
_IS_PAUSING = case(
    {n: Job.queued_at > _NOW - timedelta(seconds=pause) for n, pause in enumerate(PAUSE_SECONDS, start=1) if pause},
    value=Job.faults,
    else_=False,
)
_READY = (
    _OPEN.join(Submission)
    .where(Job.state == JobState.QUEUED, ~_IS_PAUSING)
    .where(Device.is_offered, Device.availability == Availability.ACTIVE, Submission.is_trusted | Device.sandboxed)
)
_MOST_URGENT = (
    _READY.outerjoin(
        LastServed, and_(LastServed.agent_id == Device.agent_id, LastServed.project_id == Submission.project_id)
    )
    .order_by(Job.priority, LastServed.taken_at.nulls_first(), Submission.id, _KIND_ORDER, Job.id)
    .limit(1)
    .with_for_update(of=Job, skip_locked=True)
)
_HAS_MORE_URGENT = select(exists(_READY.where(Job.priority < bindparam("priority"))))
_TO_ASSIGN = (
    select(Job)
    .where(Job.id == bindparam("job"))
    .options(*map(joinedload, (Job.device, Job.head, Job.base)), joinedload(Job.submission))
)
_TAKING_TURN = insert(LastServed).values(taken_at=_NOW).on_conflict_do_update("turns_pkey", set_={"taken_at": _NOW})


def claim(session: Session, agent_id: int) -> Assignment | None:
    """The most urgent job; among equals, that of the project which has waited longest, and then the oldest."""
    for job_id in session.scalars(_RUNNING, {"agent": agent_id}).all():
        contained(session, job_id, partial(_take_back, session, job_id))
    while next_id := session.scalar(_MOST_URGENT, {"agent": agent_id, "now": now()}):
        if assignment := contained(session, next_id, partial(_lease, session, agent_id, next_id)):
            return assignment
    return None


def _take_back(session: Session, job_id: int) -> None:
    job = session.get_one(Job, job_id, with_for_update=True)
    if job.state is JobState.RUNNING:
        fault(session, job, "the agent restarted during the job")


def _lease(session: Session, agent_id: int, job_id: int) -> Assignment:
    job = session.scalars(_TO_ASSIGN, {"job": job_id}).one()
    job.attempt += 1
    job.started_at, job.environment = now(), job.device.environment
    _renew(job)
    turn = {"agent_id": agent_id, "project_id": job.submission.project_id, "now": now()}
    session.connection().execute(_TAKING_TURN, turn)
    settle(session, job.submission)
    return Assignment(
        job=job.id,
        attempt=job.attempt,
        device=job.device.local_name,
        title=f"submission {job.submission_id}, {job.purpose} {job.head.short_sha}",
        head=job.head.bundle_digest,
        base=job.base and job.base.bundle_digest,
        suite_folder=job.submission.project.suite_folder,
        selection=job.selection,
        thresholds=job.submission.thresholds,
        ranks=job.ranks,
        answered=answered_cases(session, job),
    )


def own(session: Session, agent: Agent, job_id: int, query: Select[Job] = _OWN) -> Job:
    if job := session.scalar(query, {"job": job_id, "agent": agent.id}):
        return job
    raise NotFound(f"this agent has no job {job_id}")


def held(session: Session, agent: Agent, job_id: int, attempt: int) -> Job:
    """The job, locked. A lease that ran out is good until the job is claimed again, so an outage loses nothing."""
    job = own(session, agent, job_id, _OWN_LOCKED)
    if job.state not in (JobState.RUNNING, JobState.QUEUED):
        raise Conflict(f"job {job_id} is {job.state}")
    if attempt != job.attempt or not job.started_at:
        raise Conflict(f"attempt {attempt} does not hold job {job_id}")
    return job


def report(session: Session, job: Job, update: Update) -> Directive:
    has_failed = record_findings(session, job, update.findings)
    _renew(job)
    job.activity = update.activity
    if has_failed and job.purpose is Purpose.JUDGE:
        settle(session, job.submission)
    asked = {"agent": job.device.agent_id, "now": now(), "priority": job.priority}
    return Directive(should_yield=bool(session.scalar(_HAS_MORE_URGENT, asked)))


def release(session: Session, job: Job, message: Release) -> None:
    if message.ending is Ending.DONE:
        jobs.complete(session, job)
    elif message.ending is Ending.YIELDED:
        jobs.enqueue(session, job)
    elif job.state is JobState.RUNNING:
        fault(session, job, message.error)


def fault(session: Session, job: Job, error: str) -> None:
    """The machine let the job down. A kernel's own failure is a result, and is never retried."""
    job.faults += 1
    job.error = error
    if job.faults < MAX_FAULTS:
        jobs.enqueue(session, job)
    else:
        jobs.end(session, job, JobState.FAILED, f"gave up after {job.faults} tries: {error}")


def _renew(job: Job) -> None:
    job.state, job.lease_expires_at = JobState.RUNNING, now() + timedelta(seconds=LEASE_SECONDS)

"""What agents call. An agent can touch only the jobs that it holds."""

import asyncio
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from sqlalchemy.orm import Session, sessionmaker

from montfleet_core.judging.checks import Check
from montfleet_core.protocol.jobs import (
    MAX_WAIT_SECONDS,
    Assignment,
    Credentials,
    Directive,
    FaultQuery,
    Inventory,
    Release,
    Update,
)
from montfleet_server.errors import NotFound
from montfleet_server.fleet import agents
from montfleet_server.fleet.models import Agent
from montfleet_server.runs import checks, devices, leases
from montfleet_server.runs.containing import contained
from montfleet_server.web.endpoints import Db, Id
from montfleet_server.web.guards import Secret

router = APIRouter(prefix="/agent", tags=["agent"])


class _Superseded(Exception):
    """A claim can outlive its agent, and must not take a job from the next. A live agent just asks again."""


def _caller(session: Db, secret: Secret) -> Agent:
    return agents.identify(session, secret)


def _unnoted_caller(session: Db, secret: Secret) -> Agent:
    return agents.authenticate(session, secret)


Caller = Annotated[Agent, Depends(_caller)]


@router.post("/enrolment")
def enrol(session: Db, secret: Secret) -> Credentials:
    """Trades a one-time invitation, sent as the bearer token, for the agent's own token."""
    return agents.enrol(session, secret)


@router.put("/inventory", status_code=204)
def take_inventory(agent: Annotated[Agent, Depends(_unnoted_caller)], session: Db, inventory: Inventory) -> None:
    devices.take_inventory(session, agent, inventory)


@router.post("/claim")
async def claim(
    request: Request, secret: Secret, wait: Annotated[float, Query(ge=0, le=MAX_WAIT_SECONDS)] = 0
) -> Assignment | None:
    """Leases the next job. With none ready, it waits up to `wait` seconds for one."""
    state, deadline = request.app.state, asyncio.get_running_loop().time() + wait
    asked_at = state.wakeups.count
    checked_in = await run_in_threadpool(agents.check_in, state.engine, secret)
    checked_in = checked_in or await run_in_threadpool(_identify, state.sessions, secret)
    hung_up = asyncio.create_task(_hang_up(request))
    with state.wakeups.subscribe(checked_in.agent_id, since=asked_at) as woken:
        hung_up.add_done_callback(lambda _: woken.set())
        if checked_in.has_work:
            woken.set()
        try:
            while await _is_set_by(woken, deadline) and not hung_up.done():
                woken.clear()
                if assignment := await run_in_threadpool(_claim, state.sessions, checked_in):
                    return assignment
        except _Superseded:
            return None
        finally:
            hung_up.cancel()
    return None


async def _is_set_by(event: asyncio.Event, deadline: float) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout_at(deadline):
            await event.wait()
    return event.is_set()


def _identify(sessions: sessionmaker[Session], secret: str) -> agents.CheckIn:
    """The slow way, which says what is wrong with a token."""
    with sessions.begin() as session:
        agent = agents.identify(session, secret)
        return agents.CheckIn(agent.id, agent.last_seen_at, has_work=True)


def _claim(sessions: sessionmaker[Session], checked_in: agents.CheckIn) -> Assignment | None:
    with sessions.begin() as session:
        if agents.has_called_since(session, checked_in):
            raise _Superseded
        return leases.claim(session, checked_in.agent_id)


async def _hang_up(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


@router.get("/jobs/{job_id}/bundles/{digest}", response_class=Response)
def download_bundle(agent: Caller, session: Db, job_id: Id, digest: str, attempt: int) -> Response:
    job = leases.held(session, agent, job_id, attempt)
    for commit in job.head, job.base:
        if commit and commit.bundle_digest == digest:
            return Response(commit.bundle.packed, media_type="application/octet-stream")
    raise NotFound(f"job {job_id} has no such bundle")


@router.post("/jobs/{job_id}/known-faults")
def list_known_faults(agent: Caller, session: Db, job_id: Id, query: FaultQuery) -> list[Check]:
    """What these builds have ever done wrong on the job's device."""
    job = leases.own(session, agent, job_id)
    return checks.faults_of(session, job.device_id, query.builds)


@router.post("/jobs/{job_id}/updates")
def report(agent: Caller, session: Db, job_id: Id, update: Update) -> Directive:
    def action() -> Directive:
        return leases.report(session, leases.held(session, agent, job_id, update.attempt), update)

    return contained(session, job_id, action) or Directive(should_yield=True)


@router.post("/jobs/{job_id}/release", status_code=204)
def release(agent: Caller, session: Db, job_id: Id, message: Release) -> None:
    def action() -> None:
        leases.release(session, leases.held(session, agent, job_id, message.attempt), message)

    session.expire(agent)  # To store when it was last seen would lock its row, and ending a job may read a suite.
    contained(session, job_id, action)

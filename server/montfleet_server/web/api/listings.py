"""An agent may list only the builds that its own jobs reported. The first listing of a build stands."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path
from sqlalchemy import exists, or_, select
from sqlalchemy.dialects.postgresql import insert

from montfleet_core.protocol.listings import Listing
from montfleet_server.errors import NotFound
from montfleet_server.fleet.models import Device
from montfleet_server.runs.models.jobs import Job
from montfleet_server.runs.models.listings import StoredListing
from montfleet_server.runs.models.results import Result
from montfleet_server.web.api.agent import Caller
from montfleet_server.web.endpoints import Db, Id

router = APIRouter(prefix="/agent/jobs/{job_id}/listings/{build}", tags=["agent"])


def _own_build(agent: Caller, session: Db, job_id: Id, build: Annotated[str, Path(pattern="^[0-9a-f]{64}$")]) -> str:
    reported = select(Result.id).join(Job).join(Device).where(Job.id == job_id, Device.agent_id == agent.id)
    if not session.scalar(reported.where(or_(Result.build == build, Result.base_build == build)).limit(1)):
        raise NotFound(f"this agent reported no such build in job {job_id}")
    return build


OwnBuild = Annotated[str, Depends(_own_build)]


@router.get("/wanted")
def is_listing_wanted(session: Db, name: OwnBuild) -> bool:
    return not session.scalar(select(exists().where(StoredListing.build == name)))


@router.put("", status_code=204)
def store_listing(session: Db, name: OwnBuild, listing: Listing) -> None:
    session.execute(insert(StoredListing).values(build=name, text=listing.text).on_conflict_do_nothing())

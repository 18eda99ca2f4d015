from datetime import datetime, timedelta
from functools import partial
from typing import Annotated, Literal, Self

from fastapi import APIRouter, Query
from pydantic import Field, model_validator
from sqlalchemy import select
from sqlalchemy.orm import Session

from montfleet_core.model import Label, Line, Model, Name
from montfleet_server.alerts import reading
from montfleet_server.alerts.models import Alert, AlertState, Mute
from montfleet_server.alerts.mutes import check_names
from montfleet_server.alerts.triage import triage
from montfleet_server.db.tables import fetch, now
from montfleet_server.db.tasks import BackgroundTask, defer
from montfleet_server.fleet.agents import choose_devices
from montfleet_server.projects import service as projects
from montfleet_server.projects.models import Project
from montfleet_server.web.api.alert_views import AlertView, view_of, views_of
from montfleet_server.web.endpoints import Config, Db, Id, Page, Paging, View
from montfleet_server.web.guards import Reader, Submitter, Viewer

router = APIRouter(tags=["alerts"])


class Triage(Model):
    state: Literal["open", "acknowledged", "accepted"] | None = Field(
        default=None, description="Leave it out to add only a note. The service itself sets `fixed`."
    )
    reason: Line | None = None
    cases_shown: int | None = Field(default=None, description="Accepting is refused if it no longer has this many.")

    @model_validator(mode="after")
    def _accepting_has_a_reason(self) -> Self:
        if self.state == "accepted" and not self.reason:
            raise ValueError("accepting a regression needs a reason")
        if not (self.state or self.reason):
            raise ValueError("there is no note to add")
        return self

    def apply(self, session: Session, alert_id: int, person: str) -> None:
        state = AlertState(self.state) if self.state else None
        triage(session, fetch(session, Alert, alert_id), state, self.reason, person, self.cases_shown)


class MuteRequest(Model):
    project: Name | None = None
    kernel: Label | None = None
    field: Name | None = None
    device: Label | None = None
    reason: Line
    hours: float = Field(gt=0, le=24 * 365)


class MuteView(View):
    id: int
    project: str
    kernel: str | None
    field: str | None
    device: str | None
    reason: str
    created_by: str
    expires_at: datetime


def _mute_view(mute: Mute) -> MuteView:
    return MuteView.model_validate(vars(mute) | {"project": mute.project.name})


@router.get("/alerts")
def list_alerts(
    reader: Reader,
    session: Db,
    settings: Config,
    paging: Paging,
    project: Name | None = None,
    state: Annotated[list[AlertState] | None, Query()] = None,
) -> Page[AlertView]:
    where = {
        "project_id": projects.ids_in_scope(session, project, reader),
        "state": [each.value for each in state or AlertState],
    }
    return paging.of_view_at_once(session, "alerts", where, partial(views_of, session, settings))


@router.get("/alerts/{alert_id}")
def show_alert(reader: Reader, session: Db, settings: Config, alert_id: Id) -> AlertView:
    alert = reading.alert(session, alert_id)
    reader.may_see(session.get_one(Project, alert.project_id))
    return view_of(session, settings, alert)


@router.patch("/alerts/{alert_id}")
def triage_alert(token: Submitter, session: Db, settings: Config, alert_id: Id, request: Triage) -> AlertView:
    """Accepting holds main to the speed that the alert shows now. `open` takes that back."""
    request.apply(session, alert_id, token.name)
    return view_of(session, settings, reading.alert(session, alert_id))


@router.post("/mutes", status_code=201)
def create_mute(token: Submitter, session: Db, request: MuteRequest) -> MuteView:
    """Holds back notifications. Alerts are still raised, and those still open are sent when it ends."""
    if request.device:
        choose_devices(session, [request.device])
    project = projects.find(session, request.project)
    check_names(session, project, request.kernel, request.field)
    mute = Mute(
        **request.model_dump(exclude={"project", "hours"}),
        project=project,
        created_by=token.name,
        expires_at=now() + timedelta(hours=request.hours),
    )
    session.add(mute)
    session.flush()
    return _mute_view(mute)


@router.get("/mutes")
def list_mutes(_: Viewer, session: Db, paging: Paging) -> Page[MuteView]:
    """Those in force."""
    return paging.of(session, Mute, select(Mute).where(Mute.expires_at > now()), _mute_view)


@router.delete("/mutes/{mute_id}", status_code=204)
def end_mute(_: Submitter, session: Db, mute_id: Id) -> None:
    mute = fetch(session, Mute, mute_id)
    mute.expires_at = min(mute.expires_at, now())
    defer(session, BackgroundTask.ANNOUNCE_ALERTS, mute.project_id)

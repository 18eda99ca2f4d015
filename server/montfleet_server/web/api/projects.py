from datetime import datetime

from fastapi import APIRouter
from sqlalchemy import select

from montfleet_core.model import Name
from montfleet_server.projects import service
from montfleet_server.projects.models import Project
from montfleet_server.web.endpoints import Config, Db, Page, Paging, View
from montfleet_server.web.guards import Admin, Viewer

router = APIRouter(prefix="/projects", tags=["projects"])


class ProjectView(View):
    name: str
    repository: str
    main_branch: str
    suite_folder: str
    threshold: float
    polls: bool
    remeasure_hours: int
    is_public: bool
    in_grafana: bool
    runs_on_request: bool
    comments_on_change: bool
    fetch_error: str | None
    created_at: datetime


@router.post("", status_code=201)
def create_project(_: Admin, session: Db, settings: Config, request: service.ProjectRequest) -> ProjectView:
    return ProjectView.model_validate(service.create(session, settings, request))


@router.get("")
def list_projects(_: Viewer, session: Db, paging: Paging) -> Page[ProjectView]:
    return paging.of(session, Project, select(Project), ProjectView.model_validate)


@router.patch("/{name}")
def change_policy(_: Admin, session: Db, name: Name, policy: service.Policy) -> ProjectView:
    """Keys that are left out keep their values."""
    project = service.find(session, name)
    for key in policy.model_fields_set:
        setattr(project, key, getattr(policy, key))
    return ProjectView.model_validate(project)


@router.put("/{name}/credentials", status_code=204)
def replace_credentials(_: Admin, session: Db, settings: Config, name: Name, secret: service.Secret) -> None:
    """Tests the fetch first."""
    service.replace_secret(settings, service.find(session, name), secret)


@router.post("/{name}/move")
def move_project(_: Admin, session: Db, settings: Config, name: Name, request: service.Move) -> ProjectView:
    """To another address or main branch, with its history. Tests the fetch first."""
    project = service.find(session, name)
    service.move(session, settings, project, request)
    return ProjectView.model_validate(project)

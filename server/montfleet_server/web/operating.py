from alembic.migration import MigrationContext
from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from montfleet_server.db.connection import known_revisions
from montfleet_server.errors import Unavailable
from montfleet_server.web.endpoints import Db
from montfleet_server.web.guards import Viewer
from montfleet_server.web.metrics import ServiceState

router = APIRouter(tags=["operating"])


@router.get("/healthz")
async def check_health() -> dict[str, str]:
    """The process answers. Restarting it would not bring a database back, so this does not ask one."""
    return {"status": "ok"}


@router.get("/readyz")
def check_readiness(session: Db) -> dict[str, str]:
    """503 unless the database answers, with the schema that this replica was made for."""
    if (found := MigrationContext.configure(session.connection()).get_current_revision()) != known_revisions()[0]:
        raise Unavailable(f"the database has schema {found}, and this server needs {known_revisions()[0]}")
    return {"status": "ready"}


@router.get("/metrics", response_class=Response)
def show_metrics(_: Viewer, session: Db, request: Request) -> Response:
    """For Prometheus."""
    text = generate_latest(ServiceState(session)) + generate_latest(request.app.state.request_seconds)
    return Response(text, media_type=CONTENT_TYPE_LATEST)

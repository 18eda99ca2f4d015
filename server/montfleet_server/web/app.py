"""Puts the service together."""

import asyncio
import logging
import warnings
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http import HTTPStatus
from importlib.metadata import version

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from pydantic.warnings import UnsupportedFieldAttributeWarning
from sqlalchemy.exc import IntegrityError, OperationalError
from sqlalchemy.orm import sessionmaker
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from montfleet_core.errors import UserError, describe_faults
from montfleet_server.db.connection import connect
from montfleet_server.db.encryption import ensure_key
from montfleet_server.errors import NotFound, status_of
from montfleet_server.fleet.wakeups import Wakeups
from montfleet_server.settings import Settings
from montfleet_server.web.api.agent import router as agent
from montfleet_server.web.api.alerts import router as alerts
from montfleet_server.web.api.destinations import router as destinations
from montfleet_server.web.api.devices import router as devices
from montfleet_server.web.api.forges import router as forges
from montfleet_server.web.api.history import router as history
from montfleet_server.web.api.listings import router as listings
from montfleet_server.web.api.projects import router as projects
from montfleet_server.web.api.rankings import router as rankings
from montfleet_server.web.api.submissions import router as submissions
from montfleet_server.web.api.tokens import router as tokens
from montfleet_server.web.bodies import ValueLimit
from montfleet_server.web.operating import router as operating
from montfleet_server.web.pages import site
from montfleet_server.web.pages.forms import describe_plainly
from montfleet_server.web.pages.routes import router as pages
from montfleet_server.web.requests import RequestObserver, request_histogram
from montfleet_server.worker import Worker

API_PREFIX = "/api/v1"
MAX_BODY_BYTES = 25 * 2**20  # As much as a GitHub webhook may hold.
_CANCEL_AGAIN_SECONDS = 2
_log = logging.getLogger(__name__)


def create_app(settings: Settings, *, with_worker: bool = True) -> FastAPI:
    # FastAPI causes these and silences them, but not for a model whose validator is built at its first use.
    warnings.simplefilter("ignore", UnsupportedFieldAttributeWarning)
    ensure_key(settings.key_file)
    engine, wakeups = connect(settings), Wakeups()
    sessions = sessionmaker(engine, expire_on_commit=False)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        tasks = [asyncio.create_task(wakeups.listen(settings.database_url.get_secret_value()))]
        if with_worker:
            tasks.append(asyncio.create_task(Worker(settings, sessions).run()))
        yield
        # Again and again: with its database gone, the worker outlasts a cancellation or takes it for an error.
        while running := [task for task in tasks if task.cancel()]:
            await asyncio.wait(running, timeout=_CANCEL_AGAIN_SECONDS)
        engine.dispose()

    app = FastAPIOffline(title="montfleet", version=version("montfleet"), lifespan=lifespan, redoc_url=None)
    app.state.settings, app.state.wakeups = settings, wakeups
    app.state.engine, app.state.sessions = engine, sessions
    api = APIRouter(prefix=API_PREFIX)
    for router in submissions, alerts, rankings, history, devices, projects, forges, destinations, tokens, agent:
        api.include_router(router)
    api.include_router(listings)
    app.include_router(api)
    app.include_router(operating)
    app.include_router(pages, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=site.FOLDER / "static"))
    app.add_middleware(ValueLimit, agent_prefix=API_PREFIX + agent.prefix)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BODY_BYTES)
    app.state.request_seconds = request_histogram()
    app.add_middleware(RequestObserver, histogram=app.state.request_seconds)
    for kind in UserError, RequestValidationError, IntegrityError, OperationalError:
        app.add_exception_handler(kind, _explain)
    app.add_exception_handler(HTTPStatus.NOT_FOUND, _explain_absence)
    return app


def _explain_absence(request: Request, _: Exception) -> Response:
    noun = "route" if request.url.path.startswith(API_PREFIX) else "page"
    return _explain(request, NotFound(f"there is no such {noun}"))


def _explain(request: Request, error: Exception) -> Response:
    is_for_a_program = request.url.path.startswith((API_PREFIX, "/readyz", "/metrics"))
    if isinstance(error, UserError):
        status, detail = status_of(error), str(error)
    elif isinstance(error, RequestValidationError):
        faults = [{**fault, "loc": fault["loc"][1:] or fault["loc"]} for fault in error.errors()]
        describe = describe_faults if is_for_a_program else describe_plainly
        status, detail = HTTPStatus.UNPROCESSABLE_ENTITY, describe(faults)
    else:
        _log.warning("%s %s: %s", request.method, request.url.path, getattr(error, "orig", error))
        is_clash = isinstance(error, IntegrityError)
        status = HTTPStatus.CONFLICT if is_clash else HTTPStatus.SERVICE_UNAVAILABLE
        detail = "another request changed the same thing: try again" if is_clash else "the database is unavailable"
    detail = detail.encode(errors="replace").decode()
    if is_for_a_program:
        challenge = {"WWW-Authenticate": "Bearer"} if status is HTTPStatus.UNAUTHORIZED else None
        return JSONResponse({"detail": detail}, status, challenge)
    return site.error_page(request, status, detail)

"""What all pages share: templates, headers, and the way that values are written."""

import hashlib
from datetime import UTC, datetime
from functools import partial
from http import HTTPStatus
from pathlib import Path

import jinja2
from fastapi import Request
from fastapi.responses import HTMLResponse

from montfleet_core.judging.profiles import Profile
from montfleet_core.judging.verdicts import Verdict
from montfleet_core.reports import figures
from montfleet_core.reports.profiles import describe_profile
from montfleet_core.suite.cases import form_name, is_library
from montfleet_server.db.dash import Record
from montfleet_server.db.tables import now
from montfleet_server.web.pages import places
from montfleet_server.web.pages.forms import WHOLE_FORM

FOLDER = Path(__file__).parent
SESSION_COOKIE = "montfleet_session"

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'; form-action 'self'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_NOT_SENT = "your sign-in has ended, so nothing was done. Sign in to go back to the page, with what you typed."
_UNITS = (("d", 86400), ("h", 3600), ("min", 60))


def _profile(row: Record) -> str:
    head, base = (each and Profile.model_validate(each) for each in (row.profile, row.base_profile))
    return describe_profile(head, base if row.build != row.base_build else None)


def _ago(moment: datetime) -> str:
    seconds = (now() - moment).total_seconds()
    return next((f"{seconds // size:.0f} {unit} ago" for unit, size in _UNITS if seconds >= size), "just now")


def _utc(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def _worst_first(counts: dict[str, int]) -> dict[Verdict, int]:
    return {verdict: counts[verdict] for verdict in Verdict if verdict in counts}


def _asset(name: str) -> str:
    """Its address changes with its content, so that no browser keeps an old one."""
    return f"/static/{name}?{hashlib.sha256((FOLDER / 'static' / name).read_bytes()).hexdigest()[:8]}"


_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(FOLDER / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {
    "profile": _profile,
    "ns": figures.nanoseconds,
    "percent": figures.percent,
    "ago": _ago,
    "utc": _utc,
    "worst_first": _worst_first,
}
_templates.tests["library"] = is_library
_templates.globals |= {
    "address": places.address,
    "form_name": form_name,
    "ns_interval": partial(figures.interval, write=figures.nanoseconds),
    "percent_interval": partial(figures.interval, write=figures.percent),
    "styles": list(map(_asset, ("site.css", "parts.css", "figures.css"))),
    "script": _asset("site.js"),
}


def render(request: Request, template: str, status: int = HTTPStatus.OK, /, **context: object) -> HTMLResponse:
    shared = {
        "request": request,
        "visit": getattr(request.state, "visit", None),
        "typed": getattr(request.state, "typed", {}),
        "problems": {},
        "here": partial(places.here, request),
        "place": partial(places.place_of, request),
    }
    return HTMLResponse(_templates.get_template(template).render(shared | context), status, HEADERS)


def sign_in_page(request: Request, status: int, destination: str, problems: dict[str, str]) -> HTMLResponse:
    response = render(request, "sign_in.html", status, problems=problems, destination=destination)
    if destination:
        places.remember(response, destination)
    return response


def error_page(request: Request, status: HTTPStatus, detail: str) -> HTMLResponse:
    if status is not HTTPStatus.UNAUTHORIZED:
        return render(request, "error.html", status, status=status, detail=detail)
    if request.url.path.startswith("/sign-in"):
        return sign_in_page(request, status, request.cookies.get(places.PLACE_COOKIE, ""), {WHOLE_FORM: detail})
    problems = {} if request.method == "GET" else {WHOLE_FORM: _NOT_SENT}
    return sign_in_page(request, status, places.place_of(request), problems)

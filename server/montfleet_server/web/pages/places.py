"""Where a visitor is: an address that shows a colleague the same, and that signing in leads back to."""

import re
from collections.abc import Mapping
from http import HTTPStatus
from urllib.parse import parse_qsl, quote, urlencode

from fastapi import HTTPException, Request, Response

PLACE_COOKIE = "montfleet_place"
_PLACE_SECONDS = 15 * 60
_MAX_COOKIE_LENGTH = 3000
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")
_ORIGIN = re.compile("^https?://[^/]*")
_FOR_ONE_VIEW = {"page": None, "before": None, "format": None}


def address(path: str, /, **query: object) -> str:
    return _joined(quote(path), query)


def complete_address(request: Request, **shown: object) -> None:
    """Adds what the page chose by default. A browser is sent to the whole address, and a program just gets the page."""
    given = request.query_params
    request.state.defaults = {name: value for name, value in shown.items() if value and not given.get(name)}
    if request.state.defaults and "text/html" in request.headers.get("accept", ""):
        raise HTTPException(HTTPStatus.SEE_OTHER, headers={"Location": place_of(request)})


def here(request: Request, /, **changes: object) -> str:
    """This page with some of its filters changed, from its first row."""
    return _joined("", _query(request) | _FOR_ONE_VIEW | changes) or "?"


def place_of(request: Request) -> str:
    """For a form that was sent, the page that it was on, with what was typed there."""
    if request.method == "GET":
        return address(request.scope["path"], **_query(request))
    path, _, query = _ORIGIN.sub("", request.headers.get("referer", "")).partition("?")
    return _joined(on_this_site(path), dict(parse_qsl(query)) | getattr(request.state, "typed", {}))


def on_this_site(place: str) -> str:
    return place if _OWN_PATH.fullmatch(place) else "/"


def remember(response: Response, place: str) -> None:
    """For a sign-in link, which is opened from elsewhere. A browser would drop a cookie that is too long."""
    kept = place if len(place) <= _MAX_COOKIE_LENGTH else place.partition("?")[0][:_MAX_COOKIE_LENGTH]
    response.set_cookie(PLACE_COOKIE, on_this_site(kept), max_age=_PLACE_SECONDS, httponly=True, samesite="lax")


def _query(request: Request) -> dict[str, object]:
    return {**request.query_params, **getattr(request.state, "defaults", {})}


def _joined(path: str, query: Mapping[str, object]) -> str:
    given = {key: value for key, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given)}" if given else path

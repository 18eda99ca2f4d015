import json
import os
from contextlib import suppress
from unittest import SkipTest
from urllib.parse import urlencode

import hypothesis
import pytest
import schemathesis
from fastapi import FastAPI

from montfleet_server.web.pages.routes import router as pages
from tests.support.client import Client
from tests.support.pushing import push

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 8))
# These would send to whatever address was made up, or revoke the token in use.
LEFT_OUT = {"POST /api/v1/destinations/{destination_id}/test", "DELETE /api/v1/tokens/{token_id}", "POST /sign-out"}
# Chance would never find these. None names a host.
AWKWARD = "http://[", "//[", "json://[", "\0", "%", "{x}", "-x", "main:", "@{", ":/", "9" * 30, "\u202e", "ß" * 255


def fuzz(openapi, mode, send, examples=EXAMPLES):
    """`send` is also told whether to aim at what exists, since a made-up id would only ever reach the 404."""
    schema = schemathesis.openapi.from_dict(openapi)
    operations = [found.ok() for found in schema.get_all_operations() if found.ok().label not in LEFT_OUT]
    assert len(operations) > 15

    for operation in operations:

        @hypothesis.settings(max_examples=examples, suppress_health_check=hypothesis.HealthCheck, phases=["generate"])
        @hypothesis.given(case=operation.as_strategy(mode), hits=hypothesis.strategies.booleans())
        def survives(case, hits):
            response = send(case, hits)
            assert response.status_code < 500, response.text

        with suppress(hypothesis.errors.Unsatisfiable, SkipTest):  # Some routes take nothing that could be invalid.
            survives()


@pytest.fixture
def browser(service, repo):
    """An admin's, with alert 1 to look at."""
    push(service, repo, cost=105)
    client = Client(service.app, headers={"Origin": "http://testserver", "Accept": "text/html"})
    client.get(service.post("/sign-in-links")["url"])
    return client


@pytest.mark.parametrize("mode", schemathesis.GenerationMode)
@pytest.mark.lengthy
def test_no_request_causes_a_server_error(service, repo, mode):
    """No task is done here, so no address that gets stored is ever called."""
    service.post("/submissions", ref="main")
    service.agents[0].claim()

    def send(case, hits):
        if hits:
            case.path_parameters = {key: "demo" if key == "name" else 2 for key in case.path_parameters or ()}
        fetches = case.operation.label in ("POST /api/v1/projects", "POST /api/v1/projects/{name}/move")
        if fetches and isinstance(case.body, dict):
            case.body["repository"] = str(repo.path)
        request = case.as_transport_kwargs(base_url="http://testserver")
        as_agent = service.agents[0].headers if "/agent/" in case.path else {}
        return service.admin.request(
            request["method"],
            request["url"],
            params={key: value for key, value in (request["params"] or {}).items() if key != "wait"},
            content=json.dumps(request.get("json"), default=str),
            headers={"content-type": "application/json", **as_agent},
        )

    fuzz(service.app.openapi(), mode, send)


@pytest.mark.lengthy
def test_no_page_or_form_causes_a_server_error(browser):
    """The project is a folder, so no fork is ever fetched."""

    def send(case, hits):
        if hits:
            case.path_parameters = {
                key: {"name": "k", "side": "head"}.get(key, 1) for key in case.path_parameters or ()
            }
        request = case.as_transport_kwargs(base_url="http://testserver")
        form = request.get("data") or {}
        return browser.request(
            request["method"],
            request["url"],
            params={key: value for key, value in (request["params"] or {}).items() if not (hits and key == "project")},
            content=urlencode(form, doseq=True) if isinstance(form, dict) else str(form),
            headers={"content-type": "application/x-www-form-urlencoded"},
        )

    described = FastAPI()
    described.include_router(pages)
    for mode in schemathesis.GenerationMode:
        fuzz(described.openapi(), mode, send, EXAMPLES // 2)


def test_no_awkward_text_causes_a_server_error(service, browser):
    stranger = Client(service.app, headers={"Origin": "http://testserver"})
    for text in AWKWARD:
        answers = [browser.post("/submit", data={"ref": "main", box: text}) for box in ("ref", "repo", "fields")]
        answers += [
            browser.post("/alerts/1/triage", data={"reason": text}),
            browser.get("/submissions", params={"ref": text, "path": text, "request": text}),
            stranger.post("/submit", data={"ref": text}, headers={"Referer": text.encode(), "Host": text.encode()}),
            stranger.get("/sign-in", params={"destination": text}),
            service.admin.post("/destinations", json={"url": text}),
        ]
        assert max(each.status_code for each in answers) < 500, text
    refused = service.admin.post("/projects", json={"name": "new", "repository": "http://[", "token": "secret"})
    assert (refused.status_code, "not an address" in refused.text) == (422, True)

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from montfleet_server import serving
from tests.conftest import missing
from tests.support.client import Client
from tests.support.fake_device import put_kernel

PATIENCE_MS = 120_000  # Only so that a fault cannot hang a run.


@pytest.fixture(scope="module")  # Playwright's event loop must not outlive the tests that need it.
def chromium():
    path = shutil.which("chromium") or missing("these tests need chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as browser:
        yield browser


@pytest.fixture
def page(chromium, service):
    """A browser at the service. It fails the test at any console error, dialog or request to elsewhere."""
    listener = serving.listen("127.0.0.1", 0)
    address = f"http://127.0.0.1:{listener.getsockname()[1]}"
    with serving.serving(service.app, listener), chromium.new_context(base_url=address) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.complaints = complaints = []
        page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: sent.url.startswith((address, "data:")) or complaints.append(sent.url))
        yield page
        assert complaints == []


@pytest.fixture
def visitor(service):
    """Makes a client that sends what a browser on our own pages would, signed in with a role or not at all."""

    def visit(role=None):
        client = Client(service.app, headers={"Origin": "http://testserver"})
        if role:
            token = service.post("/tokens", name=f"a {role}", role=role)["token"]
            client.post("/sign-in", data={"token": token}, follow_redirects=False)
        return client

    return visit


@pytest.fixture
def regression(service, repo):
    """Alert 1: the kernel `k` is 5% slower."""
    put_kernel(repo, cost=105)
    sha = repo.commit("Tidy the loop")
    service.pass_a_minute()
    return sha


@pytest.fixture
def fork(service, repo):
    """The path of a submission that waits for approval."""
    repo.git("switch", "--quiet", "--detach")
    put_kernel(repo, cost=90)
    repo.git("update-ref", "refs/pull/7/head", repo.commit("From a fork"))
    repo.git("switch", "--quiet", "main")
    return f"/submissions/{service.post('/submissions', ref='pull/7/head')['id']}"

"""Browsers that join by link. All of it stays on loopback."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial

import httpx
import pytest

from benchmarks.rig.repository import Repo
from benchmarks.rig.running import eventually, up
from benchmarks.rig.visitor import (
    ON_LOOPBACK,
    link_printed_by,
    make_certificate,
    open_link,
    set_hidden,
    visiting_browser,
)
from montfleet_agent.devices.browser import tab
from montfleet_agent.devices.browser.linked import LinkedBrowsers, LinkSettings
from montfleet_agent.devices.device import DeviceUnavailable
from montfleet_agent.devices.presence import DeviceAway
from montfleet_agent.harness.protocol import Crash, Plan
from montfleet_core.errors import UserError
from tests.conftest import missing
from tests.support.plans import Chain, recipes_in

SETTINGS = LinkSettings(("iphone",), "127.0.0.1", port=0)
HELLO = {"features": [], "resolution_ns": 1e6, "user_agent": "", "is_isolated": False}
NO_WORK = Plan([], [], [], seconds=600)
HIDE_AT_FIRST_JOB = """new MutationObserver((_, observer) => {
  if (document.getElementById("job")?.textContent) observer.disconnect(), setHidden(true);
}).observe(document, { childList: true, subtree: true });"""


@pytest.fixture(scope="module")
def browser():
    with ExitStack() as stack:
        try:
            yield stack.enter_context(visiting_browser())
        except DeviceUnavailable as reason:
            missing(reason)


@pytest.fixture
def visit(browser):
    yield partial(open_link, browser)
    for context in browser.contexts:
        context.close()


@pytest.fixture
def source(builder, tmp_path):
    with closing(LinkedBrowsers(builder, SETTINGS, tmp_path)) as source:
        yield source


@pytest.fixture
def recipes(tmp_path):
    return recipes_in(tmp_path)


def arrival(source, after=None):
    return eventually(lambda: [each for each in source.present() if not after or each.visit is not after.visit])[0]


def test_a_link_works_once_and_plain_http_has_a_coarse_timer(source, visit, builder, recipes):
    page = visit(source.links["iphone"])
    phone = arrival(source)
    assert (phone.info.name, phone.info.environment["timer"]) == ("iphone", "coarse")
    assert phone.timer_resolution_ns > 50_000
    assert "coarse" in page.inner_text("#timer")
    assert "#" not in page.url

    visit(source.links["iphone"]).get_by_text("This link no longer works").wait_for()

    chain = Chain(builder, phone, recipes["sound"])
    chain.check(phone.run(chain.plan))
    phone.show("submission 7", "timing <b>cios</b>")
    page.get_by_text("timing <b>cios</b>").wait_for()


def test_a_certificate_restores_the_fine_timer(visit, builder, tmp_path):
    certificate, key = make_certificate(tmp_path)
    with closing(
        LinkedBrowsers(builder, replace(SETTINGS, certificate=certificate, private_key=key), tmp_path)
    ) as source:
        visit(source.links["iphone"])
        phone = arrival(source)
        assert (phone.info.environment["timer"], phone.timer_resolution_ns < 50_000) == ("fine", True)


@pytest.mark.parametrize("interrupt", ["hide", "reload"])
def test_an_interrupted_plan_is_discarded_and_the_page_comes_back(interrupt, source, visit, builder, recipes):
    page = visit(source.links["iphone"])
    before = arrival(source)
    with (
        ThreadPoolExecutor() as pool,
        page.expect_response(lambda each: '"plan"' in each.headers.get("news", "")) as got,
    ):
        running = pool.submit(before.run, Chain(builder, before, recipes["hang"], seconds=600).plan)
        assert got.value.ok
        set_hidden(page, True) if interrupt == "hide" else page.reload()
        assert isinstance(running.exception(), DeviceAway)
    if interrupt == "hide":
        assert source.present() == []
        page.get_by_text("Paused").wait_for()
        set_hidden(page, False)

    after = arrival(source, after=before)
    chain = Chain(builder, after, recipes["sound"])
    chain.check(after.run(chain.plan))
    with pytest.raises(DeviceAway):  # A measurement cannot go on across the gap.
        before.run(chain.plan)


def test_a_kernel_that_hangs_or_crashes_does_not_cost_the_browser(source, visit, builder, recipes):
    page = visit(source.links["iphone"])
    phone = arrival(source)
    with pytest.raises(Crash, match="hangs"):
        phone.visit.run(Chain(builder, phone, recipes["hang"]).plan, seconds=0.25)
    assert "A kernel hung" in page.inner_text("#warning")
    with pytest.raises(Crash, match="crashes"):
        phone.run(Chain(builder, phone, recipes["crash"]).plan)
    chain = Chain(builder, phone, recipes["sound"])
    chain.check(phone.run(chain.plan))


def test_a_kernel_that_runs_out_of_time_only_once_is_not_blamed(source, visit, builder, recipes, monkeypatch):
    visit(source.links["iphone"])
    phone = arrival(source)
    send, stalls = phone.visit._send, [Chain(builder, phone, recipes["hang"]).plan.encode()]

    def send_after_a_stall(plan, seconds, check):
        return send(stalls.pop(), 0.05, check) if stalls else send(plan, seconds, check)

    monkeypatch.setattr(phone.visit, "_send", send_after_a_stall)
    chain = Chain(builder, phone, recipes["sound"])
    chain.check(phone.run(chain.plan))
    assert not stalls


def test_an_open_page_finds_an_agent_that_has_restarted(visit, builder, tmp_path):
    with closing(LinkedBrowsers(builder, SETTINGS, tmp_path)) as first:
        page = visit(first.links["iphone"])
        arrival(first)
    page.get_by_text("Looking for the agent").wait_for()
    with closing(LinkedBrowsers(builder, replace(SETTINGS, port=httpx.URL(page.url).port), tmp_path)) as second:
        assert arrival(second).run(NO_WORK).blocks == []


def test_nothing_is_taken_without_its_secret(source):
    origin, invitation = source.links["iphone"].split("#")

    def post(verb, secret, body=None):
        return httpx.post(origin + verb, params={"secret": secret}, json=body, trust_env=False)

    assert [post(verb, "guess", HELLO).status_code for verb in ("join", "hello", "next")] == [403, 403, 410]
    assert post("hello", invitation, HELLO).status_code == 403
    assert httpx.get(origin + "protocol.py", trust_env=False).status_code == 404
    key = post("join", invitation).json()["key"]
    assert post("hello", key, HELLO | {"resolution_ns": 0}).status_code == 400
    assert source.present() == []

    first = post("hello", key, HELLO).json()["secret"]
    assert post("hello-again", key, HELLO).status_code == 409
    assert post("hello", key, HELLO).is_success
    assert post("pulse", first).status_code == 410


def test_a_page_that_falls_silent_is_away_and_no_kernel_is_blamed():
    silent = tab.Visit("iphone", tab.Hello(**HELLO), silence_seconds=0.1)
    with pytest.raises(DeviceAway):
        silent.run(NO_WORK, seconds=600)
    assert not silent.hear()


def test_an_old_invitation_is_refused(monkeypatch):
    monkeypatch.setattr(tab, "INVITATION_SECONDS", -1)
    place = tab.Tab("iphone", 15, warms_up=True)
    assert not place.admit(place.invitation)


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"names": ("My Phone",)}, "cannot name a browser"),
        ({"names": ("host",)}, "another device"),
        ({"names": ()}, "--link NAME"),
        ({"private_key": __file__}, "needs --link-certificate"),
        ({"certificate": __file__}, "cannot be read as PEM"),
    ],
)
def test_bad_settings_name_their_cause(changes, complaint, builder, tmp_path):
    with pytest.raises(UserError, match=complaint):
        LinkedBrowsers(builder, replace(SETTINGS, **changes), tmp_path)


@pytest.mark.lengthy
def test_a_job_waits_for_a_browser_that_is_away(visit, tmp_path):
    repo = Repo(tmp_path / "project")
    repo.put_fixture("only", "sound")
    repo.commit()
    arguments = f"--repo={repo.path}", "--device=qemu-armv7", "--link=iphone", *ON_LOOPBACK
    with up(tmp_path / "data", *arguments) as server:
        page = visit(link_printed_by(server, "iphone"), HIDE_AT_FIRST_JOB)
        assert "█" in server.log.read_text()
        page.get_by_text("Paused").wait_for()

        def waits():
            [phone] = [each for each in server.items("/devices") if each["name"] == "iphone"]
            return not phone["online"] and phone["queued_jobs"]

        eventually(waits)
        number = server.items("/submissions")[0]["id"]  # A newcomer is asked about main.
        [job] = [each for each in server.get(f"/submissions/{number}")["jobs"] if each["device"] == "iphone"]
        assert (job["state"], job["error"]) == ("queued", None)  # A fault would have left its error.

        set_hidden(page, False)
        assert {row["verdict"] for row in server.wait_for(number)["results"] if row["device"] == "iphone"} == {"added"}

"""A page that updates itself says when it cannot."""

import re

import pytest
from playwright.sync_api import expect

from tests.pages.browsing import follow, press, sign_in
from tests.support.pushing import push

pytestmark = pytest.mark.lengthy

HURRY = "{ const wait = setTimeout; setTimeout = (wake, ms) => wait(wake, ms / 20); }"


def test_a_report_tells_of_an_outage_and_of_a_lost_sign_in_and_outlives_being_cancelled(page, service, fork):
    page.add_init_script(HURRY)
    service.post(f"{fork}/cancel")
    sign_in(page, service)
    page.goto(f"{fork}?verdict=all")
    page.evaluate("window.isSamePage = true")
    notice, outcome = page.get_by_role("status"), page.locator("#outcome h2")

    for fail in (lambda route: route.abort()), (lambda route: route.fulfill(status=502, body="Bad gateway")):
        page.route("**/submissions/*", fail)
        expect(notice).to_contain_text("cannot be reached")
        expect(notice).to_be_in_viewport()
        page.unroute_all(behavior="wait")
        expect(notice).to_be_empty()

    for is_public in True, False:
        service.sql(f"update projects set is_public = {is_public}")
        service.sql("update tokens set revoked_at = now() where use = 'session'")
        expect(notice).to_contain_text("Your sign-in has ended")
        page.request.get(service.post("/sign-in-links")["url"].removeprefix("http://testserver"))  # In another tab.
        expect(notice).to_be_empty()

    expect(outcome).to_have_text("Incomplete")
    service.post(f"{fork}/retry")
    expect(outcome).to_contain_text("Waiting for an admin")
    assert page.evaluate("window.isSamePage")

    service.sql("update tokens set revoked_at = now() where use = 'session'")
    follow(page, "Sign in again")
    page.get_by_label("Token").fill(service.post("/tokens", name="ada")["token"])
    press(page, "Sign in")
    expect(page).to_have_url(re.compile(rf"{fork}\?verdict=all$"))
    assert all("Failed to load resource" in each for each in page.complaints)
    page.complaints.clear()


def test_the_first_ranking_completes_the_address_and_a_focused_filter_holds_up_no_other(page, service, repo):
    page.add_init_script(HURRY)
    service.sql("update rankings set is_current = false")
    sign_in(page, service)
    expect(page).to_have_url(re.compile(r"/rankings\?project=demo$"))
    service.sql("update rankings set is_current = true")
    expect(page).to_have_url(re.compile(r"\?project=demo&device=pi%2Fhost&field=bn254-fr&task=mul\+chain$"))

    page.get_by_label("Device").focus()
    push(service, repo, cost=50)
    expect(page.locator(".ranking td.strong")).to_have_text(["50.00", "200.0"])
    expect(page.get_by_label("Device")).to_be_focused()

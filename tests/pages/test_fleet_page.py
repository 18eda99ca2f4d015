"""The fleet, in a real browser."""

import pytest
from playwright.sync_api import expect

from montfleet_core.protocol.devices import DeviceKind
from montfleet_core.protocol.jobs import PROTOCOL_VERSION, Inventory
from tests.pages.browsing import follow, press, sign_in, was_refused_once
from tests.support.pushing import push

pytestmark = pytest.mark.lengthy


def test_an_admin_changes_a_device_on_a_phone(page, service):
    [pi] = service.agents
    tab = pi.device.info.model_copy(update={"name": "tab", "kind": DeviceKind.BROWSER})
    pi.server.take_inventory(Inventory(protocol=PROTOCOL_VERSION, devices=[pi.device.info, tab]))
    service.sql("update agents set last_seen_at = now() - interval '3 hours'")
    pi.take_inventory()
    page.set_viewport_size({"width": 360, "height": 740})
    sign_in(page, service)
    page.goto("/fleet")
    expect(page.locator("#devices time")).to_have_text(["just now", "3 h ago"])

    page.goto("/fleet?kind=host")
    state = page.locator("#row-1 .badge")
    page.get_by_role("button", name="Drain").dblclick()
    expect(state).to_have_text("draining")
    page.get_by_role("button", name="Resume").hover()  # A slower second click finds this in its place.
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    press(page, "Make optional")
    expect(page.locator("#row-1 .tag")).to_have_text("optional")
    expect(state).to_have_text("draining")
    press(page, "Make required")
    expect(page.locator("#row-1 .tag")).to_have_count(0)

    report = f"/submissions/{service.post('/submissions', ref='main')['id']}"
    page.wait_for_load_state()
    page.get_by_role("button", name="Resume").hover()
    page.mouse.down()
    page.evaluate("refresh()")
    expect(page.locator("#queue")).to_contain_text("the device is drained")
    page.mouse.up()
    expect(state).to_have_text("idle")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    follow(page, "Retire")
    follow(page, "Keep it")
    expect(state).to_have_text("idle")
    follow(page, "Retire")
    expect(page.locator("main")).to_contain_text("This ends 1 job")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_role("button", name="Retire").dblclick()
    expect(page.locator("#devices .badge")).to_have_text(["retired"])
    expect(page.locator("#row-1 button")).to_have_text(["Resume"])

    page.locator("#duty-1").evaluate("button => button.value = 'draining'")  # As on a page from before.
    press(page, "Resume")
    expect(page.get_by_role("alert")).to_contain_text("is retired")
    was_refused_once(page, 409)
    page.goto(report)
    expect(page.locator("#jobs")).to_contain_text("pi/host was retired")
    expect(page.get_by_role("button", name="Retry")).to_have_count(0)
    service.call("PATCH", "/devices/1", duty="active")
    page.reload()
    expect(page.get_by_role("button", name="Retry")).to_be_visible()


def test_a_retired_device_is_marked_and_its_alert_says_that_it_cannot_close(page, service, repo):
    service.add_agent("mac")
    service.settle()
    push(service, repo, cost=110)
    service.call("PATCH", "/devices/1", duty="retired")
    service.pass_a_minute()
    assert service.get("/alerts/1")["retirement"] is None
    push(service, repo, cost=100)
    service.pass_a_minute()
    service.pass_a_minute()

    sign_in(page, service)
    page.goto("/")
    expect(page.locator("#alerts")).to_contain_text("pi/host retired. No device in service can close it")
    expect(page.locator("#movers")).to_contain_text("pi/host retired")
    page.goto("/alerts/1")
    expect(page.locator(".trail li")).to_contain_text(["Raised", "on retired devices (pi/host)"])
    expect(page.locator(".trail li")).to_have_count(2)
    expect(page.locator("main")).not_to_contain_text("closes by itself")

    page.goto("/rankings")
    expect(page.get_by_label("Device")).to_have_value("mac/host")
    expect(page.locator("#winners tbody th")).to_have_text(["mac/host", "pi/host retired"])
    page.goto("/rankings?device=pi/host")
    expect(page.locator("#rankings .notice")).to_contain_text("pi/host is retired")
    page.goto("/history?kernel=k&task=mul+chain")
    expect(page.locator("tbody .wide")).to_have_text(["pi/host retired", "mac/host"])
    page.goto("/history/1")
    expect(page.locator(".lede")).to_contain_text("pi/host retired")

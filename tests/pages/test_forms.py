"""Forms keep what was typed, do a thing once, and say plainly what is wrong."""

import re
from concurrent.futures import ThreadPoolExecutor
from html import unescape

import pytest
from playwright.sync_api import expect

from tests.pages.browsing import press, sign_in, was_refused_once
from tests.support.pushing import change

pytestmark = pytest.mark.lengthy

REF = "Branch, tag or commit"


def end_sessions(service):
    service.sql("update tokens set revoked_at = now() where use = 'session'")


def test_signing_in_by_token_or_link_leads_back_to_what_was_typed(page, service, regression):
    sign_in(page, service)
    page.goto("/submit")
    page.get_by_label(REF).fill("main")
    page.get_by_text("More options").click()
    page.get_by_label("Kernels").fill("k, othre & ü")
    end_sessions(service)
    press(page, "Submit")
    expect(page.get_by_role("alert")).to_contain_text("nothing was done")
    was_refused_once(page, 401)
    page.get_by_label("Token").fill("mf_mistyped")
    press(page, "Sign in")
    expect(page.get_by_label("Token")).to_have_accessible_description(re.compile("does not know that token"))
    was_refused_once(page, 401)
    page.get_by_label("Token").fill(service.post("/tokens", name="ada")["token"])
    press(page, "Sign in")

    press(page, "Submit")
    expect(page.get_by_label("Kernels")).to_have_accessible_description(re.compile("Unknown kernel 'othre & ü'"))
    expect(page.get_by_label("Kernels")).to_be_focused()
    expect(page.get_by_label(REF)).to_have_value("main")
    was_refused_once(page, 422)

    page.goto("/alerts/1")
    page.get_by_label("Reason").fill('It is "safer"; 5% is fine')
    end_sessions(service)
    press(page, "Accept")
    expect(page.get_by_role("heading")).to_have_text("Sign in")
    was_refused_once(page, 401)
    sign_in(page, service)
    expect(page.get_by_label("Reason")).to_have_value('It is "safer"; 5% is fine')
    assert service.get("/alerts/1")["state"] == "open"

    page.goto("/fleet?kind=host")
    end_sessions(service)
    press(page, "Drain")
    expect(page.get_by_role("heading")).to_have_text("Sign in")
    page.complaints.clear()
    sign_in(page, service)
    expect(page.locator("#devices caption")).to_have_text("Devices · kind host")
    expect(page.locator("#devices .badge")).to_have_text("idle")


def test_a_slow_double_click_does_not_press_the_button_of_the_next_page(page, service):
    sign_in(page, service)
    page.goto("/submit")
    page.get_by_label(REF).fill("main")
    page.get_by_role("button", name="Submit").dblclick()
    expect(page.locator("#outcome h2")).to_have_text("Queued")
    press(page, "Cancel")
    page.get_by_role("button", name="Retry").hover()
    page.evaluate("addEventListener('submit', () => (window.wasSent = true))")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert page.evaluate("window.wasSent") is None
    assert [each["state"] for each in service.items("/submissions")] == ["done", "cancelled"]


def test_a_form_that_is_sent_twice_acts_once_and_ends_on_the_page(service, repo, regression, fork, visitor):
    admin = visitor("admin")

    def twice(path, **form):
        with ThreadPoolExecutor() as pool:
            answers = list(pool.map(lambda _: admin.post(path, data=form, follow_redirects=False), range(2)))
        [(status, place)] = {(each.status_code, each.headers.get("location")) for each in answers}
        assert status == 303
        return place

    def new_form():
        return re.search(r'name="form_id" value="(.+?)"', admin.get("/submit").text)[1]

    form_id = new_form()
    assert twice("/submit", ref="main", form_id=form_id) == "/submissions/4"
    assert twice("/submit", ref="main", kernels="k", form_id=form_id) == "/submissions/5"
    assert twice("/submit", ref="main", form_id=new_form()) == "/submissions/6"
    change(repo, cost=90)
    assert twice("/submit", ref="main", form_id=form_id) == "/submissions/7"
    assert [twice(f"{fork}/{action}") for action in ("approve", "cancel", "retry")] == [fork] * 3
    assert twice("/alerts/1/triage", state="accepted", reason="Safer") == "/alerts/1"
    assert admin.get("/alerts/1/triage").text.count("Accepted by") == 1


def test_each_problem_stands_beside_its_box_in_plain_words(service, regression, visitor):
    admin = visitor("admin")
    for typed, expected in [
        ({"ref": " "}, {"ref": "must be filled in"}),
        ({"ref": "x" * 256, "fields": "bn254 fr"}, {"ref": "at most 255 characters", "fields": "A name starts with"}),
        ({"ref": "a\tb", "devices": "d," * 257}, {"ref": "a tab", "devices": "at most 256"}),
        ({"ref": "pull/9/head"}, {"ref": "does not have it"}),
        ({"base": "nowhere"}, {"base": "Unknown ref 'nowhere'"}),
        ({"repo": "http://["}, {"repo": "not an address"}),
        ({"repo": "/elsewhere"}, {"repo": "A fork must have"}),
        ({"fields": "bn254"}, {"fields": "did you mean"}),
        ({"devices": "phone"}, {"devices": "Unknown device"}),
    ]:
        answer = admin.post("/submit", data={"ref": "main"} | typed)
        shown = dict(re.findall(r'role="alert" id="(\w+)-problem">.*?</svg>(.*)</p>', unescape(answer.text)))
        assert (answer.status_code, shown.keys()) == (422, expected.keys()), typed
        assert all(words in shown[name] for name, words in expected.items()), shown
        assert all(f'value="{text}"' in answer.text for text in typed.values()), typed
    assert "Page: this must be a whole number" in admin.get("/history?page=x").text
    assert "at most 2,000 characters" in admin.post("/alerts/1/triage", data={"reason": "x" * 2001}).text

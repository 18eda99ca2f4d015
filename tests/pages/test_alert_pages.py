"""What the pages say of a regression, in a real browser."""

import shlex

import pytest
from playwright.sync_api import expect

from tests.pages.browsing import follow, press, sign_in, was_refused_once
from tests.support.pushing import change, push

pytestmark = pytest.mark.lengthy

README = "Edit the README"


def test_every_page_names_the_culprit_and_not_the_tip_of_its_push(page, service, repo):
    culprit = change(repo, message="Tidy the loop", cost=105)
    change(repo, "other", README, cost=200, edit=1)
    repo.commit(README)
    service.pass_a_minute()
    fix = change(repo, message="Untidy the loop", cost=99)
    repo.commit(README)
    service.pass_a_minute()

    sign_in(page, service)
    page.goto("/")
    expect(page.locator("#movers a.clip")).to_have_text(["Untidy the loop"] * 4 + ["Tidy the loop"] * 2)
    page.goto("/alerts/1")
    expect(page.locator("#triage")).to_contain_text(f"Fixed by {fix[:10]}")
    follow(page, "Read the change")
    expect(page.locator(".crumbs")).to_contain_text(f"{culprit[:10]} against")
    expect(page.locator("#source ins")).to_contain_text("105")
    page.goto("/history/1")
    expect(page.locator("#changes a.clip")).to_have_text(["Untidy the loop", "Tidy the loop", "The first kernels"])
    assert README not in page.content()


def test_a_range_is_shown_as_one_and_blames_nobody(page, service, repo):
    good = change(repo, edit=1)
    change(repo, status="failed")
    slow = push(service, repo, message="Innocent, for all we know", cost=105)
    sign_in(page, service)
    for path, table in ("/", "#alerts"), ("/", "#movers"), ("/alerts", "main"), ("/history/1", "#changes"):
        page.goto(path)
        expect(page.locator(table)).to_contain_text(f"after {good[:10]}, up to {slow[:10]}")
        expect(page.locator(table)).not_to_contain_text("Innocent")


def test_an_alert_outlives_a_renaming_and_history_knows_of_a_removal(page, service, repo, regression):
    repo.git("mv", "kernels/k", "kernels/renamed")
    repo.commit()
    service.pass_a_minute()
    sign_in(page, service)
    page.goto("/alerts/1")
    expect(page.locator("h1")).to_contain_text("renamed is")
    command = shlex.split(page.inner_text(".command"))
    assert command[command.index("--kernel") + 1] == "k"
    follow(page, "Read the change")
    expect(page.locator("#source ins")).to_contain_text("105")

    repo.git("rm", "--quiet", "-r", "kernels/renamed")
    repo.commit()
    service.pass_a_minute()
    page.goto("/history?kernel=renamed")
    expect(page.locator("tbody .badge")).to_have_text(["removed"] * 4)
    page.locator("td.lead a").first.click()
    follow(page, "Read the kernel")
    expect(page.locator("#source")).to_contain_text("105")


def test_enter_only_adds_a_note_and_the_trail_keeps_them_all(page, service, repo):
    push(service, repo, status="wrong")
    sign_in(page, service)
    page.goto("/alerts/1")
    page.get_by_label("Reason").fill("Looking")
    page.keyboard.press("Enter")
    expect(page.locator(".trail li")).to_have_count(2)
    expect(page.locator("#triage .badge").first).to_have_text("open")
    press(page, "Acknowledge")

    page.get_by_label("Reason").fill("An experiment")
    page.locator("[name=cases_shown]").evaluate("input => input.value = 1")
    press(page, "Accept")
    expect(page.get_by_role("alert")).to_contain_text("More cases have been found")
    was_refused_once(page, 409)
    press(page, "Accept")
    steps = ["Raised", "Noted by admin: Looking", "Acknowledged by admin", "Accepted by admin: An experiment"]
    expect(page.locator(".trail li")).to_contain_text(steps)
    assert page.locator("#triage").inner_text().lower().count("raised") == 1

    page.goto("/")
    expect(page.locator(".tile").first).to_contain_text("Main still has 1 accepted fault")
    page.goto("/alerts/1")
    press(page, "Reopen")
    expect(page.locator("#triage .badge").first).to_have_text("open")

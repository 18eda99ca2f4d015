"""What people do with the pages, in a real browser."""

import csv
import re

from playwright.sync_api import expect

from montfleet_core.judging.checks import Check, Counterexample
from montfleet_core.protocol.jobs import Findings
from tests.pages.browsing import follow, press, sign_in, was_refused_once
from tests.support.fake_device import put_kernel

HOSTILE = "=<img src=x onerror=alert(1)>"


def branch(repo, name, message="An idea", **kernels):
    repo.git("switch", "--quiet", "--create", name)
    for kernel, behaviour in kernels.items():
        put_kernel(repo, kernel, **behaviour)
    repo.commit(message)
    repo.git("switch", "--quiet", "main")


def list_builds(service, listing_of):
    for job, *builds in service.sql("select distinct job_id, build, base_build from results"):
        for build in filter(None, builds):
            sent = service.agents[0].call("PUT", f"/jobs/{job}/listings/{build}", json={"text": listing_of(build)})
            sent.raise_for_status()


def test_a_pasted_token_leads_back_to_the_page_and_signing_out_ends_it(page, service):
    page.goto("/history?kernel=other")
    was_refused_once(page, 401)
    page.get_by_label("Token").fill(service.post("/tokens", name="ada", role="viewer")["token"])
    page.keyboard.press("Enter")
    expect(page.locator("tbody td.lead a")).to_have_text(["other"] * 4)

    cookies = page.context.cookies()
    page.get_by_text("ada", exact=True).click()
    press(page, "Sign out")
    expect(page.get_by_role("heading")).to_have_text("Sign in")
    page.context.add_cookies(cookies)
    assert page.request.get("/history").status == 401


def test_a_branch_is_submitted_and_its_report_fills_in_worst_first(page, service, repo):
    branch(repo, "idea", k={"cost": 90}, other={"cost": 220})
    sign_in(page, service)
    follow(page, "Submissions")
    follow(page, "Submit a branch")
    page.get_by_label("Branch, tag or commit").fill("ideas")
    press(page, "Submit")
    expect(page.get_by_role("alert")).to_contain_text("Unknown ref 'ideas'")
    was_refused_once(page, 422)

    page.get_by_label("Branch, tag or commit").fill("idea")
    press(page, "Submit")
    expect(page.locator("#outcome h2")).to_have_text("Queued")
    page.evaluate("window.isSamePage = true")
    service.settle()
    expect(page.locator("#outcome h2")).to_have_text("Failed: 4 slower")
    expect(page.locator("#results tbody .badge")).to_have_text(["slower"] * 4 + ["faster"] * 4)
    assert page.evaluate("window.isSamePage")

    marks = [page.locator("#results .strip .mark").nth(index).bounding_box()["x"] for index in (0, -1)]
    assert marks[0] > page.locator("#results .zero").first.bounding_box()["x"] > marks[1]
    follow(page, "4 faster")
    expect(page).to_have_url(re.compile(r"\?verdict=faster$"))
    expect(page.locator("#results tbody td.n strong")).to_have_text(["-10.00%"] * 4)


def test_a_wrong_build_shows_its_counterexample_and_log_once(page, service, repo):
    branch(repo, "bug", k={"status": "wrong"})
    number, agent = service.post("/submissions", ref="bug")["id"], service.agents[0]
    numbers = {"x": "0x1", "y": "0x2", "expected": "0xab12", "returned": "0xab13"}
    example = Counterexample(op="mul", call="mont_mul", family="carries", **numbers)
    wrong = Check(status="wrong", reason="a wrong product", log="<b>line 3</b>", counterexample=example)
    job = agent.claim()
    found = [
        each.model_copy(update={"head": wrong}) for each in agent.findings(job).evidence if each.case.kernel == "k"
    ]
    agent.report(job, Findings(evidence=found))

    sign_in(page, service)
    page.goto(f"/submissions/{number}")
    expect(page.locator("#outcome h2")).to_have_text("Failed: 4 wrong")
    expect(page.locator(".fault dd")).to_have_text(["mont_mul", "carries", *numbers.values()])
    expect(page.locator(".fault mark")).to_have_text(["2", "3"])
    expect(page.locator(".fault pre")).to_have_text("<b>line 3</b>")


def test_a_fork_is_approved_then_cancelled_then_retried(page, service, fork):
    sign_in(page, service)
    page.goto(fork)
    expect(page.locator("#outcome h2")).to_contain_text("Waiting for an admin")
    steps = ("Approve", "queued", "Queued"), ("Cancel", "cancelled", "Incomplete"), ("Retry", "queued", "Queued")
    for button, state, heading in steps:
        press(page, button)
        expect(page.locator("#outcome h2")).to_have_text(heading)
        assert service.get(fork)["state"] == state
    service.settle()
    expect(page.locator("#outcome h2")).to_have_text("Passed: nothing wrong, and nothing slower")


def test_an_alert_is_traced_to_its_commit_and_triaged(page, service, regression):
    sign_in(page, service)
    follow(page, "Regressions")
    expect(page.locator("#movers td.n strong")).to_have_text(["+5.00%"] * 4)
    follow(page, "k: slower")
    press(page, "Acknowledge")
    expect(page.locator("#triage .badge").first).to_have_text("acknowledged")
    page.get_by_label("Reason").fill("It is branch-free now")
    press(page, "Accept")
    expect(page.locator("#triage")).to_contain_text("by admin: It is branch-free now")
    assert service.get("/alerts/1")["state"] == "accepted"

    page.locator("#findings td.lead a").first.click()
    expect(page.locator(".chart .event")).to_have_count(1)
    page.locator(".point").last.focus()
    expect(page.locator(".tip")).to_contain_text("105.0 ns, slower +5.00%")
    page.keyboard.press("ArrowLeft")
    expect(page.locator(".tip")).to_contain_text("The first kernels")
    page.locator(".point").last.click()
    expect(page.locator(".lede")).to_contain_text(f"Tidy the loop · {regression[:10]}")


def test_a_ranking_shows_ties_and_keeps_its_filters_in_the_address(page, service, repo):
    put_kernel(repo, "twin", cost=100.1)
    repo.commit()
    service.add_agent("mac").device.pace = 0.5
    service.pass_a_minute()
    sign_in(page, service)
    expect(page.locator("td.rank")).to_have_text(["=1", "=1", "3"])
    expect(page.locator("#winners td small")).to_have_text(["100.0 ns, tied with twin", "50.00 ns, tied with twin"])

    page.get_by_label("Device").select_option("mac/host")
    press(page, "Apply")
    expect(page).to_have_url(re.compile("device=mac%2Fhost"))
    page.reload()
    expect(page.locator(".ranking td.strong")).to_have_text(["50.00", "50.05", "100.0"])


def test_a_kernel_shows_what_changed_in_its_source_and_machine_code(page, service, regression):
    [(new,)] = service.sql("select distinct build from results where verdict = 'slower'")
    sign_in(page, service)
    page.goto("/submissions/2")
    page.locator("#results td.lead a").first.click()
    expect(page.locator("#source ins")).to_contain_text('"cost": 105')
    expect(page.locator("#machine-code")).to_contain_text("Not listed yet")

    list_builds(service, lambda build: f"mont_mul:\n  mulq %rsi\n  {'adcq' if build == new else 'addq'} %rax\n  retq")
    page.reload()
    expect(page.locator("#machine-code :is(del, ins)")).to_contain_text(["addq", "adcq"])
    expect(page.locator("#machine-code .tag")).to_have_text(["+1 adcq", "-1 addq"])
    follow(page, "Machine code")
    expect(page.locator("#machine-code summary")).to_contain_text("3 instructions")


def test_names_stay_text_on_every_page_and_each_fits_a_phone(page, service, repo):
    ref = "=<svg/onload=alert(1)>" + "x" * 80
    service.sql(f"update devices set name = '{HOSTILE}'")
    for cost in 100, 110:
        put_kernel(repo, HOSTILE, manifest=f'description = "{HOSTILE}"', cost=cost, note=HOSTILE)
        repo.commit(HOSTILE)
        service.pass_a_minute()
    branch(repo, ref, HOSTILE, **{HOSTILE: {"status": "wrong"}})
    report = f"/submissions/{service.judge(ref)['id']}"
    list_builds(service, lambda build: f"{HOSTILE}:\n  {HOSTILE} {build}")
    series = service.get("/alerts/1")["findings"][0]["series"]

    sign_in(page, service)
    page.set_viewport_size({"width": 360, "height": 740})
    lists = "/", "/submissions", "/rankings", "/history", "/alerts", "/fleet"
    kernel = [f"/kernels/{HOSTILE}?view={view}" for view in ("changes", "source", "machine-code")]
    for path in *lists, *kernel, "/alerts/1", f"/history/{series}", "/submissions/3", report:
        page.goto(path)
        assert HOSTILE in page.inner_text("main"), path
        assert page.locator("main img, [onload], [onerror]").count() == 0, path
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
    expect(page.locator("h1")).to_have_text(ref)

    with page.expect_download() as download:
        follow(page, "CSV")
    with download.value.path().open(newline="") as file:
        worst = next(csv.DictReader(file))
    assert (worst["verdict"], worst["kernel"], worst["device"]) == ("wrong", f"'{HOSTILE}", f"'{HOSTILE}")


def test_the_theme_follows_the_system_until_it_is_switched(page, service):
    def is_dark():
        return int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0]) < 128

    page.goto("/sign-in")
    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    press(page, "Switch between light and dark")
    page.reload()
    assert not is_dark()


def test_the_api_reference_needs_no_other_host(page):
    page.goto("/docs")
    expect(page.get_by_text("/api/v1/rankings")).to_be_visible()

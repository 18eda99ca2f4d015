import re

import pytest
from playwright.sync_api import expect

from benchmarks.rig.listener import listening
from tests.pages.browsing import sign_in
from tests.support.forge import People
from tests.support.gitlab import GitLabStandIn

pytestmark = pytest.mark.lengthy


def test_a_status_and_a_comment_lead_to_the_report_and_to_what_a_fork_changed(page, service, repo):
    with listening(gitlab := GitLabStandIn("team/demo")) as address:
        people = People(service, repo, gitlab, address)
        head = people.push(fork=True, cost=105)
        links = dict(re.findall(r"\[(\w+)[^]]*\]\(http://testserver(.*?)\)", people.comment()))
        sign_in(page, service)
        page.goto(links["Changes"])
        expect(page.locator("main")).to_contain_text("105")
        page.goto(links["Full"])
        expect(page.locator("main")).to_contain_text("ada on GitLab")

        people.say("wendy", f"/montfleet run {head}")
        service.settle()
    page.goto(gitlab.statuses[head]["target_url"].removeprefix("http://testserver"))
    expect(page.get_by_role("heading", name="Failed")).to_be_visible()
    for words in head[:7], "Approved by wendy on GitLab", "+5.00%":
        expect(page.locator("main")).to_contain_text(words)

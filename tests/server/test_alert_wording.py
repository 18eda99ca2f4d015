"""The API, the page and the message say the same of an alert."""

import html
import re

import pytest

from benchmarks.rig.listener import inbox
from tests.support.client import Client
from tests.support.fake_device import put_kernel


def slow_down(repo):
    put_kernel(repo, cost=105)


def misspell_a_key(repo):
    put_kernel(repo, manifest="sqare = true\n")


def remove_the_suite(repo):
    repo.git("rm", "--quiet", "-r", "kernels")


@pytest.mark.parametrize(
    ("mistake", "headline", "first_case", "command"),
    [
        (slow_down, "k is up to 5.0% slower", "k bn254-fr mul chain", "{sha} --kernel k --field bn254-fr --op mul"),
        (misspell_a_key, "k is unreadable", "k", "git checkout {sha} && montfleet check kernels"),
        (remove_the_suite, "the suite is unreadable", "(suite)", "git checkout {sha} && montfleet check kernels"),
    ],
)
def test_an_alert_reads_alike_everywhere(service, repo, mistake, headline, first_case, command):
    service.call("PATCH", "/projects/demo", is_public=True)
    with inbox() as (url, messages):
        service.post("/destinations", url=url)
        mistake(repo)
        sha = repo.commit("A mistake")[:10]
        service.pass_a_minute()

    [alert] = service.items("/alerts")
    assert alert["headline"] == headline
    assert alert["cause"] == f"Caused by {sha} (A mistake, by Test)"
    assert command.format(sha=sha) in alert["reproduce"]

    [message] = messages
    cause, _, worst, *_, reproduce = message["message"].splitlines()
    assert message["title"] == f"demo: {headline}"
    assert (cause, reproduce) == (alert["cause"], f"Reproduce: {alert['reproduce']}")
    assert worst.startswith(f"{first_case} on pi/host: ")

    visitor = Client(service.app)
    page = visitor.get(alert["url"]).text
    text = html.unescape(re.sub("<[^>]*>", "", page))
    for key in "headline", "cause", "reproduce", "severity":
        assert alert[key] in text
    for link in re.findall(r'href="(/(?:kernels|history|submissions)/[^"]*)"', page):
        assert visitor.get(html.unescape(link)).is_success, link

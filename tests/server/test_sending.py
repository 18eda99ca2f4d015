"""What reaches Slack, a mail server and a webhook."""

import time
from concurrent.futures import ThreadPoolExecutor
from html import unescape

import pytest
from apprise.plugins.slack import NotifySlack

from benchmarks.rig.listener import Reply, listening
from montfleet_server.notifications.sending import send
from tests.support.fake_device import put_kernel
from tests.support.mail_server import mail_server

TITLE = "demo: <!channel> is wrong"
BODY = "Réduire <!here> <@U123> <http://a.test|this> [that](http://a.test) *bold* <b>&amp; @everyone\n.\nandroid@big"
BOT, WEBHOOK = "slack://xoxb-1234-1234-abcd/alerts", "slack://T1/B1/abcd"
WORKFLOW = "slack://T1/A1/1234/abcd?mode=workflow"


@pytest.fixture
def slack(monkeypatch):
    """The calls that it takes. As Slack does, it refuses a channel that it lacks with a 200."""
    calls = []

    def respond(call):
        if call.body.get("channel") == "#missing":
            return Reply(body={"ok": False, "error": "channel_not_found"})
        calls.append(call)
        return Reply(body={"ok": True, "channel": "C1"} if call.path.startswith("/api") else b"ok")

    with listening(respond) as address:
        for name, path in {"api_url": "api/{}", "webhook_url": "services", "workflow_url": "workflows"}.items():
            monkeypatch.setattr(NotifySlack, name, f"http://{address}/{path}")
        monkeypatch.setattr(NotifySlack, "request_rate_per_sec", 0)
        yield calls


def mailto(address, *recipients):
    return f"mailto://{address}?from=montfleet@example.test&to={','.join(recipients)}"


def as_read(text):
    return unescape(text).replace("\u200b", "")


@pytest.mark.parametrize(
    ("url", "path", "authorization"),
    [(BOT, "/api/chat.postMessage", "Bearer xoxb-1234-1234-abcd"), (WEBHOOK, "/services/T1/B1/abcd", None)],
)
def test_slack_gets_plain_text(slack, url, path, authorization):
    assert send(url, TITLE, BODY) is None
    [call] = slack
    [attachment] = call.body["attachments"]
    assert (call.path, call.headers["authorization"], call.body["mrkdwn"]) == (path, authorization, False)
    assert (as_read(attachment["title"]), as_read(attachment["text"])) == (TITLE, BODY)
    assert "android@big" in attachment["text"]


@pytest.mark.parametrize("url", [BOT, WEBHOOK, f"{WEBHOOK}?blocks=yes", f"{WEBHOOK}?format=markdown", WORKFLOW])
def test_no_mention_or_link_works_in_slack(slack, url):
    assert send(url, TITLE, BODY) is None
    [call] = slack
    assert [markup for markup in ("<!", "<@", "<http", "](", "@everyone") if markup in call.content.decode()] == []


def test_a_slack_channel_that_has_it_is_not_told_again_for_one_that_is_missing(slack):
    reached = set()
    for _ in range(2):
        assert "Slack" in send(f"{BOT}/missing", TITLE, BODY, reached)
    assert [call.body["channel"] for call in slack] == ["#alerts"]


def test_an_email_has_the_very_text_and_no_header_from_it():
    with mail_server() as (address, mailbox):
        assert send(mailto(address, "ann@example.test"), f"{TITLE} é\r\nBcc: eve@example.test", BODY) is None
    [(recipient, message)] = mailbox
    assert (recipient, message["bcc"], message.get_content_type()) == ("ann@example.test", None, "text/plain")
    assert message["subject"] == f"{TITLE} é Bcc: eve@example.test"
    assert message.get_content().splitlines() == BODY.splitlines()


def test_an_alert_reaches_each_address_once_though_one_is_refused_at_first(service, repo):
    with mail_server() as (address, mailbox):
        mailbox.refused.add("bob@example.test")
        service.post("/destinations", url=mailto(address, "ann@example.test", "bob@example.test"))
        put_kernel(repo, cost=105)
        repo.commit()
        service.pass_a_minute()
        assert "Sending email to" in service.items("/destinations")[0]["last_error"]
        mailbox.refused.clear()
        service.retry_postponed()
    assert [recipient for recipient, _ in mailbox] == ["ann@example.test", "bob@example.test"]
    assert service.items("/destinations")[0]["undelivered"] == 0


def test_a_service_that_answers_after_five_seconds_has_been_told():
    calls = []

    def respond(call):
        calls.append(call)
        time.sleep(5)
        return Reply()

    with listening(respond) as webhook, mail_server() as (address, mailbox), ThreadPoolExecutor() as pool:
        mailbox.seconds_to_accept = 5
        urls = f"json://{webhook}", mailto(address, "ann@example.test")
        assert list(pool.map(lambda url: send(url, TITLE, BODY), urls)) == [None, None]
    assert (len(calls), len(mailbox)) == (1, 1)

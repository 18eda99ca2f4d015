import pytest

from tests.support.fake_device import put_kernel
from tests.support.inbox import inbox_of


@pytest.fixture
def inbox(service):
    with inbox_of(service) as messages:
        yield messages


def push(service, repo, message="A change", **behaviour):
    put_kernel(repo, **behaviour)
    sha = repo.commit(message)
    service.pass_a_minute()
    return sha


def test_a_regression_is_told_once_with_all_that_a_reader_needs(service, repo, inbox):
    service.add_agent("phone")
    service.settle()
    good, culprit = repo.git("rev-parse", "HEAD"), push(service, repo, "Tidy up, @everyone", cost=105)
    service.judge("main")
    push(service, repo, cost=105, edit=1)
    push(service, repo, cost=100)

    [message] = inbox
    assert message["title"] == "demo: k is up to 5.0% slower"
    for part in (
        f"Caused by {culprit[:10]}",
        "k bn254-fr mul chain on pi/host: +5.00%",
        "on phone/host",
        "http://testserver/alerts/1",
        f"montfleet compare {good[:10]} {culprit[:10]} --kernel k --field bn254-fr",
    ):
        assert part in message["message"]
    assert "@everyone" not in message["message"]


def test_a_message_is_tried_until_it_arrives(service, repo, inbox):
    inbox.status = 500
    push(service, repo, cost=105)
    service.retry_postponed()
    [destination] = service.items("/destinations")
    assert destination["undelivered"] == 1
    assert "500" in destination["last_error"]

    inbox.status = 200
    service.retry_postponed()
    service.pass_a_minute()
    assert (len(inbox), service.postponed, service.items("/destinations")[0]["undelivered"]) == (1, [], 0)


def test_a_destination_hears_only_from_its_least_severity_up(service, repo, inbox):
    service.call("DELETE", "/destinations/1")
    service.post("/destinations", url=inbox.url, least_severity="critical")
    push(service, repo, cost=105)
    push(service, repo, status="wrong")
    assert [message["title"] for message in inbox] == ["demo: k is wrong"]


def test_a_mute_holds_a_message_back_until_it_expires(service, repo, inbox):
    service.post("/mutes", kernel="K", reason="Under repair", hours=1)
    push(service, repo, cost=105)
    assert (len(service.items("/alerts")), inbox) == (1, [])

    service.sql("update mutes set expires_at = now()")
    service.pass_a_minute()
    assert (len(inbox), service.items("/mutes")) == (1, [])


def test_a_mute_covers_only_what_it_names(service, repo, inbox):
    service.post("/mutes", kernel="other", reason="Under repair", hours=1)
    push(service, repo, cost=105)
    assert len(inbox) == 1


def test_a_long_message_is_cut_and_keeps_its_link(service, repo, inbox):
    for number in range(20):
        put_kernel(repo, f"broken-{number}", status="wrong")
    push(service, repo, "x" * 5000)
    [message] = inbox
    assert len(message["title"] + message["message"]) < 2000
    assert "more cases\n\nReport: http://testserver/alerts/1" in message["message"]


def test_the_test_message_says_whether_it_arrived(service, inbox):
    service.post("/destinations/1/test")
    inbox.status = 500
    assert "not delivered" in service.admin.post("/destinations/1/test").json()["detail"]
    assert len(inbox) == 1


def test_a_url_is_checked_and_never_shown(service, inbox):
    assert service.admin.post("/destinations", json={"url": "nonsense://x"}).status_code == 422
    assert "secret-path" not in service.admin.get("/destinations").text
    assert len(service.items("/destinations")) == 1


def test_an_agent_that_falls_silent_raises_one_notice(service, inbox):
    service.agents.clear()
    service.sql("update destinations set created_at = now() - interval '1 day'")
    service.sql("update agents set last_seen_at = now() - interval '20 minutes'")
    service.pass_a_minute()
    service.pass_a_minute()
    assert [message["title"] for message in inbox] == ["The agent pi is silent"]

"""An alert says what is true now, whatever is accepted, rewritten, reverted or half fixed."""

import pytest

from tests.support.fake_device import source
from tests.support.inbox import inbox_of
from tests.support.pushing import alerts, change, push

pytestmark = pytest.mark.lengthy


@pytest.fixture
def inbox(service):
    with inbox_of(service) as messages:
        yield messages


def triage(service, state, number=1, reason="Known", **more):
    return service.call("PATCH", f"/alerts/{number}", state=state, reason=reason, **more)


def sizes(service):
    return [(each["state"], round(100 * each["findings"][0]["change"], 1)) for each in service.items("/alerts")]


def titles(inbox):
    return [message["title"].removeprefix("demo: ") for message in inbox]


def rewrite(repo, author="Other <other@example.org>", message="Another idea", **behaviour):
    """Force-pushes the last commit away."""
    repo.git("reset", "--quiet", "--hard", "HEAD~")
    change(repo, **behaviour)
    repo.git("commit", "--quiet", "--amend", "--message", message, *([f"--author={author}"] if author else []))
    return repo.git("rev-parse", "HEAD")


@pytest.mark.parametrize("status", ["wrong", "failed"])
def test_an_accepted_fault_covers_that_code_and_no_other(service, repo, inbox, status):
    first = push(service, repo, status=status)
    triage(service, "accepted")
    service.agents[0].upgrade(compiler="2")
    push(service, repo, "other", cost=200, edit=1)
    assert alerts(service, "commit", "state") == [(first, "accepted")]

    change(repo, "other", cost=200, edit=2)
    second = change(repo, status=status, edit=1)
    push(service, repo, "other", cost=200, edit=3)
    assert alerts(service, "commit", "blame", "state") == [(first, "commit", "accepted"), (second, "commit", "open")]
    assert len(inbox) == 2


@pytest.mark.parametrize("state", ["accepted", "acknowledged"])
@pytest.mark.parametrize(("late_cost", "is_news"), [(140, True), (103, False)])
def test_a_late_device_reopens_an_alert_only_with_more_than_was_shown(service, repo, inbox, state, late_cost, is_news):
    phone = service.add_agent("phone")
    service.settle()
    service.agents.remove(phone)
    push(service, repo, cost={"pi": 105, "phone": late_cost})
    triage(service, state)
    inbox.clear()

    service.agents.append(phone)
    service.pass_a_minute()
    assert alerts(service, "state") == [("open" if is_news else state,)]
    assert titles(inbox) == ["k is up to 40.0% slower (reopened)"] * is_news
    if is_news and state == "accepted":
        push(service, repo, cost={"pi": 105, "phone": 100})
        assert alerts(service, "state") == [("accepted",)]


def test_accepting_is_refused_for_cases_that_were_not_shown_and_can_be_undone(service, repo):
    before, culprit = repo.git("rev-parse", "HEAD"), push(service, repo, cost=105)
    unseen = service.admin.patch("/alerts/1", json={"state": "accepted", "reason": "Fine", "cases_shown": 2})
    assert (unseen.status_code, alerts(service, "state")) == (409, [("open",)])

    for _ in range(2):
        triage(service, "accepted", cases_shown=4)
    assert service.get("/series/1")["anchor"] == culprit
    triage(service, "open", reason=None)
    assert service.get("/series/1")["anchor"] == before

    fix = push(service, repo, cost=100, edit=1)
    alert = service.get("/alerts/1")
    assert (alert["state"], alert["fixed_by"], alert["reason"]) == ("fixed", fix, "Known")
    trail = [(event["state"], event["person"], event["note"]) for event in alert["trail"]]
    assert trail == [
        ("open", None, None),
        ("accepted", "admin", "Known"),
        ("open", "admin", None),
        ("fixed", None, None),
    ]


@pytest.mark.parametrize(("first", "second"), [({"cost": 105}, {"cost": 130}), ({"status": "wrong"},) * 2])
def test_another_authors_commit_in_place_of_an_acknowledged_one_is_a_new_alert(service, repo, inbox, first, second):
    gone = push(service, repo, **first)
    triage(service, "acknowledged")
    new = rewrite(repo, edit=1, **second)
    service.pass_a_minute()
    assert alerts(service, "commit", "state", "fixed_by") == [(gone, "fixed", None), (new, "open", None)]
    assert service.get("/alerts/1")["trail"][-1]["note"] == "Its commit has left main"
    assert len(inbox) == 2


@pytest.mark.parametrize(("cost", "state", "messages"), [(105, "acknowledged", 1), (130, "open", 2)])
def test_an_amended_commit_keeps_its_triage_unless_it_is_worse(service, repo, inbox, cost, state, messages):
    push(service, repo, cost=105)
    triage(service, "acknowledged")
    amended = rewrite(repo, author=None, message="A change", cost=cost, edit=1)
    service.pass_a_minute()
    assert alerts(service, "commit", "state") == [(amended, state)]
    assert len(inbox) == messages


def test_a_fixed_alert_that_comes_back_is_told_again(service, repo, inbox):
    culprit = push(service, repo, cost=105)
    for tip in f"{culprit}~", culprit:
        repo.git("reset", "--quiet", "--hard", tip)
        repo.commit()
        service.pass_a_minute()
    assert alerts(service, "commit", "state") == [(culprit, "open")]
    assert titles(inbox) == ["k is up to 5.0% slower", "k is up to 5.0% slower (reopened)"]


def test_after_a_partial_fix_it_shows_and_accepts_what_is_left(service, repo):
    push(service, repo, cost=154)
    partial = push(service, repo, cost=108)
    [alert] = service.items("/alerts")
    assert (alert["headline"], alert["findings"][0]["first_change"]) == ("k is up to 8.0% slower", pytest.approx(0.54))

    triage(service, "accepted")
    assert service.get("/series/1")["anchor"] == partial
    for step in 1, 2:
        push(service, repo, cost=108 * 1.003**step)
    assert alerts(service, "state", "blame") == [("accepted", "commit"), ("open", "creep")]


def push_lines(service, repo, lines, cost):
    repo.write("kernels/k/kernel.c", "\n".join([*lines, source(cost=cost, lines=lines)]))
    sha = repo.commit()
    service.pass_a_minute()
    return sha


@pytest.mark.parametrize("first_state", ["open", "accepted"])
@pytest.mark.parametrize("reverted", [0, 1])
def test_of_two_equal_regressions_the_one_whose_lines_go_is_closed(service, repo, first_state, reverted):
    lines = [[f"first {number};" for number in range(8)], [f"second {number};" for number in range(8)]]
    push_lines(service, repo, lines[0], 105)
    push_lines(service, repo, lines[0] + lines[1], 105 * 1.05)
    triage(service, first_state)
    push_lines(service, repo, [*lines[1 - reverted], "// tidied"], 105)
    expected = [(first_state, 5), ("open", 5)]
    if expected[reverted][0] == "open":
        expected[reverted] = ("fixed", 5)
    assert sizes(service) == expected

    push(service, repo, cost=100, edit=1)
    assert {state for state, _ in sizes(service)} <= {"fixed", "accepted"}


def test_the_words_of_git_revert_say_which_one_went(service, repo):
    first = push(service, repo, cost=105)
    push(service, repo, cost=105 * 1.05)
    revert = push(service, repo, message=f"Revert\n\nThis reverts commit {first}.", cost=105, edit=1)
    push(service, repo, cost=105, edit=2)
    assert alerts(service, "state", "fixed_by") == [("fixed", revert), ("open", None)]


def test_with_no_sign_in_the_code_a_gain_goes_to_the_regression_of_its_size(service, repo):
    push(service, repo, cost=105)
    push(service, repo, cost=105 * 1.2)
    push(service, repo, cost=120)
    assert sizes(service) == [("fixed", 5), ("open", 20)]


def test_a_fix_among_other_changes_is_given_as_a_range(service, repo):
    culprit = push(service, repo, cost=105)
    change(repo, cost=100, edit=1)
    last = change(repo, "other", cost=200, edit=1)
    repo.commit("Edit the README")
    service.pass_a_minute()
    assert alerts(service, "fixed_since", "fixed_by") == [(culprit, last)]
    point = service.get("/series/1")["points"][-1]
    assert (point["verdict"], point["since"], point["cause"]) == ("faster", culprit, last)


@pytest.mark.parametrize("names", [{"kernel": "kk"}, {"field": "bn254-fx"}, {"device": "toaster"}])
def test_a_mute_for_what_does_not_exist_is_refused(service, names):
    answer = service.admin.post("/mutes", json={"reason": "Noisy", "hours": 1, **names})
    assert answer.is_client_error
    assert next(iter(names.values())) in answer.text


def test_a_destination_is_added_once_and_the_list_tells_each_apart(service):
    urls = [
        "json://chat.example/a",
        "json://chat.example/b",
        "slack://xoxb-1-secret/alerts",
        "slack://xoxb-1-secret/ops",
    ]
    added = [service.post("/destinations", url=url) for url in urls]
    assert len({(each["service"], each["fingerprint"]) for each in added}) == len(urls)
    assert added[3]["recipients"] == ["ops"]

    again = service.admin.post("/destinations", json={"url": "JSON://chat.example:80/a"})
    assert (again.status_code, f"destination {added[0]['id']}" in again.text) == (409, True)
    assert service.admin.patch(f"/destinations/{added[1]['id']}", json={"url": urls[0]}).status_code == 409

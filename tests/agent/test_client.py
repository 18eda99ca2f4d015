import time

import httpx
import pytest

from montfleet_agent.service.client import MAX_SERVER_ERRORS, Refused, Server, TokenRejected
from montfleet_core.protocol.jobs import Release


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(time, "sleep", taken.append)
    return taken


def server_that_answers(*answers, pulse=None):
    """Each answer is a status or an error."""
    remaining = iter(answers)

    def respond(request):
        answer = next(remaining)
        if isinstance(answer, Exception):
            raise answer
        return httpx.Response(answer, text="null")

    return Server("http://server.invalid", "token", pulse, http=httpx.Client(transport=httpx.MockTransport(respond)))


def test_a_call_is_repeated_until_it_gets_through_with_ever_longer_pauses(pauses, caplog, tmp_path):
    failures = [httpx.ConnectError("refused"), httpx.ReadTimeout(""), *[503] * 7]
    server = server_that_answers(*failures, 200, 503, 200, pulse=tmp_path / "pulse")

    assert server.claim() is None
    assert server.claim() is None

    limits = 0.25, 0.5, 1, 2, 4, 8, 15, 15, 15, 0.25  # The second call starts afresh.
    assert all(limit / 2 <= pause <= limit for pause, limit in zip(pauses, limits, strict=True))
    assert caplog.messages[0] == "cannot reach the server, and will try again: refused"
    assert (tmp_path / "pulse").exists()


def test_enrolment_gives_up_at_once(pauses):
    with pytest.raises(ConnectionError, match="cannot reach the server: it answered 502"):
        server_that_answers(502).enrol()
    assert pauses == []


@pytest.mark.parametrize(("status", "error"), [(401, TokenRejected), (403, TokenRejected), (409, Refused)])
def test_a_refusal_is_final_and_no_sign_of_health(status, error, tmp_path):
    with pytest.raises(error):
        server_that_answers(status, pulse=tmp_path / "pulse").claim()
    assert not (tmp_path / "pulse").exists()


def test_a_call_about_a_job_is_given_up_if_the_server_keeps_failing_on_it_but_not_for_an_outage(pauses):
    message = Release(attempt=1, ending="done")
    server_that_answers(*[503] * 50, *[500] * (MAX_SERVER_ERRORS - 1), 200).release(7, message)
    assert server_that_answers(*[500] * 50, 200).claim() is None
    with pytest.raises(Refused, match="keeps failing on POST /jobs/7/release"):
        server_that_answers(*[500] * MAX_SERVER_ERRORS).release(7, message)

"""How often the database is asked must not grow with the number of things that it is asked about."""

from contextlib import contextmanager

from sqlalchemy import event

from tests.support.fake_device import put_kernel


@contextmanager
def statements(service):
    """One that is run for several rows is listed for each."""
    sent = []

    def note(connection, cursor, statement, parameters, context, is_repeated):
        sent.extend([statement] * (len(parameters) if isinstance(parameters, list) else 1))

    event.listen(service.app.state.engine, "before_cursor_execute", note)
    yield sent
    event.remove(service.app.state.engine, "before_cursor_execute", note)


def test_lists_and_filing_take_as_many_statements_for_many_as_for_one(service, repo):
    put_kernel(repo, "k", status="wrong")
    put_kernel(repo, "other", cost=220)
    repo.commit()
    service.pass_a_minute()
    for path in "/rankings", "/alerts":
        with statements(service) as for_one:
            [newest] = service.get(f"{path}?limit=1")["items"]
        with statements(service) as for_all:
            first, _, *_ = service.get(path)["items"]
        assert first == newest
        assert len(for_all) == len(for_one)

    tip = repo.commit()
    service.worker.make_rounds(600)
    service.do_tasks()
    service.agents[0].work()
    with statements(service) as sent:
        service.do_tasks()
    for write in "INSERT INTO points", "UPDATE series", "UPDATE findings":
        assert sum(each.startswith(write) for each in sent) == 1
    assert service.sql("select distinct latest from dash.series") == [(tip,)]

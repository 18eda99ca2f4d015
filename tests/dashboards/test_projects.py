"""Which projects Grafana's role sees."""

import psycopg
import pytest

from montfleet_server import serving
from montfleet_server.access.grafana import ROLE, admit_grafana
from montfleet_server.db import dumps
from montfleet_server.settings import Settings
from tests.support import released

FLEET_VIEWS = {"devices", "readings"}


def rows_by_view(connection, where="true"):
    """Of every view that is about projects."""
    views = {name for (name,) in connection.execute("select viewname from pg_views where schemaname = 'dash'")}
    query = "select row::text from (select to_jsonb(v) as row from dash.{} v) rows where {} order by 1"
    return {view: connection.execute(query.format(view, where)).fetchall() for view in views - FLEET_VIEWS}


@pytest.fixture
def hide(story):
    yield lambda: story.service.call("PATCH", "/projects/demo", in_grafana=False)
    story.service.call("PATCH", "/projects/demo", in_grafana=True, is_public=False)


def test_a_private_project_is_in_no_view_until_it_is_named_or_public(story, hide):
    with psycopg.connect(story.service.settings.database_url.get_secret_value(), autocommit=True) as service:
        everything = rows_by_view(service)
        assert all(everything.values())
        assert rows_by_view(story.reader) == everything
        hide()
        assert not any(rows_by_view(story.reader).values())
        assert rows_by_view(service) == everything
        assert story.reader.execute("select sum(queued_jobs) from dash.devices").fetchone() == (1,)
        story.service.call("PATCH", "/projects/demo", is_public=True)
        assert rows_by_view(story.reader) == rows_by_view(service)


def test_a_condition_that_would_fail_never_meets_a_hidden_row(story, hide):
    """Its error would quote the value."""
    columns = story.reader.execute("""
        select table_name, column_name from information_schema.columns
        where table_schema = 'dash' and data_type = 'text' and table_name not in ('devices', 'readings')
          and column_name not in ('device', 'toolchain', 'local_device')
    """).fetchall()
    assert len(columns) > 50
    hide()
    for view, column in columns:
        assert story.reader.execute(f'select from dash.{view} where "{column}"::integer > 0').fetchall() == []


def test_what_the_views_are_made_of_shows_no_hidden_row_either(story, hide):
    [point] = story.reader.execute("select series_id, commit_id from dash.causes limit 1")
    cause = "select (dash.cause_of(%s, %s)).sha"
    assert story.reader.execute(cause, point).fetchone() != (None,)
    hide()
    assert story.reader.execute(cause, point).fetchone() == (None,)
    for view in "submissions", "jobs":
        assert story.reader.execute(f"select from dash.{view} where counts::text::integer > 0").fetchall() == []
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        story.reader.execute("select from public.tallies")


def upgraded(url, folder):
    settings = Settings(database_url=url, key_file=folder / "key")
    serving.prepare(settings, with_worker=False).state.engine.dispose()
    return settings


def test_the_choice_holds_after_an_upgrade_and_after_a_restore(postgres, log_in, reader, tmp_path):
    released.restore(url := postgres("template0"))
    with psycopg.connect(url, autocommit=True) as service:
        service.execute(f"grant select on all tables in schema dash to {ROLE}")  # As the release did.
        settings = upgraded(url, tmp_path)
        assert service.execute("select has_table_privilege(%s, 'dash.results', 'select')", [ROLE]).fetchone() == (
            False,
        )
        assert service.execute("select from projects where in_grafana").rowcount == 0

        service.execute("update projects set is_public = false, in_grafana = name = 'real'")
        [(shown,)] = service.execute("select id from projects where in_grafana")
        expected = rows_by_view(
            service,
            f"""coalesce(row ->> 'project_id', row ->> 'id') = '{shown}' or not row ? 'project_id'
                and row ->> 'build' in (select build from dash.results where project_id = {shown})""",
        )
        assert 0 < len(expected["checks"]) < len(rows_by_view(service)["checks"])

    admit_grafana(settings, "secret")
    with (tmp_path / "backup").open("wb") as archive:
        dumps.dump(url, archive)
    with (tmp_path / "backup").open("rb") as archive:
        dumps.restore(restored := postgres("template0"), archive)
    admit_grafana(Settings(database_url=restored), "secret")
    for each in url, restored:
        with log_in(Settings(database_url=each), "secret") as connection:
            assert rows_by_view(connection) == expected

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from montfleet_core.errors import UserError
from montfleet_server import serving
from montfleet_server.access.grafana import CONNECTION_LIMIT, admit_grafana, evict_overstayers
from montfleet_server.schema import metadata
from montfleet_server.settings import Settings
from tests.dashboards.conftest import PASSWORD


def test_it_reads_every_view_and_no_table(reader):
    views = reader.execute("select viewname from pg_views where schemaname = 'dash'").fetchall()
    assert len(views) > 10
    for (view,) in views:
        assert reader.execute(f"select * from dash.{view}").fetchall() == []
    for table in *metadata.tables, "procrastinate_jobs":
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            reader.execute(f"select from public.{table}")


def test_it_can_neither_write_nor_lock_even_with_read_only_switched_off(reader):
    assert reader.execute("show default_transaction_read_only").fetchone() == ("on",)
    reader.execute("set default_transaction_read_only = off")
    for statement in (
        "delete from dash.commits",
        "select from dash.commits for update",
        "lock table dash.commits in exclusive mode",
        "create table dash.mine ()",
        "create table public.mine ()",
        "create temporary table mine ()",
        "create schema mine",
        "select pg_advisory_lock(1)",
        "select pg_try_advisory_xact_lock_shared(1, 2)",
        "select lo_from_bytea(0, 'x')",
        "set temp_file_limit = -1",
    ):
        with pytest.raises(psycopg.errors.InsufficientPrivilege), reader.transaction():
            reader.execute(statement)


def test_its_connections_are_limited(settings, log_in, reader):
    with ExitStack() as stack, pytest.raises(psycopg.OperationalError, match="too many connections"):
        [stack.enter_context(log_in(settings)) for _ in range(CONNECTION_LIMIT)]


def test_a_transaction_that_overstays_is_ended(bare_service, log_in):
    admit_grafana(bare_service.settings, PASSWORD)
    reader = log_in(bare_service.settings)
    reader.execute("begin")
    with bare_service.sessions() as session:
        evict_overstayers(session, seconds=3600)
    assert reader.execute("select 1").fetchone() == (1,)
    with bare_service.sessions() as session:
        evict_overstayers(session, seconds=0)
    with pytest.raises(psycopg.OperationalError):
        reader.execute("select pg_sleep(5)")


def test_starting_the_server_puts_the_role_back(settings, log_in, reader, tmp_path):
    reader.execute("set default_transaction_read_only = off")
    reader.execute(f"alter role current_user in database {reader.info.dbname} set statement_timeout = 0")
    (path := tmp_path / "password").write_text("another\n")
    changed = settings.model_copy(update={"grafana_password_file": path, "public_url": "https://bench.test/"})
    serving.prepare(changed).state.engine.dispose()
    with log_in(settings, "another") as connection:
        found = connection.execute("select current_setting('statement_timeout'), dash.public_url()").fetchone()
    assert found == ("10s", "https://bench.test")
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        log_in(settings)


def test_replicas_may_set_it_up_together(settings, log_in):
    with ThreadPoolExecutor() as pool:
        list(pool.map(admit_grafana, [settings] * 3, ["same"] * 3))
    with log_in(settings, "same") as connection:
        assert connection.execute("select count(*) from dash.projects").fetchone() == (0,)


def test_an_owner_without_the_right_to_make_roles_is_told_so(settings):
    url = settings.database_url.get_secret_value()
    owner = conninfo_to_dict(url)["dbname"]
    with psycopg.connect(url) as connection:
        connection.execute(f"create role {owner}")
    with pytest.raises(UserError, match="cannot set up the role montfleet_grafana: permission denied"):
        admit_grafana(Settings(database_url=make_conninfo(url, options=f"-c role={owner}")), "secret")


@pytest.mark.parametrize(("content", "cause"), [(None, "cannot read"), ("\n", "must hold"), ("a\nb", "one line")])
def test_a_bad_password_file_stops_the_start(settings, tmp_path, content, cause):
    path = tmp_path / "password"
    if content:
        path.write_text(content)
    with pytest.raises(UserError, match=cause):
        serving.prepare(settings.model_copy(update={"grafana_password_file": path}))

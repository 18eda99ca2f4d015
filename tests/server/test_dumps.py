"""Backups on a PostgreSQL that is not ours: Debian's, which is older, takes only TLS, and makes us no superuser."""

import os
import subprocess
import tempfile
from itertools import count
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from benchmarks.rig.cluster import free_port
from montfleet_core.errors import UserError
from montfleet_server import serving
from montfleet_server.db import dumps
from montfleet_server.settings import Settings
from tests.conftest import missing
from tests.support import released

RELEASED_BACKUP = released.FOLDER / "backup.dump"
PASSWORD, KEY_PASSWORD = "it's a \\ secret", "the key's secret"


@pytest.fixture(scope="module")
def empty_database():
    """Makes one, and gives its connection string. POSTGRES_BINARIES chooses another release."""
    binaries = Path(os.environ.get("POSTGRES_BINARIES", "/usr/lib/postgresql/15/bin"))
    if not (binaries / "initdb").exists():
        missing("this needs Debian's postgresql-15")
    port, numbers = free_port(), count()
    with tempfile.TemporaryDirectory(prefix="montfleet-test-", dir="/tmp") as folder:
        Path(folder).chmod(0o777)

        def run(*command):
            subprocess.run(command, cwd=folder, user="nobody" if os.geteuid() == 0 else None, check=True)

        run(binaries / "initdb", "data", "--username=admin", "--auth=trust", "--encoding=UTF8", "--no-sync")
        make_certificate = "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"
        names = "-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"
        run(*make_certificate, *names, "-nodes", "-keyout", "data/server.key", "-out", "data/server.crt")
        client_files = "-keyout", f"{folder}/client.key", "-out", f"{folder}/client.crt"
        subprocess.run(
            [*make_certificate, "-subj", "/CN=owner", "-passout", f"pass:{KEY_PASSWORD}", *client_files], check=True
        )
        rules = "local all admin trust\nhostssl all owner 127.0.0.1/32 scram-sha-256 clientcert=verify-full\n"
        Path(folder, "data/pg_hba.conf").write_text(rules)
        options = f"-h 127.0.0.1 -p {port} -k {folder} -F -l --ssl-ca-file={folder}/client.crt"
        run(binaries / "pg_ctl", "start", "--pgdata=data", "--log=log", f"--options={options}")
        tls = {
            "sslmode": "verify-full",
            "sslrootcert": f"{folder}/data/server.crt",
            "sslcert": f"{folder}/client.crt",
            "sslkey": f"{folder}/client.key",
            "sslpassword": KEY_PASSWORD,
        }

        def create():
            admin.execute(f"create database {(name := f'test_{next(numbers)}')} owner owner")
            return make_conninfo(host="127.0.0.1", port=port, user="owner", password=PASSWORD, dbname=name, **tls)

        try:
            with psycopg.connect(host=folder, port=port, user="admin", dbname="postgres", autocommit=True) as admin:
                admin.execute(f"create role owner login password $${PASSWORD}$$")
                yield create
        finally:
            run(binaries / "pg_ctl", "stop", "--pgdata=data", "--mode=immediate")


def restore(url, path):
    with path.open("rb") as archive:
        dumps.restore(url, archive)
    return url


def dump(url, path):
    with path.open("wb") as archive:
        dumps.dump(url, archive)
    return path


def upgrade(url):
    serving.prepare(Settings(database_url=url), with_worker=False).state.engine.dispose()
    return url


def rows_by_table(url):
    with psycopg.connect(url) as connection:
        connection.execute("set timezone = 'UTC'")
        tables = connection.execute("select relname from pg_stat_user_tables").fetchall()
        return {name: sorted(connection.execute(f"select t::text from {name} t")) for (name,) in tables}


def test_the_releases_backup_restores_and_a_dump_over_tls_returns_to_its_server(empty_database, tmp_path):
    first = upgrade(restore(empty_database(), RELEASED_BACKUP))
    rows = rows_by_table(first)
    assert len(rows["results"]) > 100
    assert rows_by_table(restore(empty_database(), dump(first, tmp_path / "backup"))) == rows


def test_a_dump_of_the_bundled_database_restores_into_an_older_one(empty_database, postgres, tmp_path):
    bundled = upgrade(restore(postgres("template0"), RELEASED_BACKUP))
    older = restore(empty_database(), dump(bundled, tmp_path / "backup"))
    assert rows_by_table(older) == rows_by_table(bundled)


def test_a_row_that_reads_like_the_dropped_setting_is_kept(empty_database, tmp_path):
    with psycopg.connect(url := empty_database()) as connection:
        connection.execute("create table notes as select 'SET transaction_timeout = 0;' as note")
    assert rows_by_table(restore(empty_database(), dump(url, tmp_path / "backup"))) == rows_by_table(url)


@pytest.mark.parametrize("share", [0, 0.1, 0.5])
def test_a_backup_that_is_cut_short_restores_nothing(empty_database, tmp_path, share):
    whole = RELEASED_BACKUP.read_bytes()
    (tmp_path / "backup").write_bytes(whole[: int(len(whole) * share)])
    with pytest.raises(UserError, match="pg_restore: error"):
        restore(url := empty_database(), tmp_path / "backup")
    assert rows_by_table(url) == {}


def test_a_statement_that_the_server_refuses_restores_nothing(empty_database):
    with psycopg.connect(url := empty_database()) as connection:
        connection.execute("create view projects as select 1")
    with pytest.raises(UserError, match='"projects" already exists'):
        restore(url, RELEASED_BACKUP)
    assert rows_by_table(url) == {}


def test_a_server_with_another_certificate_is_refused(empty_database, tmp_path):
    url = empty_database()
    other = conninfo_to_dict(url)["sslcert"]
    with pytest.raises(UserError, match="certificate verify failed"):
        dump(make_conninfo(url, sslrootcert=other), tmp_path / "backup")

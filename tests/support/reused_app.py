"""One application and database for many tests, emptied before each.

A new one would prepare every route and compile every query again, which takes longer than most tests do.
"""

import shutil

import psycopg

from montfleet_server.settings import Settings
from montfleet_server.web.app import create_app

_TABLES = "select tablename from pg_tables where schemaname = 'public' and tablename != 'alembic_version'"
_RESTART_SEQUENCES = "select setval(seqrelid, seqstart, false) from pg_sequence"
# A catalogue's row gets a new xmin when it is changed.
_CATALOGUES = "pg_attribute", "pg_constraint", "pg_index", "pg_policy", "pg_proc", "pg_rewrite", "pg_trigger"
_SCHEMA = " union all ".join(
    f"select sum(xmin::text::bigint) from {table}" for table in (*_CATALOGUES, "alembic_version")
)


class ReusedApp:
    def __init__(self, create_database, mirror_folder):
        self._create_database, self._mirror_folder = create_database, mirror_folder
        self._open()

    def emptied(self):
        """If a test has changed the schema, it is a new one."""
        if self._connection.execute(_SCHEMA).fetchall() != self._schema:
            self.close()
            self._open()
        # Not `truncate`, which makes a new file for each table and index, and takes ten times as long.
        deletions = "".join(f"delete from {name};" for (name,) in self._connection.execute(_TABLES))
        self._connection.execute(deletions + _RESTART_SEQUENCES)
        shutil.rmtree(self._mirror_folder, ignore_errors=True)
        self._app.state.request_seconds.clear()
        return self._app

    def close(self):
        self._connection.close()
        self._app.state.engine.dispose()

    def _open(self):
        url = self._create_database()
        settings = Settings(database_url=url, mirror_folder=self._mirror_folder, public_url="http://testserver")
        self._app = create_app(settings, with_worker=False)
        self._connection = psycopg.connect(url, autocommit=True)
        self._connection.execute("set session_replication_role = replica")  # Tables may then be emptied in any order.
        self._schema = self._connection.execute(_SCHEMA).fetchall()

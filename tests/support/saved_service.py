"""What a service with one project and one agent holds, so that the next test need not have main judged again."""

import shutil
from contextlib import contextmanager

from montfleet_server.projects.credentials import Remote
from montfleet_server.projects.mirror import Mirror

_TABLES = """
    select table_name::text, array_agg(column_name::text) filter (where data_type like 'timestamp%')
    from information_schema.columns join information_schema.tables using (table_schema, table_name)
    where table_schema = 'public' and table_type = 'BASE TABLE' and table_name != 'alembic_version' group by 1
"""
_SEQUENCES = "select sequencename, last_value from pg_sequences where schemaname = 'public' and last_value is not null"


class SavedService:
    def __init__(self, service, repo, folder):
        [agent], self._folder = service.agents, folder
        self._agent, self._agent_token, self._served = agent.device.model, agent.token, list(agent.served)
        self._admin_token = service.admin_token_file.read_text()
        shutil.copytree(agent.device.cache_folder, folder / "cache")
        shutil.copytree(_mirror_of(service, repo), folder / "mirror")
        with _cursor(service) as cursor:
            [self._moment] = cursor.execute("select now()").fetchone()
            self._sequences = cursor.execute(_SEQUENCES).fetchall()
            self._time_columns = dict(cursor.execute(_TABLES).fetchall())
            self._rows = {table: rows for table in self._time_columns if (rows := _rows_of(cursor, table))}

    def restore(self, service, repo):
        """Into a bare service, as if it had all just happened. `repo` has the same commits, at another path."""
        with _cursor(service) as cursor:
            cursor.execute("set local session_replication_role = replica")  # Tables may then come in any order.
            for table in self._rows:
                self._restore_table(cursor, table)
            cursor.executemany("select setval(%s::regclass, %s)", self._sequences)
            cursor.execute("update projects set repository = %s", [str(repo.path)])
        service.admin_token_file.write_text(self._admin_token)
        service.admin = service.client(self._admin_token.strip())
        shutil.copytree(self._folder / "mirror", _mirror_of(service, repo))
        agent = service.start_agent(self._agent, self._agent_token)
        agent.served += self._served
        shutil.copytree(self._folder / "cache", agent.device.cache_folder, dirs_exist_ok=True)

    def _restore_table(self, cursor, table):
        cursor.execute(f"delete from {table}")
        with cursor.copy(f"copy {table} from stdin") as copy:
            copy.write(self._rows[table])
        if columns := self._time_columns[table]:
            later = ", ".join(f"{column} = {column} + (now() - %(then)s)" for column in columns)
            cursor.execute(f"update {table} set {later}", {"then": self._moment})


@contextmanager
def _cursor(service):
    with service.app.state.engine.begin() as connection, connection.connection.cursor() as cursor:
        yield cursor


def _rows_of(cursor, table):
    with cursor.copy(f"copy {table} to stdout") as copy:
        return b"".join(copy)


def _mirror_of(service, repo):
    return Mirror(service.settings, Remote(str(repo.path))).repository.path

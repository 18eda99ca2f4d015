from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files

from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from montfleet_server.db.connection import connect, migrate
from montfleet_server.schema import is_ours, metadata
from montfleet_server.settings import Settings


def test_replicas_that_start_together_reach_the_schema_of_the_models(postgres):
    engine = connect(Settings(database_url=postgres("template0")))
    with ThreadPoolExecutor() as pool:
        list(pool.map(migrate, [engine] * 3))
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection, opts={"include_name": is_ours}), metadata) == []
    engine.dispose()


def test_procrastinate_has_no_migration_that_ours_lack():
    names = [each.name for each in files("procrastinate.sql.migrations").iterdir() if each.name.endswith(".sql")]
    assert max(names) == "03.04.00_50_post_add_retry_failed_job_procedure.sql"

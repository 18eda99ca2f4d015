"""Connects to PostgreSQL, and brings its schema up to date."""

from functools import cache, partial
from pathlib import Path

import psycopg
from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Engine, create_engine, func, select

from montfleet_core.errors import UserError
from montfleet_server.settings import Settings

_MIGRATION_LOCK = 0x6D6F6E74


def connect(settings: Settings) -> Engine:
    connection = partial(psycopg.connect, settings.database_url.get_secret_value())
    return create_engine("postgresql+psycopg://", creator=connection, pool_pre_ping=True, max_overflow=25)


def migration_config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(Path(__file__).parents[1] / "migrations").replace("%", "%%"))
    return config


@cache
def known_revisions() -> list[str]:
    """Newest first."""
    return [script.revision for script in ScriptDirectory.from_config(migration_config()).walk_revisions()]


def migrate(engine: Engine, revision: str = "head") -> None:
    """Brings the schema up to date. Replicas that start together take turns."""
    config = migration_config()
    with engine.begin() as connection:
        connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        if (found := MigrationContext.configure(connection).get_current_revision()) not in (None, *known_revisions()):
            raise UserError(f"the database has schema {found}, from a newer montfleet: upgrade this one")
        config.attributes["connection"] = connection
        command.upgrade(config, revision)

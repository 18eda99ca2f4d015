"""Runs migrations on the connection that `database.migrate` holds, or else on MONTFLEET_DATABASE_URL."""

from contextlib import nullcontext

from alembic import context

from montfleet_server.db.connection import connect
from montfleet_server.schema import is_ours, metadata
from montfleet_server.settings import read_settings

lent = context.config.attributes.get("connection")
with nullcontext(lent) if lent else connect(read_settings()).begin() as connection:
    context.configure(connection=connection, target_metadata=metadata, include_name=is_ours)
    context.run_migrations()

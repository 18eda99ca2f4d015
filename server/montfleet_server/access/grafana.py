"""Grafana's database role. Any viewer can send any SQL as it, so it reads the schema `dash` and nothing else.

Row policies on the tables keep other projects from it. A view reads with its owner's rights, and the tables' owner is
exempt from policies, so the views are handed to a role that owns nothing else.
"""

import logging
from pathlib import Path
from typing import Any

import psycopg
from psycopg import sql
from sqlalchemy import text
from sqlalchemy.orm import Session

from montfleet_core.errors import UserError
from montfleet_server.settings import Settings

ROLE = "montfleet_grafana"
VIEW_OWNER = "montfleet_views"
CONNECTION_LIMIT = 10
OVERSTAY_SECONDS = 30
_LOCK = 0x67726166
_log = logging.getLogger(__name__)

_GRANTS = """
ALTER ROLE {role} LOGIN NOINHERIT CONNECTION LIMIT {connections} PASSWORD {verifier};
ALTER ROLE {role} RESET ALL;
ALTER ROLE {role} IN DATABASE {database} RESET ALL;
ALTER ROLE {role} SET default_transaction_read_only = on;
ALTER ROLE {role} SET statement_timeout = '10s';
ALTER ROLE {role} SET idle_in_transaction_session_timeout = '10s';
ALTER ROLE {role} SET jit = off;
REVOKE TEMPORARY ON DATABASE {database} FROM PUBLIC;
REVOKE ALL ON SCHEMA public FROM PUBLIC;
REVOKE ALL ON ALL TABLES IN SCHEMA public, dash FROM {role};
GRANT CONNECT ON DATABASE {database} TO {role};
GRANT USAGE ON SCHEMA dash TO {role};
GRANT SELECT ON ALL TABLES IN SCHEMA dash TO {role};
CREATE OR REPLACE FUNCTION dash.public_url() RETURNS text STABLE RETURN {public_url};
"""
_VIEW_OWNERS_GRANTS = """
GRANT {owner} TO CURRENT_USER;
GRANT USAGE, CREATE ON SCHEMA dash TO {owner};
GRANT SELECT ON devices, dash.devices, tallies, {guarded_tables} TO {owner};
"""
_GUARDED_TABLES = "SELECT tablename FROM pg_tables WHERE schemaname = 'public' AND rowsecurity"
# The fleet's two stay as they are: they name no project, and a device is busy whoever's job it runs.
_VIEWS_TO_HAND_OVER = """
SELECT viewname FROM pg_views WHERE schemaname = 'dash' AND viewowner <> %s AND viewname NOT IN ('devices', 'readings')
"""
# These need no right to any table. With them a reader could hold the lock that migrations take, or fill the disk.
_OPEN_TO_ALL = """
SELECT oid::regprocedure::text FROM pg_proc
WHERE pronamespace = 'pg_catalog'::regnamespace
  AND proname ~ '^(pg_(try_)?advisory_|lo_creat|lo_from_bytea|pg_logical_emit_message)'
"""


def read_password(path: Path) -> str:
    try:
        password = path.read_text().strip()
    except (OSError, UnicodeError) as error:
        raise UserError(f"cannot read Grafana's password from {path}: {error}") from None
    if not (password and password.isprintable()):
        raise UserError(f"{path} must hold Grafana's password, on one line")
    return password


def admit_grafana(settings: Settings, password: str) -> None:
    """Creates the role, or puts it back as it should be. Run it after each migration, for the new views."""
    try:
        with psycopg.connect(settings.database_url.get_secret_value()) as connection:
            connection.execute("SELECT pg_advisory_xact_lock(%s)", [_LOCK])
            _hand_over_views(connection)
            _grant(connection, settings, password)
            _confine(connection)
    except psycopg.Error as error:
        raise UserError(f"cannot set up the role {ROLE}: {error}") from None


def _create_role(connection: psycopg.Connection[Any], name: str) -> None:
    if not connection.execute("SELECT FROM pg_roles WHERE rolname = %s", [name]).rowcount:
        connection.execute(sql.SQL("CREATE ROLE {}").format(sql.Identifier(name)))


def _hand_over_views(connection: psycopg.Connection[Any]) -> None:
    """Their owner may read no project's table that lacks a policy, so a view of one fails, and does not leak."""
    _create_role(connection, VIEW_OWNER)
    owner = sql.Identifier(VIEW_OWNER)
    tables = sql.SQL(", ").join(sql.Identifier(name) for (name,) in connection.execute(_GUARDED_TABLES))
    connection.execute(sql.SQL(_VIEW_OWNERS_GRANTS).format(owner=owner, guarded_tables=tables))
    for (view,) in connection.execute(_VIEWS_TO_HAND_OVER, [VIEW_OWNER]).fetchall():
        connection.execute(sql.SQL("ALTER VIEW {} OWNER TO {}").format(sql.Identifier("dash", view), owner))


def _grant(connection: psycopg.Connection[Any], settings: Settings, password: str) -> None:
    role, database = sql.Identifier(ROLE), sql.Identifier(connection.info.dbname)
    _create_role(connection, ROLE)
    # Hashed here, so that the password is in no statement that PostgreSQL might log.
    verifier = connection.pgconn.encrypt_password(password.encode(), ROLE.encode(), b"scram-sha-256").decode()
    values = {"connections": CONNECTION_LIMIT, "verifier": verifier, "public_url": settings.link("")}
    connection.execute(sql.SQL(_GRANTS).format(role=role, database=database, **values))


def _confine(connection: psycopg.Connection[Any]) -> None:
    if connection.info.parameter_status("is_superuser") != "on":
        _log.warning("%s may take advisory locks and fill the disk: only a superuser can forbid that", ROLE)
        return
    functions = ", ".join(name for (name,) in connection.execute(_OPEN_TO_ALL))
    connection.execute(f"REVOKE EXECUTE ON FUNCTION {functions} FROM PUBLIC")
    connection.execute(f"ALTER ROLE {ROLE} SET temp_file_limit = '256MB'")


def evict_overstayers(session: Session, seconds: float = OVERSTAY_SECONDS) -> None:
    """A role can lift its own timeouts, and an endless transaction would hold up migrations and vacuum."""
    query = """
        SELECT pg_terminate_backend(pid) FROM pg_stat_activity
        WHERE usename = :role AND datname = current_database()
          AND xact_start < clock_timestamp() - make_interval(secs => :seconds)
    """
    session.execute(text(query), {"role": ROLE, "seconds": seconds})

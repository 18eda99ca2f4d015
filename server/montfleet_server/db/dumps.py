"""Dumps a database and restores it, with the PostgreSQL tools that come with the server."""

import os
import subprocess
from typing import BinaryIO

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from montfleet_core.errors import UserError
from montfleet_server.db.embedded import installed_binaries


def dump(url: str, archive: BinaryIO) -> None:
    """One consistent snapshot, taken while the service runs."""
    _run("pg_dump", url, "--format=custom", stdout=archive)


def restore(url: str, archive: BinaryIO) -> None:
    """All or nothing, and never over existing data."""
    try:
        with psycopg.connect(url) as connection:
            if connection.execute("select from pg_stat_user_tables").rowcount:
                raise UserError("the database is not empty: restore into a new one, before a server starts on it")
    except psycopg.OperationalError as error:
        raise UserError(f"cannot use the database: {error}") from None
    _run("pg_restore", url, "--single-transaction", "--no-owner", "--no-privileges", stdin=archive)


def _run(program: str, url: str, *options: str, stdin: BinaryIO | None = None, stdout: BinaryIO | None = None) -> None:
    # Any user can read a command line, so the password goes in the environment.
    parts = {key: str(value) for key, value in conninfo_to_dict(url).items()}
    secret = {"PGPASSWORD": parts.pop("password")} if "password" in parts else {}
    command = [str(installed_binaries() / program), "--no-password", f"--dbname={make_conninfo(**parts)}", *options]
    ended = subprocess.run(command, stdin=stdin, stdout=stdout, stderr=subprocess.PIPE, env={**os.environ, **secret})
    if ended.returncode:
        raise UserError(ended.stderr.decode(errors="replace").strip())

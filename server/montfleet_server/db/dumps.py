"""Dumps a database and restores it, with the PostgreSQL tools that come with the server."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import distribution
from pathlib import Path
from typing import IO, Any, BinaryIO

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from montfleet_core.errors import UserError
from montfleet_server.db.embedded import installed_binaries

_UNKNOWN_BEFORE_17 = b"SET transaction_timeout = 0;\n"


def dump(url: str, archive: BinaryIO) -> None:
    """One consistent snapshot, taken while the service runs."""
    with _client("pg_dump", url, "--format=custom", stdout=archive):
        pass


def restore(url: str, archive: BinaryIO) -> None:
    """All or nothing, and never over existing data."""
    try:
        with psycopg.connect(url) as connection:
            if connection.execute("select from pg_stat_user_tables").rowcount:
                raise UserError("the database is not empty: restore into a new one, before a server starts on it")
    except psycopg.OperationalError as error:
        raise UserError(f"cannot use the database: {error}") from None

    # pg_restore opens with a setting that older servers refuse, so its script goes through psql without that line.
    # The script commits in its last line, and so one that is cut short changes nothing.
    writing = "--file=-", "--single-transaction", "--no-owner", "--no-privileges"
    running = "--no-psqlrc", "--set=ON_ERROR_STOP=on", f"--output={os.devnull}", "--quiet"
    with (
        _running("pg_restore", *writing, stdin=archive, stdout=subprocess.PIPE) as writer,
        _client("psql", url, *running, stdin=subprocess.PIPE) as runner,
    ):
        assert writer.stdout
        assert runner.stdin
        with suppress(BrokenPipeError), runner.stdin:  # psql says why it stopped.
            _copy_script(writer.stdout, runner.stdin)


def _copy_script(source: IO[bytes], sink: IO[bytes]) -> None:
    for line in source:
        if line == _UNKNOWN_BEFORE_17:
            break
        sink.write(line)
    # A damaged archive ends in half a row, and psql's complaint about that would hide pg_restore's.
    sink.writelines(line for line in source if line.endswith(b"\n"))


@contextmanager
def _client(program: str, url: str, *options: str, **streams: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Connects as the server does."""
    parts = {key: str(value) for key, value in conninfo_to_dict(url).items()}
    variables = _libpq_with_tls()
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as service_file:
        # Any user can read a command line, so passwords go another way. That of a client's key has no variable.
        if "password" in parts:
            variables["PGPASSWORD"] = parts.pop("password")
        if "sslpassword" in parts:
            print("[montfleet]", f"sslpassword={parts.pop('sslpassword')}", sep="\n", file=service_file, flush=True)
            variables |= {"PGSERVICEFILE": service_file.name, "PGSERVICE": "montfleet"}
        connecting = "--no-password", f"--dbname={make_conninfo(**parts)}"
        with _running(program, *connecting, *options, env={**os.environ, **variables}, **streams) as process:
            yield process


def _libpq_with_tls() -> dict[str, str]:
    """The tools' own libpq is built without TLS. These variables put psycopg's in its place."""
    folder = Path(str(distribution("psycopg-binary").locate_file("psycopg_binary.libs")))
    library = next(folder.glob("libpq-*"))
    return {"LD_LIBRARY_PATH": str(folder), "LD_PRELOAD": library.name}  # A path there could hold no space.


@contextmanager
def _running(program: str, *arguments: str, **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Waits for its end, and raises UserError if it failed."""
    with tempfile.TemporaryFile() as errors:
        with subprocess.Popen([installed_binaries() / program, *arguments], stderr=errors, **options) as process:
            yield process
        if process.returncode:
            errors.seek(0)
            raise UserError(errors.read().decode(errors="replace").strip() or f"{program} was stopped")

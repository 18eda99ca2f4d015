"""What a released montfleet wrote, as if it had been an hour ago: leases have run out, but no token or mute has."""

import gzip
import json
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psycopg

from benchmarks.rig.repository import Repo
from montfleet_server.db import dumps

FOLDER = Path(__file__).parents[1] / "fixtures" / "schema-0002"
STORY = json.loads((FOLDER / "story.json").read_text())
SECRETS = json.loads((FOLDER / "secrets.json").read_text())

_AGE = datetime.now(UTC) - datetime.fromisoformat(STORY["recorded-at"])
_SHIFT = timedelta(seconds=int(_AGE.total_seconds())) - timedelta(hours=1)
_TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-][\d:]+)")
_TIME_COLUMNS = """
    select table_name, column_name from information_schema.columns
    where table_schema = 'public' and data_type = 'timestamp with time zone'
"""


def restore(url):
    with (FOLDER / "backup.dump").open("rb") as archive:
        dumps.restore(url, archive)
    with psycopg.connect(url) as connection:
        connection.execute("set time zone 'UTC'")  # Or a day might have 23 hours.
        for table, column in connection.execute(_TIME_COLUMNS).fetchall():
            connection.execute(f"update {table} set {column} = {column} + %s", [_SHIFT])


def recorded(name):
    """`answers` by their paths, or the rows of `views` by their names. Their times match those that `restore` gives."""
    content = gzip.decompress((FOLDER / f"{name}.json.gz").read_bytes())
    return with_datetimes(json.loads(content), _SHIFT)


def with_datetimes(value, shift=timedelta(0)):
    if isinstance(value, dict):
        return {key: with_datetimes(each, shift) for key, each in value.items()}
    if isinstance(value, list):
        return [with_datetimes(each, shift) for each in value]
    if isinstance(value, str) and _TIME.fullmatch(value):
        return datetime.fromisoformat(value).astimezone(UTC) + shift
    return value


def clone(project, path):
    """With every ref, and main checked out."""
    repo = Repo(path)
    repo.git(
        "fetch", "--quiet", "--update-head-ok", str(FOLDER / "repositories" / f"{project}.bundle"), "refs/*:refs/*"
    )
    repo.git("reset", "--quiet", "--hard")
    return repo

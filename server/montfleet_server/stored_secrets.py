"""All the secrets in the database: encrypts those that lie in the clear, and finds those that no key opens."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Connection, Engine, inspect, select, text, true, update
from sqlalchemy.orm import InstrumentedAttribute

from montfleet_server.db.encryption import SecretKind, UnreadableSecret, decrypt, encrypt, is_encrypted, redact
from montfleet_server.forges.models import ADDRESS_SECRETS, TOKEN_SECRETS, ForgeLink, is_secret_address
from montfleet_server.notifications.models import Delivery, Destination
from montfleet_server.projects.models import Project

_Column = InstrumentedAttribute[Any]


@dataclass(frozen=True)
class _Place:
    secret: _Column
    row: _Column
    error: _Column  # Where another program's words may quote it.
    error_row: _Column
    among: ColumnElement[bool] = field(default_factory=true)


_PLACES = {
    SecretKind.GIT_TOKEN: _Place(Project.token, Project.id, Project.fetch_error, Project.id),
    SecretKind.DEPLOY_KEY: _Place(Project.deploy_key, Project.id, Project.fetch_error, Project.id),
    SecretKind.WEBHOOK_SECRET: _Place(Project.webhook_secret, Project.id, Project.fetch_error, Project.id),
    **{
        kind: _Place(column, ForgeLink.project_id, ForgeLink.error, ForgeLink.project_id, ForgeLink.forge == forge)
        for column, kinds in ((ForgeLink.token, TOKEN_SECRETS), (ForgeLink.api_url, ADDRESS_SECRETS))
        for forge, kind in kinds.items()
    },
    SecretKind.DESTINATION: _Place(Destination.url, Destination.id, Delivery.error, Delivery.destination_id),
}


def encrypt_earlier_secrets(engine: Engine, key_file: Path) -> None:
    """Those of an earlier version, or of a backup that it made. Replicas may do this together."""
    with engine.begin() as connection:
        clear = [
            (_PLACES[kind], row, stored)
            for kind, row, stored in _stored(connection)
            if not is_encrypted(stored) and (kind not in ADDRESS_SECRETS.values() or is_secret_address(stored))
        ]
        for place, row, secret in clear:
            unchanged = update(place.secret.class_).where(place.row == row, place.secret == secret)
            connection.execute(unchanged.values({place.secret: encrypt(key_file, secret)}))
            _redact_errors(connection, place, row, secret)
    if clear:
        # PostgreSQL keeps a row's older versions in its files, and samples of each column in its statistics.
        with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.execute(text("vacuum (full, analyze) projects, forge_links, destinations, deliveries"))


def unreadable_secrets(connection: Connection, key_file: Path) -> Iterator[str]:
    """What to do about each. Any schema will do, as in a backup that was just restored."""
    if not inspect(connection).has_table(Project.__tablename__):
        return
    names = dict(connection.execute(select(Project.id, Project.name)).all())
    for kind, row, stored in _stored(connection):
        try:
            decrypt(key_file, stored, kind, row if kind is SecretKind.DESTINATION else names[row])
        except UnreadableSecret as problem:
            yield str(problem)


def _stored(connection: Connection) -> Iterator[tuple[SecretKind, int, str]]:
    tables = inspect(connection).get_table_names()
    for kind, place in _PLACES.items():
        if place.secret.class_.__tablename__ not in tables:
            continue
        query = select(place.row, place.secret).where(place.secret.is_not(None), place.among).order_by(place.row)
        yield from ((kind, row, stored) for row, stored in connection.execute(query).all())


def _redact_errors(connection: Connection, place: _Place, row: int, secret: str) -> None:
    errors = select(place.error).distinct().where(place.error_row == row, place.error.is_not(None))
    for error in connection.scalars(errors).all():
        alike = update(place.error.class_).where(place.error_row == row, place.error == error)
        connection.execute(alike.values({place.error: redact(error, secret)}))

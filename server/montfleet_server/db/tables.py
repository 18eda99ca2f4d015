"""What all tables share."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel
from sqlalchemy import BigInteger, DateTime, Dialect, Double, Enum, Identity, MetaData, Text, TypeDecorator, func
from sqlalchemy.dialects.postgresql import ARRAY, JSONB
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from montfleet_server.errors import NotFound

MAX_ID = 2**63 - 1

Json = dict[str, Any]
Timestamp = Annotated[datetime, mapped_column(server_default=func.now())]


class Document(TypeDecorator[BaseModel]):
    """A JSON column that is a model in Python."""

    impl = JSONB(none_as_null=True)
    cache_ok = True

    def __init__(self, model: type[BaseModel]) -> None:
        super().__init__()
        self.model = model

    def process_bind_param(self, value: BaseModel | None, dialect: Dialect) -> Json | None:
        return None if value is None else value.model_dump(mode="json", exclude_defaults=True)

    def process_result_value(self, value: Json | None, dialect: Dialect) -> BaseModel | None:
        return None if value is None else self.model.model_validate(value)


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "%(table_name)s_pkey",
            "fk": "%(table_name)s_%(column_0_name)s_fkey",
            "uq": "%(table_name)s_%(column_0_N_name)s_key",
            "ix": "%(table_name)s_%(column_0_N_name)s_idx",
        }
    )
    type_annotation_map = {
        int: BigInteger,
        float: Double,
        str: Text,
        datetime: DateTime(timezone=True),
        list[str]: ARRAY(Text),
        Json: JSONB(none_as_null=True),
        # Stored as the words that users see, so that SQL over these tables reads like the API.
        StrEnum: Enum(StrEnum, native_enum=False, length=32, values_callable=lambda kind: list(map(str, kind))),
    }


class Entity(Base):
    __abstract__ = True

    id: Mapped[int] = mapped_column(Identity(), primary_key=True, sort_order=-1)


EntityT = TypeVar("EntityT", bound=Entity)


def fetch(session: Session, kind: type[EntityT], number: int) -> EntityT:
    if found := session.get(kind, number):
        return found
    raise NotFound(f"there is no {kind.__name__.lower()} {number}")


def lock(session: Session, entity: Entity) -> None:
    """Reads the row again, and keeps other writers out until the transaction ends."""
    session.flush()
    session.refresh(entity, with_for_update={"key_share": True})


def now() -> datetime:
    return datetime.now(UTC)

from sqlalchemy.orm import Mapped, mapped_column

from montfleet_server.db.tables import Base


class StoredListing(Base):
    __tablename__ = "listings"

    build: Mapped[str] = mapped_column(primary_key=True)
    text: Mapped[str]

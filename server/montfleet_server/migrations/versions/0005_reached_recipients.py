"""A delivery remembers which of its destination's recipients have it."""

from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.execute("ALTER TABLE deliveries ADD reached text[] NOT NULL DEFAULT '{}'")

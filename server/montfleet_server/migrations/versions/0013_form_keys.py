"""A submission remembers the form that made it, so that a form that is sent twice makes one."""

from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.execute("ALTER TABLE submissions ADD form_key text UNIQUE")

"""What reading each suite found. A suite that was stored earlier gets its outline when it is next needed."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "outlines",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("folder", sa.Text(), nullable=False),
        sa.Column("reader", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["digest"], ["bundles.digest"], name="outlines_digest_fkey", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("digest", "folder", name="outlines_pkey"),
    )

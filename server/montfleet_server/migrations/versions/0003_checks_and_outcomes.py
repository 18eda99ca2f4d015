"""Checks apart from measurements, an outcome for each submission, and searches as tables.

The server gives finished submissions their outcome when it starts, with the function that concludes new ones.
"""

from pathlib import Path

from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    script = Path(__file__).with_suffix(".sql").read_text()
    op.get_bind().exec_driver_sql(script, execution_options={"no_parameters": True})

"""Which of a submission's commits are untrusted, and who opened a pull request."""

from alembic import op

revision = "0004"
down_revision = "0003"

_TABLE = """
    CREATE TABLE untrusted_commits (
        submission_id bigint NOT NULL REFERENCES submissions,
        side varchar(32) NOT NULL,
        commit_id bigint NOT NULL REFERENCES commits,
        against_id bigint REFERENCES commits,
        PRIMARY KEY (submission_id, side)
    )
"""
# Which side it was has not been kept, so each that is not on main is named. If main has both by now, the head is.
_EARLIER_SUBMISSIONS = """
    INSERT INTO untrusted_commits
    SELECT s.id, side, commit_id,
           CASE WHEN base.position IS NOT NULL THEN base.id
                ELSE (SELECT id FROM commits WHERE project_id = s.project_id AND position IS NOT NULL
                      ORDER BY position DESC LIMIT 1) END
    FROM submissions s
    JOIN commits head ON head.id = s.head_id
    LEFT JOIN commits base ON base.id = s.base_id,
    LATERAL (VALUES ('head', head.id, head.position IS NULL OR base.position IS NOT NULL OR base.id IS NULL),
                    ('base', base.id, base.position IS NULL AND base.id IS NOT NULL)) sides(side, commit_id, is_named)
    WHERE NOT s.is_trusted AND is_named
"""


def upgrade() -> None:
    op.execute(_TABLE)
    op.execute(_EARLIER_SUBMISSIONS)
    op.execute("ALTER TABLE pull_requests ADD author text")

"""Grafana's role sees public projects, and those that the operator names.

A table that a view reads needs a policy like these. access/grafana.py says what puts them in force.
"""

from alembic import op

revision = "0006"
down_revision = "0005"

_OF_A_PROJECT = "project_id IN (SELECT id FROM projects)"
_OF_A_SERIES = "EXISTS (SELECT FROM series WHERE id = series_id)"
# A subquery here meets the policy of its own table.
_SHOWN = {
    "projects": "is_public OR in_grafana",
    **dict.fromkeys(["commits", "submissions", "series", "alerts", "rankings"], _OF_A_PROJECT),
    **dict.fromkeys(["main_builds", "project_builds"], _OF_A_PROJECT),
    **dict.fromkeys(["points", "measurements", "shifts", "findings"], _OF_A_SERIES),
    "jobs": "EXISTS (SELECT FROM submissions WHERE id = submission_id)",
    "results": "EXISTS (SELECT FROM jobs WHERE id = job_id)",
    "checks": "EXISTS (SELECT FROM project_builds WHERE build = checks.build)",
    "analyses": "EXISTS (SELECT FROM project_builds WHERE build = analyses.build)",
}


def upgrade() -> None:
    op.execute("ALTER TABLE projects ADD in_grafana boolean NOT NULL DEFAULT false")
    op.execute("""
        CREATE TABLE project_builds (
            build text NOT NULL,
            project_id bigint NOT NULL REFERENCES projects,
            PRIMARY KEY (build, project_id)
        );
        INSERT INTO project_builds
        SELECT DISTINCT r.build, s.project_id
        FROM results r JOIN jobs j ON j.id = r.job_id JOIN submissions s ON s.id = j.submission_id
        WHERE r.build IN (SELECT build FROM checks)
    """)
    for table, is_shown in _SHOWN.items():
        op.execute(f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY")
        op.execute(f"CREATE POLICY shown ON {table} USING ((SELECT current_user) <> 'montfleet_grafana' OR {is_shown})")
    # The role sees nothing until a server has set it up anew.
    op.execute("""
        DO $$ BEGIN
            IF to_regrole('montfleet_grafana') IS NOT NULL THEN
                REVOKE ALL ON ALL TABLES IN SCHEMA dash FROM montfleet_grafana;
            END IF;
        END $$
    """)

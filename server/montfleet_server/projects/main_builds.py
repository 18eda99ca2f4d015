"""Lists the builds that main offers now. Rankings show no others, however long ago their device last reported."""

from sqlalchemy import delete
from sqlalchemy.orm import Session

from montfleet_server.db import bulk
from montfleet_server.projects.models import Commit, MainBuild, Project
from montfleet_server.projects.suites import outline_of, suite_of


def list_main_builds(session: Session, project: Project, tip: Commit) -> None:
    if project.listed_bundle == tip.bundle_digest:
        return
    recipes = suite_of(project, tip).recipes
    rows = [
        {
            "project_id": project.id,
            "kernel": recipe.kernel.name,
            "variant": recipe.variant.name,
            "field": recipe.field.name,
            "targets": list(recipe.variant.targets),
            "ops": list(recipe.timed_ops),
        }
        for recipe in (recipes[key] for key in outline_of(project, tip).served)
    ]
    session.execute(delete(MainBuild).where(MainBuild.project_id == project.id))
    if rows:
        bulk.write(session, bulk.inserting(MainBuild, rows[0]), rows)
    project.listed_bundle = tip.bundle_digest

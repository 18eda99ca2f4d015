"""A kernel at one submission: its source and its machine code, each set against the base's."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Path, Query, Request, Response
from markupsafe import Markup
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from montfleet_core.reports.diffs import DiffLine, mnemonics, symbols_of
from montfleet_core.suite.kernels import SOURCE_FILE, Kernel
from montfleet_server.db import dash
from montfleet_server.db.dash import Record
from montfleet_server.db.tables import MAX_ID
from montfleet_server.errors import NotFound
from montfleet_server.projects.models import Commit, Project
from montfleet_server.projects.suites import suite_of
from montfleet_server.runs.models.jobs import Job
from montfleet_server.runs.models.listings import StoredListing
from montfleet_server.runs.models.results import Result
from montfleet_server.web.endpoints import Db
from montfleet_server.web.pages import code
from montfleet_server.web.pages.filters import PLAIN_TEXT, Choice
from montfleet_server.web.pages.places import complete_address
from montfleet_server.web.pages.sides import sides_of_alert, sides_of_submission
from montfleet_server.web.pages.site import render
from montfleet_server.web.pages.visit import Visitor

router = APIRouter()

MAX_FILES = 24
_BUILDS = """
    SELECT DISTINCT ON (variant, field, build) variant, field, build, base_build, toolchain,
           proved, proved_reason, constant_time, constant_time_reason, reentrant, reentrant_reason, warning,
           (SELECT target FROM dash.devices WHERE id = device_id)
    FROM dash.results WHERE {where} AND build IS NOT NULL ORDER BY variant, field, build, verdict_order, device_id
"""
_PROFILES = """
    SELECT DISTINCT ON (op, workload) op, workload, profile, base_profile, build, base_build
    FROM dash.results WHERE {where} AND profile IS NOT NULL ORDER BY op, workload, purpose <> 'judge', verdict_order
"""


@dataclass(frozen=True)
class Piece:
    """A file or a symbol, in the base and in the head. It is empty where it does not exist."""

    name: str
    old: str
    new: str

    @property
    def instructions(self) -> tuple[int, int]:
        return mnemonics(self.old).total(), mnemonics(self.new).total()

    @property
    def mix(self) -> list[tuple[str, int]]:
        return mnemonics(self.new).most_common(8)

    @property
    def change_in_mix(self) -> list[tuple[str, int]]:
        change = mnemonics(self.new)
        change.subtract(mnemonics(self.old))
        return sorted((each for each in change.items() if each[1]), key=lambda each: -abs(each[1]))[:8]


@router.get("/kernels/{name}")
def kernel(
    request: Request,
    visit: Visitor,
    session: Db,
    name: Annotated[str, Path(pattern=PLAIN_TEXT)],
    submission: Annotated[int | None, Query(ge=1, le=MAX_ID)] = None,
    alert: Annotated[int | None, Query(ge=1, le=MAX_ID)] = None,
    build: Choice = "",
    view: Literal["changes", "source", "machine-code"] | None = None,
) -> Response:
    sides = sides_of_alert(session, visit, alert) if alert else sides_of_submission(session, visit, submission)
    shown = sides.submission
    head, new_files = _kernel_at(session, sides.head, [name])
    base, old_files = _kernel_at(
        session, sides.base, [*(head.names if head else [name]), *_moved_from(session, shown.id, name)]
    )
    if not (either := head or base):
        raise NotFound(f"there is no kernel {name!r} at {sides.head.short_sha}")
    if not (alert or submission):
        complete_address(request, project=visit.project, submission=shown.id)

    results = {"submission_id": shown.id, "job_id": sides.job_ids, "kernel": name}
    builds = dash.rows(session, _BUILDS, results)
    chosen = max(builds, key=lambda each: (each.build == build, _has_changed(each)), default=None)
    listings = [_listing(session, each) for each in ((chosen.base_build, chosen.build) if chosen else (None, None))]
    changed_files = _changed_files(old_files, new_files) if sides.base else []
    is_rebuilt = bool(chosen and _has_changed(chosen))
    view = view or ("changes" if changed_files or is_rebuilt else "source")
    symbols = _pieces(*(each or {} for each in listings))
    return render(
        request,
        "kernel.html",
        kernel=either,
        submission=shown,
        sides=sides,
        view=view,
        files=[Piece(path, "", code.readable(new_files[path])) for path in list(new_files)[:MAX_FILES]],
        changed_files=changed_files,
        highlighted=_highlighted,
        diffs=_diffs,
        listed=_listed,
        max_symbols=code.MAX_SYMBOLS,
        max_files=MAX_FILES,
        builds=builds,
        build=chosen,
        profiles=dash.rows(session, _PROFILES, results | {"build": chosen.build}) if chosen else [],
        is_rebuilt=is_rebuilt,
        is_listed=[each is not None for each in listings],
        symbols=[each for each in symbols if each.new][: code.MAX_SYMBOLS],
        changed_symbols=[each for each in symbols if each.old != each.new][: code.MAX_SYMBOLS],
    )


def _changed_files(old: Mapping[str, bytes], new: Mapping[str, bytes]) -> list[Piece]:
    """Whole, however little of them the page can show."""
    paths = [path for path in {**new, **old} if old.get(path) != new.get(path)][:MAX_FILES]
    return [Piece(path, code.as_text(old.get(path, b"")), code.as_text(new.get(path, b""))) for path in paths]


def _highlighted(pieces: list[Piece]) -> list[list[Markup]]:
    return code.highlighted(tuple((each.name, each.new) for each in pieces)) if pieces else []


def _diffs(pieces: list[Piece]) -> list[list[DiffLine]]:
    return code.diffs(tuple((each.old, each.new) for each in pieces)) if pieces else []


def _listed(pieces: list[Piece]) -> list[list[str]]:
    return [text.splitlines() for text in code.within_page([each.new for each in pieces])]


def _moved_from(session: Session, submission_id: int, name: str) -> list[str]:
    query = select(Result.former_names).join(Job).where(Job.submission_id == submission_id, Result.kernel == name)
    return session.scalar(query.where(func.cardinality(Result.former_names) > 0).limit(1)) or []


def _has_changed(build: Record) -> bool:
    return build.base_build not in (None, build.build)


def _kernel_at(session: Session, commit: Commit | None, names: list[str]) -> tuple[Kernel | None, dict[str, bytes]]:
    """With its files, its own first. Those go by their bare names, so that they match across a renaming."""
    suite = commit and suite_of(session.get_one(Project, commit.project_id), commit)
    found = next((suite.kernels[name] for name in names if name in suite.kernels), None) if suite else None
    if not (suite and found):
        return None, {}
    folder, files = f"{found.name}/", suite.bundle.files
    paths = [path for path in files if path.startswith(folder) or path in found.sources.files]
    paths.sort(key=lambda path: (path != folder + SOURCE_FILE, not path.startswith(folder), path))
    return found, {
        path.removeprefix(folder) if path.startswith(folder) else f"../{path}": files[path] for path in paths
    }


def _listing(session: Session, build: str | None) -> dict[str, str] | None:
    stored = session.get(StoredListing, build) if build else None
    return symbols_of(stored.text) if stored else None


def _pieces(old: Mapping[str, str], new: Mapping[str, str]) -> list[Piece]:
    return [Piece(name, old.get(name, ""), new.get(name, "")) for name in {**new, **old}]

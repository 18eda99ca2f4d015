"""All that an untrusted commit changes in the suite, for an admin to read before it runs. Nothing is cut in silence."""

from dataclasses import dataclass

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse

from montfleet_core.reports.diffs import DiffLine
from montfleet_core.reports.submissions import Side
from montfleet_core.reports.text import harmless
from montfleet_core.suite.bundle import Bundle
from montfleet_server.db import dash
from montfleet_server.errors import NotFound
from montfleet_server.projects.models import Commit
from montfleet_server.runs.models.submissions import UntrustedCommit
from montfleet_server.web.endpoints import Db, Id
from montfleet_server.web.pages import code
from montfleet_server.web.pages.filters import PageNumber
from montfleet_server.web.pages.site import HEADERS, render
from montfleet_server.web.pages.visit import Visitor

router = APIRouter()

FILES_PER_PAGE = 20
MAX_DIFF_BYTES = 256 * 2**10
MAX_DIFF_LINES = 4000


@dataclass(frozen=True)
class ChangedFile:
    name: str
    old: bytes | None
    new: bytes | None

    @property
    def change(self) -> str:
        return "added" if self.old is None else "removed" if self.new is None else "changed"

    @property
    def is_too_long(self) -> bool:
        sides = self.old or b"", self.new or b""
        return any(len(side) > MAX_DIFF_BYTES or side.count(b"\n") > MAX_DIFF_LINES for side in sides)

    @property
    def diff(self) -> list[DiffLine]:
        [lines] = code.diffs(((_as_text(self.old), _as_text(self.new)),))
        return lines


@router.get("/submissions/{submission_id}/changes/{side}")
def changes(
    request: Request, visit: Visitor, session: Db, submission_id: Id, side: Side, page: PageNumber = 1, file: str = ""
) -> Response:
    submission = dash.one(session, "submissions", "submission", submission_id)
    visit.enter(submission.project_id)
    if not (untrusted := session.get(UntrustedCommit, (submission_id, side))):
        raise NotFound(f"submission {submission_id} has no untrusted {side}")
    old, new = _bundle_of(untrusted.against), _bundle_of(untrusted.commit)
    if file:
        if file not in new.files:
            raise NotFound(f"the {side} has no file {file!r}")
        return PlainTextResponse(_as_text(new.files[file]), headers=HEADERS)
    everything = (ChangedFile(name, old.files.get(name), new.files.get(name)) for name in {*old.files, *new.files})
    files = sorted((each for each in everything if each.old != each.new), key=lambda each: each.name)
    end = page * FILES_PER_PAGE
    return render(
        request,
        "changes.html",
        submission=submission,
        untrusted=untrusted,
        problem=new.problem,
        files=files,
        shown=files[end - FILES_PER_PAGE : end],
        first=end - FILES_PER_PAGE + 1,
        sheet=dash.Sheet(dash.Table(), page, has_more=len(files) > end),
    )


def _bundle_of(commit: Commit | None) -> Bundle:
    return Bundle.unpack(commit.bundle.packed) if commit else Bundle({})


def _as_text(content: bytes | None) -> str:
    """A bidi override or a lone carriage return could make code read as a comment."""
    return harmless((content or b"").decode(errors="backslashreplace"))

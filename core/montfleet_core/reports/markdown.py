"""A report in Markdown, for a pull request or a CI job's summary."""

import re

from montfleet_core.reports.figures import interval, percent
from montfleet_core.reports.rows import CompareRow
from montfleet_core.reports.submissions import Report
from montfleet_core.reports.text import harmless
from montfleet_core.suite.cases import form_name

MAX_LENGTH = 60_000  # GitHub refuses a comment of 65,536 characters.
_MAX_CELL_LENGTH = 300
_MAX_HEADLINE_LENGTH = 1000
_HEADER = "| Verdict | Kernel | Field | Task | Device | Change | Interval | Why |\n|---|---|---|---|---|--:|--:|---|"
# Forges find these after they have read the Markdown, so a backslash is not enough. The second line is GitLab's.
_STARTS_A_REFERENCE = re.compile(
    r"""@ | \# | :(?=\S) | www(?=\.) | (?i:gh)-(?=\d)
    | [!$%&^~](?=[\w"]|\\_) | [{\[](?=[+-])""",
    re.VERBOSE,
)


def plain(text: str, limit: int = _MAX_CELL_LENGTH) -> str:
    """Users' text can neither format, link, break a table nor mention anyone."""
    escaped = re.sub(r"[\\`*_\[\]<>|~&$!#]", r"\\\g<0>", harmless(" ".join(text[:limit].split())))
    return _STARTS_A_REFERENCE.sub("\\g<0>\u200b", escaped)


def summarise(report: Report) -> str:
    """Worst first, so that what is cut for length is what matters least.

    No line starts with a user's text, which GitLab could take for a quick action.
    """
    against = f" against {report.base[:10]}" if report.base else ""
    lines = [
        f"### montfleet: {plain(report.headline, _MAX_HEADLINE_LENGTH)}",
        "",
        f"{report.head[:10]}{against}. [Full report]({report.url})",
    ]
    for note in report.notes:
        lines += "", f"Note: {plain(note)}."
    if report.untrusted:
        links = (f"[Changes in the untrusted {each.name}]({each.diff_url})." for each in report.untrusted)
        lines += "", " ".join([plain(report.submitter_and_approver, _MAX_HEADLINE_LENGTH), *links])
    notable = [row for row in report.results if row.verdict.is_notable]
    if notable:
        lines += "", _HEADER
    room = MAX_LENGTH - sum(len(line) + 1 for line in lines) - 200
    for number, line in enumerate(map(_table_line, notable)):
        if (room := room - len(line) - 1) < 0:
            lines += "", f"{len(notable) - number} more rows are in the full report."
            break
        lines.append(line)
    return "\n".join(lines) + "\n"


def _table_line(row: CompareRow) -> str:
    cells = (
        form_name(row.kernel, row.variant),
        row.field,
        str(row.case.task),
        row.device,
        percent(row.change),
        interval(row.change_low, row.change_high, percent),
        "; ".join(filter(None, (row.reason, row.change_in_profile))),
    )
    verdict = f"**{row.verdict}**" if row.verdict.is_bad else row.verdict
    return f"| {verdict} | {' | '.join(map(plain, cells))} |"

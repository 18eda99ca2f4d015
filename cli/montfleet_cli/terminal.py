"""Results go to standard output, and all else to standard error.

Users' text is never read as markup, and cannot drive the terminal. So all output passes through here or the log.
"""

import json
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import Any

from pydantic_core import to_jsonable_python
from rich import box
from rich.console import Console, ConsoleOptions, RenderableType
from rich.segment import Segment
from rich.table import Column, Table
from rich.text import Text

from montfleet_core.errors import UserError
from montfleet_core.reports.text import harmless

FIRST_LOG_SECONDS, LOG_EVERY_SECONDS = 2, 10
_PIPE_WIDTH = 200


class _HarmlessConsole(Console):
    """Styles and cursor movements travel beside the text, so only ours reach the terminal."""

    def render(self, renderable: RenderableType, options: ConsoleOptions | None = None) -> Iterator[Segment]:
        for segment in super().render(renderable, options):
            yield segment if segment.control else segment._replace(text=harmless(segment.text))

    def render_str(self, text: str, **options: Any) -> Text:
        """A table measures its cells before it renders them, and a mark is wider than what it replaces."""
        return super().render_str(harmless(text), **options)


results = _HarmlessConsole(markup=False, highlight=False, emoji=False)
notes = _HarmlessConsole(markup=False, highlight=False, emoji=False, stderr=True)
if not results.is_terminal:
    results.width = _PIPE_WIDTH


class ExitStatus(IntEnum):
    ALL_IS_WELL = 0
    KERNEL_AT_FAULT = 1
    COULD_NOT_JUDGE = 2


def print_error(error: Exception) -> None:
    """The one that is being handled. Only a fault of montfleet's own gets a traceback."""
    if isinstance(error, UserError | OSError):
        notes.print(Text.assemble(("error: ", "bold red"), str(error)), soft_wrap=True)
    else:
        notes.print_exception()


def print_plain(text: str) -> None:
    """For a program to read: it is neither styled nor wrapped."""
    print(harmless(text), flush=True)  # noqa: T201


def print_note(text: str) -> None:
    notes.print(text, soft_wrap=True)


def print_json(document: object) -> None:
    print_plain(json.dumps(to_jsonable_python(document), indent=2))


def print_table(title: str | None, headers: Iterable[str], rows: Iterable[Iterable[str | Text]]) -> None:
    """A header that starts with `>` is right-aligned."""
    columns = [
        Column(header.lstrip(">"), justify="right" if header.startswith(">") else "left", overflow="fold")
        for header in headers
    ]
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for row in rows:
        table.add_row(*row)
    if title:
        results.print(title, style="bold")
    results.print(table, "")


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal, and a line now and then in a log."""
    if notes.is_terminal:
        with notes.status("", refresh_per_second=4) as spinner:
            yield lambda text: spinner.update(Text(text))
        return
    due = time.monotonic() + FIRST_LOG_SECONDS

    def log(text: str) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + LOG_EVERY_SECONDS
            print_note(text)

    yield log

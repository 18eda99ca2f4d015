"""Sources and listings, made ready to read: highlighted and compared."""

import re
from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path

import pygments
from markupsafe import Markup, escape
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from montfleet_core.limits import OverLimit, limited
from montfleet_core.reports.diffs import CUT, DiffLine, Pairs, compare_texts

MAX_SHOWN_BYTES = 64 * 2**10
MAX_LINES = 20_000  # Of all the files on a page, or all the symbols.
MAX_DIFF_LENGTH = 2 * 2**20
MAX_SYMBOLS = 200
_SECONDS = 1  # Some texts take a lexer or a diff very long. They are then shown more plainly.
_LEXERS = {
    ending: get_lexer_by_name(name, stripnl=False) for ending, name in ((".c", "c"), (".h", "c"), (".toml", "toml"))
}


def as_text(content: bytes) -> str:
    """All of it, and so that different bytes look different."""
    return content.decode(errors="backslashreplace").replace("\0", "\\x00")


def readable(content: bytes) -> str:
    text = as_text(content[:MAX_SHOWN_BYTES])
    return text if len(content) <= MAX_SHOWN_BYTES else f"{text}\n{CUT}\n"


def within_page(texts: Sequence[str]) -> list[str]:
    """Cut, so that they come to about MAX_LINES. The earlier ones have the first claim."""
    room, kept = MAX_LINES, []
    for text in texts:
        *lines, rest = text.split("\n", room)
        kept.append("\n".join([*lines, CUT]) if rest and len(lines) == room else text)
        room -= len(lines)
    return kept


@lru_cache(maxsize=8)
def highlighted(files: Pairs) -> list[list[Markup]]:
    """The lines of each file, which is a path and a text."""
    paths = [path for path, _ in files]
    texts = within_page([re.sub("\r\n?", "\n", text) for _, text in files])
    try:
        pages = limited("the sources", partial(_as_html, paths, texts), _SECONDS)
    except OverLimit:
        pages = [str(escape(text)) for text in texts]
    return [list(map(Markup, html.removesuffix("\n").split("\n"))) for html in pages]  # Both ways escape it.


def _as_html(paths: list[str], texts: list[str]) -> list[str]:
    lexers = [_LEXERS.get(Path(path).suffix.lower()) for path in paths]
    formatter = HtmlFormatter(nowrap=True, classprefix="t-")
    return [
        pygments.highlight(text, lexer, formatter) if lexer else str(escape(text))
        for lexer, text in zip(lexers, texts, strict=True)
    ]


@lru_cache(maxsize=2)
def diffs(pairs: Pairs) -> list[list[DiffLine]]:
    """Of each old text and new text."""
    try:
        return limited("the changes", partial(compare_texts, pairs, MAX_LINES, MAX_DIFF_LENGTH), _SECONDS)
    except OverLimit:
        return [[DiffLine("kept", None, None, "[too many changes to show]")] for _ in pairs]

"""Sources and listings, made ready to read: highlighted, compared and counted."""

import os
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import pygments
from markupsafe import Markup, escape
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from montfleet_core.limits import OverLimit, limited

MAX_SHOWN_BYTES = 64 * 2**10
MAX_LINES = 20_000  # Of all the files on a page, or all the symbols.
MAX_SYMBOLS = 200
_SECONDS = 1  # Some texts take a lexer or a diff very long. They are then shown more plainly.
_CUT = "[cut]"
_LEXERS = {
    ending: get_lexer_by_name(name, stripnl=False) for ending, name in ((".c", "c"), (".h", "c"), (".toml", "toml"))
}
_KINDS = {"+": "added", "-": "removed", " ": "kept"}
_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)\S* @@")
_FILE = re.compile(r"diff --git a/old/(\d+) ")
_DIFF = ("git", "diff", "--no-index", "--no-color", "--no-ext-diff", "--no-renames", "--text", "--histogram")

Pairs = tuple[tuple[str, str], ...]


class DiffLine(NamedTuple):
    kind: str  # added, removed, kept, or the gap before a hunk.
    old: int | None
    new: int | None
    text: str


def readable(content: bytes) -> str:
    text = content[:MAX_SHOWN_BYTES].decode(errors="replace").replace("\0", "\ufffd")
    return text if len(content) <= MAX_SHOWN_BYTES else f"{text}\n{_CUT}\n"


def within_page(texts: Sequence[str]) -> list[str]:
    """Cut, so that they come to about MAX_LINES. The earlier ones have the first claim."""
    room, kept = MAX_LINES, []
    for text in texts:
        *lines, rest = text.split("\n", room)
        kept.append("\n".join([*lines, _CUT]) if rest and len(lines) == room else text)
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


@lru_cache(maxsize=8)
def diffs(pairs: Pairs) -> list[list[DiffLine]]:
    """Of each old text and new text."""
    try:
        return limited("the changes", partial(_compare, pairs), _SECONDS)
    except OverLimit:
        return [[DiffLine("kept", None, None, "[too many changes to show]")] for _ in pairs]


def _compare(pairs: Pairs) -> list[list[DiffLine]]:
    found: list[list[DiffLine]] = [[] for _ in pairs]
    lines: list[DiffLine] = []
    at_old = at_new = count = 0
    for line in _run_git_diff(pairs).split("\n"):
        if file := _FILE.match(line):
            lines = found[int(file[1])]
        elif count >= MAX_LINES:
            if not lines or lines[-1].text != _CUT:
                lines.append(DiffLine("kept", None, None, _CUT))
        elif hunk := _HUNK.match(line):
            at_old, at_new = int(hunk[1]), int(hunk[2])
            lines.append(DiffLine("gap", None, None, ""))
        elif lines and (kind := _KINDS.get(line[:1])):
            in_old, in_new = kind != "added", kind != "removed"
            lines.append(DiffLine(kind, at_old if in_old else None, at_new if in_new else None, line[1:]))
            at_old, at_new, count = at_old + in_old, at_new + in_new, count + 1
    return found


def _run_git_diff(pairs: Pairs) -> str:
    """By git, since difflib takes quadratic time over lines that repeat, as instructions do."""
    with tempfile.TemporaryDirectory(prefix="montfleet-diff-") as folder:
        for place, side in enumerate(("old", "new")):
            Path(folder, side).mkdir()
            for number, pair in enumerate(pairs):
                Path(folder, side, f"{number:04}").write_bytes(pair[place].encode())
        plain = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}
        ran = subprocess.run([*_DIFF, "old", "new"], cwd=folder, env=plain, capture_output=True)
    if ran.returncode < 0:  # It inherits the limit on CPU time.
        raise OverLimit("git was stopped")
    if ran.returncode > 1:  # 1 says that they differ.
        ran.check_returncode()
    return ran.stdout.decode(errors="replace")


def symbols(listing: str) -> dict[str, str]:
    """Each function's or constant's body, by its name."""
    parts = (part.partition("\n") for part in listing.split("\n\n") if part)
    return {name.removesuffix(":"): f"{body}\n" for name, _, body in parts}


def mnemonics(body: str) -> Counter[str]:
    return Counter(re.findall(r"^  ([^.\s]\S*)", body, re.MULTILINE))

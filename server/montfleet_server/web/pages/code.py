"""Sources and listings, made ready to read: highlighted, compared and counted."""

import os
import re
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import pygments
from markupsafe import Markup
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

MAX_SHOWN_BYTES = 64 * 2**10
_LANGUAGES = {".c": "c", ".h": "c", ".toml": "toml"}
_KINDS = {"+": "added", "-": "removed", " ": "kept"}
_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)\S* @@")
_DIFF = ("git", "diff", "--no-index", "--no-color", "--no-ext-diff", "--text", "--histogram")


@dataclass(frozen=True)
class DiffLine:
    kind: str  # added, removed, kept, or the gap before a hunk.
    old: int | None
    new: int | None
    text: str


def readable(content: bytes) -> str:
    text = content[:MAX_SHOWN_BYTES].decode(errors="replace").replace("\0", "\ufffd")
    return text if len(content) <= MAX_SHOWN_BYTES else f"{text}\n[cut]\n"


@lru_cache(maxsize=128)
def highlighted(path: str, text: str) -> list[Markup]:
    lexer = get_lexer_by_name(_LANGUAGES.get(Path(path).suffix.lower(), "text"), stripnl=False)
    html = pygments.highlight(text, lexer, HtmlFormatter(nowrap=True, classprefix="t-"))
    return list(map(Markup, html.removesuffix("\n").split("\n")))  # Pygments has escaped it.


@lru_cache(maxsize=32)
def diff(old: str, new: str) -> list[DiffLine]:
    """By git, since difflib takes quadratic time over lines that repeat, as instructions do."""
    with tempfile.TemporaryDirectory(prefix="montfleet-diff-") as folder:
        for name, text in ("old", old), ("new", new):
            Path(folder, name).write_bytes(text.encode())
        plain = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}
        ran = subprocess.run([*_DIFF, "old", "new"], cwd=folder, env=plain, capture_output=True, timeout=30)
    if ran.returncode > 1:  # 1 says that they differ.
        ran.check_returncode()
    lines: list[DiffLine] = []
    at_old = at_new = 0
    for line in ran.stdout.decode(errors="replace").split("\n"):
        if hunk := _HUNK.match(line):
            at_old, at_new = int(hunk[1]), int(hunk[2])
            lines.append(DiffLine("gap", None, None, ""))
        elif lines and (kind := _KINDS.get(line[:1])):
            in_old, in_new = kind != "added", kind != "removed"
            lines.append(DiffLine(kind, at_old if in_old else None, at_new if in_new else None, line[1:]))
            at_old, at_new = at_old + in_old, at_new + in_new
    return lines


def symbols(listing: str) -> dict[str, str]:
    """Each function's or constant's body, by its name."""
    parts = (part.partition("\n") for part in listing.split("\n\n") if part)
    return {name.removesuffix(":"): f"{body}\n" for name, _, body in parts}


def mnemonics(body: str) -> Counter[str]:
    return Counter(re.findall(r"^  ([^.\s]\S*)", body, re.MULTILINE))

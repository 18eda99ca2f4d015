"""Sets texts side by side: sources, and the symbols of listings."""

import math
import os
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from montfleet_core.limits import OverLimit

CUT = "[cut]"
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


def compare_texts(pairs: Pairs, max_lines: float = math.inf, max_length: float = math.inf) -> list[list[DiffLine]]:
    """Of each old text and new text. The limits are on what is shown of them all, not on what is compared."""
    found: list[list[DiffLine]] = [[] for _ in pairs]
    lines: list[DiffLine] = []
    at_old = at_new = count = length = 0
    for line in _run_git_diff(pairs).split("\n"):
        if file := _FILE.match(line):
            lines = found[int(file[1])]
        elif count >= max_lines or length + len(line) > max_length:
            length += len(line)  # So that no shorter line follows as if none were missing.
            if not lines or lines[-1].text != CUT:
                lines.append(DiffLine("kept", None, None, CUT))
        elif hunk := _HUNK.match(line):
            at_old, at_new = int(hunk[1]), int(hunk[2])
            lines.append(DiffLine("gap", None, None, ""))
        elif lines and (kind := _KINDS.get(line[:1])):
            in_old, in_new = kind != "added", kind != "removed"
            lines.append(DiffLine(kind, at_old if in_old else None, at_new if in_new else None, line[1:]))
            at_old, at_new, count = at_old + in_old, at_new + in_new, count + 1
            length += len(line)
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


def symbols_of(listing: str) -> dict[str, str]:
    """Each function's or constant's body, by its name."""
    parts = (part.partition("\n") for part in listing.split("\n\n") if part)
    return {name.removesuffix(":"): f"{body}\n" for name, _, body in parts}


def mnemonics(body: str) -> Counter[str]:
    return Counter(re.findall(r"^  ([^.\s]\S*)", body, re.MULTILINE))

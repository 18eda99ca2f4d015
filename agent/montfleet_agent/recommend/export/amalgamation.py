"""Joins C files into one, with each `#include` replaced by the file that it names. All else stays as written."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count

from montfleet_core.errors import UserError
from montfleet_core.suite.bundle import MAX_BYTES

MAX_INCLUDE_DEPTH = 200  # As in gcc and clang.

_LITERAL_OR_COMMENT = re.compile(
    r""" "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*' | (?P<comment> //(?:\\\n|[^\n])* | /\*.*?\*/ ) """,
    re.DOTALL | re.VERBOSE,
)
_DIRECTIVE = re.compile(r"^[ \t]*(?P<whole>#[ \t]*(?P<name>\w+)[ \t]*(?P<argument>(?:[^\n]*\S)?))", re.MULTILINE)
_GUARD_OPENS = re.compile(r"\s*#\s*(?:ifndef\s+|if\s*!\s*defined[\s(]+)(\w+)[\s)]+#\s*define\s+\1\b")

Branches = tuple[int, ...]  # The branches of `#if` that enclose a line, outermost first.


class CannotJoin(UserError):
    pass


def comment(line: str) -> str:
    """One line that no text can break out of: it has no newline, and no backslash, even as a trigraph."""
    printable = "".join(character if character.isprintable() else " " for character in line)
    return "// " + printable.replace("\\", "/").replace("??/", "?? /").rstrip() if line.strip() else "//"


def amalgamate(
    files: Mapping[str, bytes], units: Sequence[str], folders: Sequence[str], defines: Mapping[str, str]
) -> str:
    """`#include` searches `folders`. One that names none of the files is left for the compiler."""
    joiner = _Joiner(files, folders, defines)
    return "".join(joiner.inline(unit, ()) for unit in units)


class _Joiner:
    def __init__(self, files: Mapping[str, bytes], folders: Sequence[str], defines: Mapping[str, str]) -> None:
        self._files, self._folders, self._defines = files, folders, defines
        self._inlined_in: dict[str, list[Branches]] = defaultdict(list)  # For the files that count only once.
        self._open: list[str] = []
        self._branch_numbers, self._size = count(), 0

    def inline(self, path: str, branches: Branches) -> str:
        if any(branches[: len(earlier)] == earlier for earlier in self._inlined_in.get(path, ())):
            return ""  # Whenever the compiler gets here, it has met the file already.
        text = self._read(path)
        code = _LITERAL_OR_COMMENT.sub(_blank_comment, text)
        directives = list(_DIRECTIVE.finditer(code))
        if has_guard := _has_guard(code, directives):
            directives = directives[1:-1]
        has_pragma = any(map(_is_pragma_once, directives))
        if has_guard or has_pragma:
            self._inlined_in[path].append(branches)

        self._open.append(path)
        body = self._expand(text, directives, branches).strip("\n")
        self._open.pop()
        if has_pragma and self._inlined_in[path] != [()]:  # Which copy comes first is for the compiler to find.
            guard = f"MF_INLINED_{list(self._inlined_in).index(path)}"
            body = f"#ifndef {guard}\n#define {guard}\n{body}\n#endif"
        return f"\n{comment(f'---- {path}')}\n{body}\n{comment(f'---- end of {path}')}\n"

    def _read(self, path: str) -> str:
        self._size += len(self._files[path])
        if self._size > MAX_BYTES or len(self._open) >= MAX_INCLUDE_DEPTH:
            raise CannotJoin(f"inlining {path} never ends: does it lack an include guard?")
        return self._files[path].decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n")

    def _expand(self, text: str, directives: Sequence[re.Match[str]], branches: Branches) -> str:
        pieces, position = list[str](), 0
        for directive in directives:
            name, replacement = directive["name"], None
            if name in ("elif", "elifdef", "elifndef", "else", "endif"):
                branches = branches[:-1]
            if name.startswith(("if", "elif")) or name == "else":
                branches = *branches, next(self._branch_numbers)
            elif name == "include" and (path := self._find(directive["argument"])):
                replacement = self.inline(path, branches)
            elif _is_pragma_once(directive):
                replacement = ""
            if replacement is not None:
                pieces += text[position : directive.start("whole")], replacement
                position = directive.end() + text.startswith("\n", directive.end())
        return "".join(pieces) + text[position:]

    def _find(self, argument: str) -> str | None:
        includer, spelled = self._open[-1], self._defines.get(argument, argument)
        if not spelled.startswith(('"', "<")):
            raise CannotJoin(f"{includer} names an included file through the macro {argument}")
        beside = [posixpath.dirname(includer)] * spelled.startswith('"')
        paths = (posixpath.normpath(posixpath.join(folder, spelled[1:-1])) for folder in (*beside, *self._folders))
        return next((path for path in paths if path in self._files), None)


def _blank_comment(found: re.Match[str]) -> str:
    """Keeps every position, so that what is found in the code can be cut from the text."""
    return re.sub(r"[^\n]", " ", found[0]) if found["comment"] else found[0]


def _is_pragma_once(directive: re.Match[str]) -> bool:
    return (directive["name"], directive["argument"]) == ("pragma", "once")


def _has_guard(code: str, directives: Sequence[re.Match[str]]) -> bool:
    """Whether all of the file lies within one `#ifndef X`, `#define X` and `#endif`."""
    if not _GUARD_OPENS.match(code):
        return False
    depth = 0
    for directive in directives:
        name = directive["name"]
        depth += name.startswith("if") - (name == "endif")
        if depth == 0 or (depth == 1 and name.startswith("el")):
            return name == "endif" and not code[directive.end() :].strip()
    return False

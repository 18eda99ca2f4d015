"""A kernel's sources without the comments and blank lines that cannot reach its machine code.

Whatever is in doubt is left as it is. That costs a build at worst, while a wrong guess would pass code unseen.
"""

import re
from functools import lru_cache
from weakref import WeakKeyDictionary

from montfleet_agent.build.plain_c import POSITION_WORDS, is_plain_c, reads_more_than_tokens
from montfleet_agent.cache import digest
from montfleet_core.suite.kernels import Kernel
from montfleet_core.suite.languages import is_cpp

_C_ENDINGS = ".c", ".h", ".hh", ".hpp"
_SPLICE = re.compile(rb"\\[ \t\f\v]*+\n")
_PIECE = re.compile(
    rb"""
      (?P<at_end_of_line> //[^\n]*+ | /\*(?>.*?\*/)(?=[ \t]*+(?:\n|\Z)) )
    | /\*.*?\*/
    | (?<!R) " (?:[^"\\\n]|\\[^\n])*+ "
    | (?<![\w.]) ' (?:[^'\\\n]|\\[^\n])*+ '
    | (?P<unclear> /\* | ["'] )  # Never closed, or of a raw string, or between digits.
    """,
    re.DOTALL | re.VERBOSE,
)
# Where a compiler may not take the mark of a comment for one.
_UNCLEAR = re.compile(
    rb"""
      [\r\0\x1a] | \?\?/
    | ^(?=.*(?:\#|%:)) (?:
        (?=.*(?:error|warning|mark|region)) .*/\*  # A message.
      | (?=.*(?:include|import)) [^<\n]*+< (?>.*?(?://|/\*|['"])) .*>  # The name of a file.
    )
    """,
    re.MULTILINE | re.VERBOSE,
)
_RESERVED_NAME = re.compile(rb"\b_\w*")
# The standard headers take the caller's line only for these.
_TAKES_A_LINE = re.compile(rb"(?<!static_)assert|source_location|compressed_pair|embed", re.IGNORECASE)

_digests = WeakKeyDictionary[Kernel, str]()


class _Unclear(Exception):
    pass


def digest_without_comments(kernel: Kernel) -> str:
    if kernel not in _digests:
        _digests[kernel] = _digest(kernel)
    return _digests[kernel]


def _digest(kernel: Kernel) -> str:
    if not is_plain_c(kernel):
        return kernel.sources.digest
    parts: list[str | bytes] = []
    for path, content in sorted(kernel.sources.files.items()):
        if (code := _code_in(content, is_c=path.endswith(_C_ENDINGS) or is_cpp(path))) is None:
            return kernel.sources.digest
        parts += path, code
    defines = (f"{value}".encode() for each in kernel.variants.values() for value in each.settings.defines.values())
    return kernel.sources.digest if any(map(_may_see_comments, defines)) else digest(*parts)


@lru_cache(maxsize=64)  # Kernels share their headers.
def _code_in(content: bytes, *, is_c: bool) -> str | None:
    """A digest. None if this file may make the comments of any file count."""
    joined = _SPLICE.sub(b"", content.replace(b"\r\n", b"\n"))
    code = _without_comments(joined) if is_c else None
    if _may_see_comments(joined if code is None else code):
        return None
    return digest("whole", content) if code is None else digest("code", code)


def _without_comments(text: bytes) -> bytes | None:
    """None if it is unclear what is a comment. One with code after it stays, so no token changes its column."""
    if _UNCLEAR.search(text):
        return None
    try:
        lines = _PIECE.sub(_unless_comment, text).split(b"\n")
    except _Unclear:
        return None
    return b"\n".join(filter(None, (line.rstrip(b" \t") for line in lines)))


def _unless_comment(piece: re.Match[bytes]) -> bytes:
    if piece["unclear"]:
        raise _Unclear
    return b"" if piece["at_end_of_line"] else piece[0]


def _may_see_comments(code: bytes) -> bool:
    """The start of a word is enough, since `##` can paste the rest on."""
    names = set(_RESERVED_NAME.findall(code))
    may_paste = any(word.startswith(name) for word in POSITION_WORDS for name in names)
    return may_paste or _TAKES_A_LINE.search(code) is not None or reads_more_than_tokens(code)

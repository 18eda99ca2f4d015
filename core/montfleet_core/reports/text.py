"""Makes anybody's text safe to show."""

import re

_CONTROLS = r"\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029"  # All but tab and line feed.
_REORDERING = r"\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"
_UNDECODED_BYTES = r"\ud800-\udfff"  # As in a file's name. They would be written out as they came.
_UNSAFE = re.compile(f"[{_CONTROLS}{_REORDERING}{_UNDECODED_BYTES}]")


def harmless(text: str) -> str:
    """With a mark in the place of each character that could drive a terminal, or reorder what is read."""
    return _UNSAFE.sub("\ufffd", text.replace("\r\n", "\n"))

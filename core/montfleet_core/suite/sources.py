"""Works out which of a suite's files a kernel can see. So an edit rebuilds only the kernels that it touches."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence

from montfleet_core.suite.bundle import Bundle

_C_INCLUDE = re.compile(rb'(?:#[ \t]*(?:include|embed)|\.include|\.incbin)[ \t]*["<]([ -~]+?)[">]')
_RUST_PATH = re.compile(rb'(?:\bpath\s*=|\binclude(?:_bytes|_str)?!\s*\()\s*"([ -~]+?)"')
_RUST_MODULE = re.compile(rb"\bmod\s+(\w+)\s*;")


def with_includes(bundle: Bundle, paths: Iterable[str], include_folders: Sequence[str]) -> Bundle:
    """The files, and all that they may include."""
    found: dict[str, bytes] = {}
    waiting = list(paths)
    while waiting:
        path = posixpath.normpath(waiting.pop())
        if path in bundle.files and path not in found:
            found[path] = content = bundle.files[path]
            waiting += _rust_files(path, content) if path.endswith(".rs") else _c_files(path, content, include_folders)
    return Bundle(found)


def _c_files(path: str, content: bytes, include_folders: Sequence[str]) -> Iterator[str]:
    for name in map(bytes.decode, _C_INCLUDE.findall(content)):
        for folder in posixpath.dirname(path), ".", *include_folders:
            yield posixpath.join(folder, name)


def _rust_files(path: str, content: bytes) -> Iterator[str]:
    beside = posixpath.dirname(path)
    yield from (posixpath.join(beside, name.decode()) for name in _RUST_PATH.findall(content))
    for name in map(bytes.decode, _RUST_MODULE.findall(content)):
        for folder in beside, path.removesuffix(".rs"):
            yield from (posixpath.join(folder, name + ending) for ending in (".rs", "/mod.rs"))

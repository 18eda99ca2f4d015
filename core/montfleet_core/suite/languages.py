"""Which of a kernel's files are compiled, and which of those that it lists cannot be."""

import posixpath
import re
from collections.abc import Collection, Mapping

from montfleet_core.suite.budget import Budget
from montfleet_core.suite.bundle import Bundle

SOURCE_FILE = "kernel.c"
CPP_FILE = "kernel.cpp"
WASM_FILE = "kernel.wasm"

_CPP = (".cpp", ".cc", ".cxx", ".c++")
_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".h++", ".inc", ".inl", ".ipp", ".tcc", ".tpp", ".def")
_MACRO_INCLUDE = re.compile(rb"#[ \t]*+(?:include|embed)[ \t]++[A-Za-z_]")


def is_assembly(path: str) -> bool:
    return path.endswith((".S", ".s"))


def is_cpp(path: str) -> bool:
    return path.lower().endswith(_CPP) or path.endswith(".C")


def units_among(folder: str, own: Collection[str], listed: Collection[str]) -> list[str]:
    """What is compiled besides kernel.c. C++ that lies about in a C kernel's folder, as a test may, is not."""
    beside = [path for path in own if posixpath.dirname(path) == folder]
    has_cpp = f"{folder}/{CPP_FILE}" in own
    units = {path for path in (*beside, *listed) if path.endswith(".c") or is_assembly(path)}
    units.update(filter(is_cpp, (*listed, *beside) if has_cpp else listed))
    return sorted(units - {f"{folder}/{SOURCE_FILE}"})


def why_unusable(
    folder: str, listed: Mapping[str, str], units: Collection[str], sources: Bundle, budget: Budget
) -> str:
    """About the first of `sources` that nothing compiles or can include. `listed` has each one's path."""
    entry_files = f"{folder}/{SOURCE_FILE}", f"{folder}/{WASM_FILE}"
    has_rust = any(path.endswith(".rs") for path in sources.paths_in(folder))
    for name, path in listed.items():
        if path in units or path in entry_files or path.lower().endswith(_HEADERS):
            continue
        if path not in sources.files:
            return f"sources: {name} is a folder. List its files, or name it in `include`"
        if path.lower().endswith(".wasm"):
            return f"sources: {name} cannot be compiled. Make {WASM_FILE} a link to it"
        if not (has_rust and path.endswith(".rs")) and not _may_be_included(path, sources, budget):
            return f"sources: {name} cannot be compiled: it is not C, C++ or assembly, and no file includes it"
    return ""


def _may_be_included(path: str, sources: Bundle, budget: Budget) -> bool:
    """By its name, or if it is text through a macro."""
    others = [content for other, content in sources.files.items() if other != path]
    budget.spend(sum(map(len, others)))
    ending = posixpath.basename(path).encode()
    if any(ending + b'"' in content or ending + b">" in content for content in others):
        return True
    return b"\0" not in sources.files[path] and any(map(_MACRO_INCLUDE.search, others))

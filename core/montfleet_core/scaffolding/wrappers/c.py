"""A C or C++ file that includes one of the project's headers."""

import posixpath

from montfleet_core.scaffolding.wrappers.skeleton import MANIFEST, Project, Skeleton, likeliest, quoted
from montfleet_core.suite.borrowing import MAX_PATHS

_BUILD_FILES = {"cmakelists.txt": "CMake"} | dict.fromkeys(("makefile", "gnumakefile", "makefile.am"), "Make")
_CPP_SUFFIXES = ".cpp", ".cc", ".cxx", ".hpp", ".hh"
_HEADER_SUFFIXES = ".h", ".hpp", ".hh"
_SOURCE = """\
#include {header}
#include "kernel.h"

// Limbs are least significant first, in Montgomery form. z may be x or y.
void mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) {{
#error "call your multiplication here, and delete this line"
}}
"""


def skeleton_for(project: Project) -> Skeleton | None:
    kinds = sorted(_BUILD_FILES[file.lower()] for file in project.files if file.lower() in _BUILD_FILES)
    header = likeliest(file for file in project.files if file.endswith(_HEADER_SUFFIXES))
    if not (kinds and header):
        return None
    top = header.partition("/")[0] if "/" in header else ""
    folders = list(dict.fromkeys([top, *project.existing("include", "src")]))
    code = [file for file in project.files if file.endswith((".c", ".h", *_CPP_SUFFIXES))]
    at_the_root = [file for file in code if "/" not in file and not top]
    is_cpp = 2 * sum(file.endswith(_CPP_SUFFIXES) for file in code) > sum(file.endswith(".c") for file in code)
    source = "kernel.cpp" if is_cpp else "kernel.c"
    beside = [file for file in code if posixpath.splitext(file)[0] == posixpath.splitext(header)[0] and file != header]
    keys = {"include": folders, "sources": beside}
    lines = (f"{key} = {quoted(list(map(project.from_kernel, paths)))}\n" for key, paths in keys.items())
    files = {
        "kernel.toml": MANIFEST + "".join(lines),
        source: _SOURCE.format(header=quoted(posixpath.relpath(header, top or "."))),
    }
    borrowed = [*filter(None, folders), *at_the_root][:MAX_PATHS]
    return Skeleton(kinds[0], files, borrowed, f"call your multiplication in {project.kernel_folder}/{source}")

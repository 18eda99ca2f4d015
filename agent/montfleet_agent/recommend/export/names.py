"""The names that a kernel's code defines. An export renames or retracts them all, so that two can share a file."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import product

from montfleet_agent.build.toolchain import BuildError, Toolchain
from montfleet_agent.shares import WORKERS
from montfleet_agent.trouble import scratch_folder
from montfleet_core.suite.kernels import SOURCE_FILE
from montfleet_core.suite.manifest import Settings
from montfleet_core.targets import Target

_LEVELS = "-O0", "-O3"  # A kernel may have other code for each.
_MACRO = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)", re.MULTILINE)

# In clang's dump of its syntax tree, where a place names its file only if the place before was in another.
_TOP_LEVEL = re.compile(r"^[|`]-", re.MULTILINE)
_FILE = re.compile(r"[< ]([^\s<']+\.[ch]):\d+")
_QUOTED = re.compile(r"'[^'\n]*'")
_NAME = re.compile(
    r"^(?:Typedef|Function|Var)Decl [^']* (\w+) '|^(?:Record|Enum)Decl .*:\d+ (?:[a-z]+ )*?(\w+)(?: definition)?$"
)
_ENUMERATOR = re.compile(r"-EnumConstantDecl [^']* (\w+) '")
_BODY = re.compile(r"^[| ] [|`]-CompoundStmt", re.MULTILINE)
_UNNAMED = {"struct", "union", "definition", "referenced"}


def macros_of(code: str) -> list[str]:
    return list(dict.fromkeys(_MACRO.findall(code)))


def file_scope_names(toolchain: Toolchain, code: str, settings: Settings) -> set[str]:
    """Its types, functions and objects, on any of its targets. Only a compiler can tell."""
    with scratch_folder("export") as folder, ThreadPoolExecutor(WORKERS) as pool:
        (folder / SOURCE_FILE).write_bytes(code.encode(errors="surrogateescape"))

        def names_in_build(build: tuple[Target, str]) -> list[str]:
            target, level = build
            try:
                tree = toolchain.compile(
                    folder, SOURCE_FILE, target, settings.targets[target], level, "-Xclang", "-ast-dump"
                )
            except BuildError:  # If this build matters, the checks of the export will say what is wrong.
                return []
            return list(_own_names(tree.decode(errors="replace")))

        return {name for names in pool.map(names_in_build, product(settings.targets, _LEVELS)) for name in names}


def _own_names(tree: str) -> Iterator[str]:
    file = ""
    for declaration in _TOP_LEVEL.split(tree):
        head = declaration.partition("\n")[0]
        if _last_file(head, file) == SOURCE_FILE and " implicit " not in head:
            yield from _ENUMERATOR.findall(declaration) if head.startswith("EnumDecl") else ()
            found = _NAME.match(head)
            name = found and (found[1] or found[2])
            if name and name not in _UNNAMED and not _is_defined_elsewhere(name, head, declaration):
                yield name
        file = _last_file(declaration, file)


def _last_file(text: str, before: str) -> str:
    return [before, *_FILE.findall(_QUOTED.sub("", text))][-1]


def _is_defined_elsewhere(name: str, head: str, declaration: str) -> bool:
    """As `memcpy` is. The entry points that a kernel is shown and leaves out are still its own."""
    if head.startswith("FunctionDecl"):
        return not (_BODY.search(declaration) or name.startswith("mont_"))
    return head.endswith(" extern")

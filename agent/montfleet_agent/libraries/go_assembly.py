"""Takes functions from a Go module's assembly, byte for byte, so that they are timed with no Go wrapper around them.

Only Go's assembler runs. Compiling a package would first compile much of the standard library, for each target.
"""

import json
import re
import struct
from collections.abc import Collection
from pathlib import Path

from montfleet_agent.build.packages.go.symbols import (
    LIST,
    CannotPlace,
    Listing,
    Name,
    Relocation,
    Symbol,
    as_assembly,
)
from montfleet_agent.libraries.build_folder import BuildFolder
from montfleet_core.errors import UserError
from montfleet_core.targets import Target

_ARCHITECTURES = {Target.X86_64: "amd64", Target.AARCH64: "arm64"}
_CONSTANT = re.compile(r"^(?:const |\t)(\w+)(?: +uint64)? += (\d+)$", re.MULTILINE)
_PAGE_ADDRESSES = "R_ADDRARM64", "R_ARM64_PCREL_LDST64"


class GoModule:
    def __init__(self, work: BuildFolder, name: str) -> None:
        self._work = work
        self._home = Path(json.loads(work.run("go", "mod", "download", "-json", name).stdout)["Dir"])
        self._headers = Path(work.run("go", "env", "GOROOT").stdout.decode().strip(), "pkg/include")

    def functions(self, stem: str, names: Collection[str], target: Target) -> bytes:
        """An object with these, from the target's file with that stem, such as `fr/element` for `fr/element_amd64.s`.

        Their names get the prefix `go_`. So do their package's variables, which the adapter defines.
        """
        source = self._home / f"{stem}_{_ARCHITECTURES[target]}.s"
        listing, write = self._listing(source, target), _for_x86 if target is Target.X86_64 else _for_aarch64
        try:
            texts = [f".globl go_{name}\n{write(listing[Name(f'go.{name}')], f'go_{name}')}" for name in names]
        except (KeyError, CannotPlace):
            raise UserError(f"this version of Go does not list {source.name} as expected") from None
        trap = "go_trap: ud2\n" if target is Target.X86_64 else ""
        return self._work.assemble("".join([*texts, trap]).encode(), target)

    def _listing(self, source: Path, target: Target) -> Listing:
        (self._work.folder / "go_asm.h").write_text(_constants_of(source.parent))
        assembler = "env", "GOOS=linux", f"GOARCH={_ARCHITECTURES[target]}", "go", "tool", "asm"
        options = LIST, "-p=go", "-I=.", f"-I={self._headers}", "-o=go.o"
        return Listing(self._work.run(*assembler, *options, source).stdout.decode())


def _constants_of(package: Path) -> str:
    """The header that Go's compiler would write for the assembler, as far as it has plain numbers."""
    sources = [path for path in sorted(package.glob("*.go")) if not path.stem.endswith("_test")]
    constants = dict(found for path in sources for found in _CONSTANT.findall(path.read_text(encoding="utf-8")))
    return "".join(f"#define const_{name} {value}\n" for name, value in constants.items())


def _label_of(relocation: Relocation) -> str:
    """They call out only to grow the stack, or on a CPU without ADX."""
    return "go_trap" if relocation.kind == "R_CALL" else f"go_{relocation.target.text.rpartition('.')[2]}"


def _for_x86(symbol: Symbol, label: str) -> str:
    return as_assembly(symbol, label, _label_of)


def _for_aarch64(symbol: Symbol, label: str) -> str:
    """An image lies at any offset in a page, so each adrp becomes an adr. The offset that follows it stays zero."""
    words = [word for [word] in struct.iter_unpack("<I", symbol.content)]
    lines = [f".inst {word:#x}" for word in words]
    for relocation in symbol.relocations:
        if relocation.kind not in _PAGE_ADDRESSES:
            raise CannotPlace(relocation.kind)
        index = relocation.offset // 4
        register = words[index] % 32
        lines[index] = f"adr x{register}, {_label_of(relocation)} + {relocation.addend}"
    return "\n".join([".text", ".balign 64", f"{label}:", *lines, ""])

"""Reads machine code, byte for byte, from the listings of Go's compiler and assembler, and writes it as assembly.

Through cgo a call would cost more than Go's users pay, and in a process of its own it could not be interleaved.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

LIST = "-S=2"  # With each symbol's calling convention.
ON_STACK, IN_REGISTERS = 0, 1  # Go's ABI0, which data has too, and its ABIInternal.

_HEADING = re.compile(r"^(?:# .*|(\S.*)<(\d)> (S[A-Z]+) ((?:[a-z]+ )*)size=(\d+)(.*)\n((?:\t.*\n)*))", re.MULTILINE)
_BYTES = re.compile(r"^\t0x\w+((?: [0-9a-f]{2}\b)+)  ", re.MULTILINE)
_RELOCATION = re.compile(r"^\trel (\d+)\+([1-9]) t=(\S+) (.*?)(?:<(\d)>)?\+(-?\d+)$", re.MULTILINE)
_LOAD_GOROUTINE = bytes.fromhex("64 4c 8b 34 25")  # mov %fs:OFFSET, %r14
_LOAD_STAND_IN = "mov go_goroutine(%rip), %r14; xchg %ax, %ax"  # As long, and needs no thread-local storage.
# After the goroutine is loaded, and perhaps a frame's end: cmp 16(%r14), and the jbe that would grow the stack.
_STACK_CHECK = re.compile(
    rb"(?:\x64\x4c\x8b\x34\x25.{4})?(?:\x49|\x4c\x8d(?:\x64\x24.|\xa4\x24.{4})\x4d)\x3b\x66\x10(\x76.|\x0f\x86.{4})",
    re.DOTALL,
)
_FUNCTION_ALIGNMENT = (
    64  # With Go's 32, an unrelated function moves others within cache lines, and changes their speed.
)
_LARGEST_DATA_ALIGNMENT = 32


class CannotPlace(Exception):
    """The code works only where Go's own linker puts it."""


class Name(NamedTuple):
    text: str
    convention: int = ON_STACK
    file: int = 0  # Only a static symbol has one.


class Relocation(NamedTuple):
    offset: int
    size: int
    kind: str
    target: Name
    addend: int


@dataclass(frozen=True)
class Symbol:
    name: Name
    kind: str
    content: bytes  # It may end before `size`, and the rest is zero.
    size: int
    relocations: Sequence[Relocation] = ()
    alignment: int = 0
    argument_bytes: int = 0

    @property
    def is_code(self) -> bool:
        return self.kind == "STEXT"

    @property
    def is_variable(self) -> bool:
        return self.kind in ("SDATA", "SBSS", "SNOPTRDATA", "SNOPTRBSS")


class Listing:
    """Only the symbols that are asked for are read in full."""

    def __init__(self, text: str) -> None:
        self._entries: dict[Name, tuple[int, re.Match[str]]] = {}
        file = 1
        for entry in _HEADING.finditer(text):
            if entry[1] is None:
                file += 1
                continue
            name = Name(entry[1], int(entry[2]), file if "static" in entry[4].split() else 0)
            if entry[7] or name not in self._entries:  # Go may declare a variable that assembly fills.
                self._entries[name] = file, entry
        self.names = self._entries.keys()

    def __getitem__(self, name: Name) -> Symbol:
        file, entry = self._entries[name]
        details = {key: int(value, 16) for key, value in re.findall(r"(\w+)=(0x\w+)", entry[6])}
        relocations = [
            Relocation(int(offset), int(size), kind, self._seen_from(file, target, int(convention or 0)), int(addend))
            for offset, size, kind, target, convention, addend in _RELOCATION.findall(entry[7])
        ]
        content = bytes.fromhex("".join(_BYTES.findall(entry[7])))
        return Symbol(
            name, entry[3], content, int(entry[5]), relocations, details.get("align", 0), details.get("args", 0)
        )

    def _seen_from(self, file: int, text: str, convention: int) -> Name:
        static = Name(text, convention, file)
        return static if static in self._entries else Name(text, convention)


def as_assembly(symbol: Symbol, label: str, label_of: Callable[[Relocation], str]) -> str:
    """For x86-64. Whoever links it defines `go_goroutine`, a pointer to zeros: a stack with no limit."""
    pieces = {offset: f".byte {byte}" for offset, byte in enumerate(symbol.content)}

    def replace(start: int, length: int, text: str) -> None:
        pieces.update(dict.fromkeys(range(start, start + length), "") | {start: text})

    if symbol.is_code and (check := _STACK_CHECK.match(symbol.content)):  # Never taken, but no proof could tell.
        replace(check.start(1), len(check[1]), f".nops {len(check[1])}")
    for relocation in symbol.relocations:
        offset, size, kind, _, addend = relocation
        if kind == "R_TLS_LE" and symbol.content[:offset].endswith(_LOAD_GOROUTINE):
            replace(offset - len(_LOAD_GOROUTINE), len(_LOAD_GOROUTINE) + size, _LOAD_STAND_IN)
        elif kind in ("R_CALL", "R_PCREL") and size == 4:
            replace(offset, size, f".long {label_of(relocation)} + ({addend}) - . - 4")
        elif not symbol.is_code and size == 8:
            replace(offset, size, f".quad {label_of(relocation)} + ({addend})")
        else:
            raise CannotPlace(f"{symbol.name.text} is not position-independent: it has an {kind} at byte {offset}")
    length = max(pieces, default=-1) + 1
    lines = [pieces.get(offset, ".byte 0") for offset in range(length)]
    heading = _section_of(symbol), f".balign {_alignment_of(symbol)}", f"{label}:"
    return "\n".join([*heading, *filter(None, lines), f".zero {max(0, symbol.size - length)}", ""])


def _section_of(symbol: Symbol) -> str:
    if symbol.is_code:
        return ".text"
    return ".data" if symbol.is_variable or symbol.relocations else ".section .rodata"


def _alignment_of(symbol: Symbol) -> int:
    if symbol.is_code:
        return max(symbol.alignment, _FUNCTION_ALIGNMENT)
    return min(_LARGEST_DATA_ALIGNMENT, 1 << max(symbol.size.bit_length() - 1, 0))

"""Reads the linker's map, which is all that is left of a build's names."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

_NATIVE_LINE = re.compile(r"^ *(\w+) +\w+ +([0-9a-f]+) +\d+ ( *)(\S.*)$", re.MULTILINE)
_WASM_FUNCTION = re.compile(r"^ +- +([0-9a-f]+) +[0-9a-f]+ {17}(\S.*)$", re.MULTILINE)
_INPUT_SECTION = re.compile(r".*?:\((.*)\)")
_RUST_HASH = re.compile(r"::h[0-9a-f]{16}\b| \(\.llvm\.\d+\)")  # It changes with any edit.
_SYMBOL_INDENT = 16
_SECTIONS = ".text", ".rodata", ".data", ".bss"


@dataclass(frozen=True)
class Piece:
    """What lies from one name to the next."""

    name: str
    start: int
    end: int
    size: int  # Without the padding after it, if its symbol says so.
    section: str
    runs_on: bool  # The next was assembled with it, so it may fall into that.


class LinkMap:
    """Of a native build."""

    def __init__(self, text: str, entry_points: Mapping[str, int]) -> None:
        self._entries = {address: name for name, address in reversed(list(entry_points.items()))}
        self._holds_data: dict[int, bool] = {}  # From each address on. ARM keeps constants among its code.
        names = UniqueNames()
        self.pieces = [replace(piece, name=names.take(piece.name)) for piece in self._read(text)]
        self._starts = [piece.start for piece in self.pieces]
        self._marks = sorted(self._holds_data)

    def piece_at(self, address: int) -> Piece | None:
        index = bisect_right(self._starts, address) - 1
        return self.pieces[index] if index >= 0 and address < self.pieces[index].end else None

    def is_data(self, address: int) -> bool:
        index = bisect_right(self._marks, address) - 1
        return index >= 0 and self._holds_data[self._marks[index]]

    def _read(self, text: str) -> Iterator[Piece]:
        section, parts = "", list[tuple[str, int, dict[int, str]]]()
        sizes: dict[int, int] = {}
        for address, size, indent, name in _NATIVE_LINE.findall(text):
            start = int(address, 16)
            if not indent:
                section = name
            elif section not in _SECTIONS:
                continue
            elif len(indent) < _SYMBOL_INDENT:
                if part := _INPUT_SECTION.fullmatch(name):
                    parts.append((section, start + int(size, 16), {start: part[1]}))
                    self._holds_data[start] = False
            elif name.startswith("$"):
                self._holds_data[start] = name[1:2] in ("d", "t")  # Thumb code is not decoded either.
            elif parts:
                parts[-1][2][start] = name
                sizes[start] = max(int(size, 16), sizes.get(start, 0))
        for section, end, names in parts:
            starts = sorted(start for start in names if start < end)
            for start, stop in zip(starts, [*starts[1:], end], strict=False):
                size = min(sizes.get(start) or stop, stop - start)
                yield Piece(self._entries.get(start, names[start]), start, stop, size, section, runs_on=stop < end)


class UniqueNames:
    def __init__(self) -> None:
        self._taken = Counter[str]()

    def take(self, name: str) -> str:
        self._taken[name := _RUST_HASH.sub("", name)] += 1
        return name if self._taken[name] == 1 else f"{name}.{self._taken[name]}"


def wasm_functions(text: str) -> dict[int, str]:
    """Their names, by their places in the file."""
    return {int(place, 16): name for place, name in _WASM_FUNCTION.findall(text)}


def is_harness(name: str) -> bool:
    return name.lower().rpartition(".rodata.")[2].startswith("mf_")

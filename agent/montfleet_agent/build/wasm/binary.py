"""The sections of a WebAssembly module, and the entries in them. No instruction is decoded."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

MAGIC = b"\0asm\1\0\0\0"
CUSTOM, TYPES, IMPORTS, FUNCTIONS, TABLES, MEMORY, GLOBALS, EXPORTS, START, ELEMENTS, CODE, DATA = range(12)
DATA_COUNT, TAGS = 12, 13
FUNCTION_KIND, TABLE_KIND, MEMORY_KIND = range(3)

_ORDER = TYPES, IMPORTS, FUNCTIONS, TABLES, MEMORY, TAGS, GLOBALS, EXPORTS, START, ELEMENTS, DATA_COUNT, CODE, DATA
_FUNCTION_TYPE = 0x60
_HAS_MAXIMUM = 1


class Unusable(Exception):
    """Its message follows the file's name."""


class Reader:
    def __init__(self, content: bytes) -> None:
        self._content, self.position = content, 0

    @property
    def is_at_end(self) -> bool:
        return self.position == len(self._content)

    def take(self, size: int) -> bytes:
        if self.position + size > len(self._content):
            raise Unusable("is cut short or damaged")
        self.position += size
        return self._content[self.position - size : self.position]

    def rest(self) -> bytes:
        return self.take(len(self._content) - self.position)

    def byte(self) -> int:
        return self.take(1)[0]

    def number(self) -> int:
        value = 0
        for shift in range(0, 35, 7):
            byte = self.byte()
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value
        raise Unusable("is damaged: a number is too long")

    def sized(self) -> bytes:
        return self.take(self.number())

    def name(self) -> str:
        return self.sized().decode(errors="replace")

    def items(self) -> range:
        return range(self.number())


def number(value: int, width: int = 1) -> bytes:
    """In LEB128, of at least `width` bytes."""
    if value < 0x80 and width <= 1:
        return bytes([value])
    return bytes([value & 0x7F | 0x80]) + number(value >> 7, width - 1)


def sized(content: bytes) -> bytes:
    return number(len(content)) + content


@dataclass(frozen=True)
class Entries:
    """A section's list, still encoded."""

    count: int = 0
    content: bytes = b""

    @classmethod
    def of(cls, entries: Iterable[bytes]) -> "Entries":
        listed = list(entries)
        return cls(len(listed), b"".join(listed))

    def __add__(self, other: "Entries") -> "Entries":
        return Entries(self.count + other.count, self.content + other.content)

    def __bytes__(self) -> bytes:
        return number(self.count) + self.content


class Import(NamedTuple):
    name: str
    type_index: int


class Module:
    """Raises Unusable."""

    def __init__(self, file: bytes) -> None:
        if not file.startswith(MAGIC):
            raise Unusable("is not a WebAssembly module")
        self.sections: dict[int, bytes] = {}
        self.custom: dict[str, bytes] = {}
        for kind, _, content in sections_in(file):
            if kind == CUSTOM:
                reader = Reader(content)
                name = reader.name()
                self.custom[name] = reader.rest()
            else:
                self.sections[kind] = content

    def reader(self, kind: int) -> Reader:
        return Reader(self.sections.get(kind, number(0)))

    def entries(self, kind: int) -> Entries:
        reader = self.reader(kind)
        return Entries(reader.number(), reader.rest())

    def signatures(self) -> list[tuple[bytes, bytes]]:
        """Each type's parameters and results."""
        reader, found = self.reader(TYPES), []
        for _ in reader.items():
            if reader.byte() != _FUNCTION_TYPE:
                raise Unusable("uses garbage-collected types")
            found.append((reader.sized(), reader.sized()))
        return found

    def own_function_types(self) -> list[int]:
        reader = self.reader(FUNCTIONS)
        return [reader.number() for _ in reader.items()]

    def exported_functions(self) -> dict[str, int]:
        reader = self.reader(EXPORTS)
        exports = [(reader.name(), reader.byte(), reader.number()) for _ in reader.items()]
        return {name: index for name, kind, index in exports if kind == FUNCTION_KIND}

    def imported_functions(self) -> list[Import]:
        return self._imports()[0]

    def memory_pages(self) -> int:
        """At the start, whether the memory is its own or imported."""
        reader = self.reader(MEMORY)
        sizes = [*self._imports()[1], *(_read_least_pages(reader) for _ in reader.items())]
        if len(sizes) != 1:
            raise Unusable(f"has {len(sizes)} memories, and needs just one")
        return sizes[0]

    def _imports(self) -> tuple[list[Import], list[int]]:
        reader, functions, memories = self.reader(IMPORTS), [], []
        for _ in reader.items():
            home, name, kind = reader.name(), reader.name(), reader.byte()
            if kind == FUNCTION_KIND:
                functions.append(Import(name, reader.number()))
            elif kind == MEMORY_KIND:
                memories.append(_read_least_pages(reader))
            else:
                raise Unusable(f"imports {home}.{name}, and may import only functions and its memory")
        return functions, memories


def _read_least_pages(reader: Reader) -> int:
    flags, least = reader.byte(), reader.number()
    if flags > _HAS_MAXIMUM:
        raise Unusable("has a shared or 64-bit memory")
    if flags:
        reader.number()
    return least


def sections_in(file: bytes) -> Iterator[tuple[int, int, bytes]]:
    """Each one's kind, where its header starts, and its content."""
    reader = Reader(file)
    reader.take(len(MAGIC))
    while not reader.is_at_end:
        start = reader.position
        yield reader.byte(), start, reader.sized()


def encode(sections: dict[int, bytes]) -> bytes:
    return MAGIC + b"".join(bytes([kind]) + sized(sections[kind]) for kind in _ORDER if kind in sections)

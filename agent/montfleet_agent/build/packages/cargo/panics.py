"""Turns a static library's panics into traps.

Otherwise one bounds check would bring in the printing of backtraces, and with it threads, files and a C library.
The linker cannot replace these functions, since LTO makes them local. But each has a section to itself.
"""

import re
import struct
from collections.abc import Iterator

from montfleet_agent.build.toolchain import BuildError
from montfleet_core.targets import Target

_NEVER_RETURNS = re.compile(
    rb"\.text\..*(4core9panicking\d+(panic|assert_failed)|3std9panicking11begin_panic"
    rb"|rust_begin_unwind|rust_eh_personality|5alloc18handle_alloc_error)"
)
_UNUSED = b".eh_frame", b".llvmbc", b".debug_"  # These would keep megabytes alive.
_TRAPS = {Target.X86_64: b"\x0f\x0b", Target.AARCH64: bytes(4), Target.ARMV7: b"\xf0\x00\xf0\xe7"}
_MEMBER_HEADER_BYTES = 60
_RELOCATION_TYPES = 4, 9
# By ELF class: where the section table lies and its length, and one entry of it.
_ELF_HEADERS = {1: struct.Struct("<32xI12xHH"), 2: struct.Struct("<40xQ12xHH")}
_SECTION_HEADERS = {1: struct.Struct("<10I"), 2: struct.Struct("<2I4Q2I2Q")}
_NAME, _TYPE, _FLAGS, _OFFSET, _SIZE, _APPLIES_TO = 0, 1, 2, 4, 5, 7
_MERGED = 0x30


def with_panics_as_traps(archive: bytes, target: Target) -> bytes:
    """Nothing moves, so the archive's index still holds."""
    changed = bytearray(archive)
    try:
        for member in _members(memoryview(changed)):
            if bytes(member[:4]) == b"\x7fELF":
                _trap_panics(member, _TRAPS[target])
    except (struct.error, LookupError, ValueError):
        raise BuildError("does not link: Cargo's static library is damaged", "", is_repeatable=False) from None
    return bytes(changed)


def _members(archive: memoryview) -> Iterator[memoryview]:
    start = len(b"!<arch>\n") + _MEMBER_HEADER_BYTES
    while start < len(archive):
        size = abs(int(bytes(archive[start - 12 : start - 2])))
        yield archive[start : start + size]
        start += size + size % 2 + _MEMBER_HEADER_BYTES


def _trap_panics(file: memoryview, trap: bytes) -> None:
    table, count, names_index = _ELF_HEADERS[file[4]].unpack_from(file)
    entry = _SECTION_HEADERS[file[4]]
    places = range(table, table + count * entry.size, entry.size)
    sections = [list(entry.unpack_from(file, place)) for place in places]
    names = bytes(file[sections[names_index][_OFFSET] :][: sections[names_index][_SIZE]])
    cut_off = set()
    for index, section in enumerate(sections):
        name = names[section[_NAME] : names.index(0, section[_NAME])]
        if _NEVER_RETURNS.match(name) and section[_SIZE] >= len(trap):
            file[section[_OFFSET] : section[_OFFSET] + len(trap)] = trap
            section[_SIZE] = len(trap)
            cut_off.add(index)
        elif name.startswith(_UNUSED):
            section[_FLAGS] &= ~_MERGED
            section[_SIZE] = 0
            cut_off.add(index)
    for place, section in zip(places, sections, strict=True):
        if section[_TYPE] in _RELOCATION_TYPES and section[_APPLIES_TO] in cut_off:
            section[_SIZE] = 0
        entry.pack_into(file, place, *section)

"""Finds the line of source that an instruction came from."""

import inspect
import io
import posixpath
from collections.abc import Mapping

from elftools.dwarf.dwarfinfo import DebugSectionDescriptor, DwarfConfig, DWARFInfo
from elftools.dwarf.lineprogram import LineProgram
from elftools.elf.elffile import ELFFile

from montfleet_agent.analysis.wasm.module import CODE_SECTION, CUSTOM_SECTION, Reader, sections

_WASM_MAGIC = b"\0asm"


def source_line(file: bytes, stripped: bytes, position: int) -> str | None:
    """`file` has the line table, and `position` is in the `stripped` build that has the same code."""
    if file.startswith(_WASM_MAGIC):
        code_start = next(start for kind, start, _ in sections(stripped) if kind == CODE_SECTION)
        tables, address = _tables_of_module(file), position - code_start
    else:
        tables, address = ELFFile(io.BytesIO(file)).get_dwarf_info(), position
    programs = filter(None, map(tables.line_program_for_CU, tables.iter_CUs()))
    return next(filter(None, (_line_in(program, address) for program in programs)), None)


def _line_in(program: LineProgram, address: int) -> str | None:
    """Code that the compiler made up has no line, and takes that of the code before it."""
    before = None
    for row in (entry.state for entry in program.get_entries() if entry.state):
        if before and before.address <= address < row.address:
            return f"{_file_name(program, before.file)}:{before.line}"
        if row.end_sequence:
            before = None
        elif row.line:
            before = row
    return None


def _file_name(program: LineProgram, number: int) -> str:
    entry = program["file_entry"][number - 1]
    folder = program["include_directory"][entry.dir_index - 1] if entry.dir_index else b""
    path = posixpath.normpath(posixpath.join(folder, entry.name).decode(errors="replace"))
    return posixpath.basename(path) if posixpath.isabs(path) else path  # The harness's own, wherever it is installed.


def _tables_of_module(file: bytes) -> DWARFInfo:
    found: dict[str, DebugSectionDescriptor] = {}
    for kind, start, end in sections(file):
        if kind == CUSTOM_SECTION:
            reader = Reader(file, start)
            name = reader.take(reader.unsigned()).decode(errors="replace")
            contents = file[reader.position : end]
            found[f"{name[1:]}_sec"] = DebugSectionDescriptor(io.BytesIO(contents), name, 0, len(contents), 0)
    return _dwarf_of(found)


def _dwarf_of(found: Mapping[str, DebugSectionDescriptor]) -> DWARFInfo:
    """pyelftools takes each section that DWARF has as an argument of its own."""
    _, *names = inspect.signature(DWARFInfo).parameters
    return DWARFInfo(DwarfConfig(True, "wasm32", 4), *map(found.get, names))

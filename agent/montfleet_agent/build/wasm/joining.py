"""Joins the harness to a user's module, of which no instruction, index or address changes.

The harness is linked above the module's memory, and its functions, types and globals are numbered after the module's.
"""

from collections.abc import Sequence
from pathlib import Path

from montfleet_agent.build.linked import Linked
from montfleet_agent.build.toolchain import MAX_WASM_MEMORY_BYTES, WASM_LINK, BuildError, Toolchain
from montfleet_agent.build.wasm import binary
from montfleet_agent.build.wasm.binary import Entries, Module, Reader, Unusable, number, sized
from montfleet_core.suite.languages import SOURCE_FILE, WASM_FILE
from montfleet_core.targets import Target

_PAGE_BYTES = 64 * 2**10
_UNREACHABLE, _END, _CALL = b"\0", b"\x0b", b"\x10"
_NO_ARGUMENTS = b"\x60\0\0"  # A type, which has no result either.
_INITIALISERS = "_initialize", "__wasm_call_ctors"
_NOT_FOLLOWED = f"analysis does not know how {WASM_FILE} lays out its memory"

# The linker's kinds of relocation.
_FUNCTION_INDEX, _GLOBAL_INDEX = 0, 7
_ADDRESSES = 3, 4, 5  # Which stay as they are.
_INDEX_BYTES = 5  # The linker leaves room for any index.


def link_with_module(toolchain: Toolchain, folder: Path, objects: Sequence[bytes], file: bytes) -> Linked:
    """Whatever the objects call and do not define, the module must export. Raises BuildError."""
    try:
        module = Module(file)
        if b"\x0f__linear_memory" in module.sections.get(binary.IMPORTS, b""):
            return toolchain.link_image(folder, [*objects, file], Target.WASM32)  # An object file, not yet linked.
        start = max(module.memory_pages(), 1) * _PAGE_BYTES
        if start > MAX_WASM_MEMORY_BYTES // 2:
            raise Unusable(f"starts with over {MAX_WASM_MEMORY_BYTES >> 21} MiB of memory")
        options = "--no-stack-first", f"--global-base={start}", "--import-undefined", "--emit-relocs"
        harness = Module(toolchain.link(folder, objects, [*WASM_LINK, *options]))
        return _Joint(module, harness).linked()
    except Unusable as reason:
        raise BuildError(f"does not link: {WASM_FILE} {reason}", "", is_repeatable=True) from None


class _Joint:
    def __init__(self, module: Module, harness: Module) -> None:
        self._module, self._harness = module, harness
        self._imported_types = [each.type_index for each in module.imported_functions()]
        self._function_types = self._imported_types + module.own_function_types()
        self._signatures = module.signatures()
        self._exports = module.exported_functions()
        self._called = {each.name: self._export_for(each) for each in harness.imported_functions()}
        if not self._called:
            raise Unusable(f"is never called: {SOURCE_FILE} defines every entry point, and uses no export of it")

    def linked(self) -> Linked:
        module, harness = self._module, self._harness
        traps = Entries.of(_body(_UNREACHABLE) for _ in self._imported_types)  # In the place of its imports.
        types = [*self._function_types, *(len(self._signatures) + each for each in harness.own_function_types())]
        entry = number(self._new_function_index(harness.exported_functions()["mf_entry"]))
        exports = sized(b"memory") + bytes([binary.MEMORY_KIND, 0]), sized(b"mf_entry") + b"\0" + entry
        signatures = module.entries(binary.TYPES) + harness.entries(binary.TYPES)
        lists = {
            binary.TYPES: signatures + Entries.of([_NO_ARGUMENTS]),
            binary.FUNCTIONS: Entries.of(map(number, [*types, signatures.count])),
            binary.GLOBALS: module.entries(binary.GLOBALS) + harness.entries(binary.GLOBALS),
            binary.MEMORY: harness.entries(binary.MEMORY),
            binary.EXPORTS: Entries.of(exports),
            binary.CODE: traps + module.entries(binary.CODE) + self._renumbered_code() + Entries.of([self._start()]),
            binary.DATA: module.entries(binary.DATA) + harness.entries(binary.DATA),
        }
        sections = module.sections | {kind: bytes(entries) for kind, entries in lists.items()}
        sections.pop(binary.IMPORTS, None)
        if binary.DATA_COUNT in sections:
            sections[binary.DATA_COUNT] = number(lists[binary.DATA].count)
        sections[binary.START] = number(len(types))
        image = binary.encode(sections)
        places = _function_places(image)
        return Linked(image, {name: places[index] for name, index in self._called.items()}, _NOT_FOLLOWED)

    def _start(self) -> bytes:
        """A function that sets the module up, as its host would."""
        own = [self._module.reader(binary.START).number()] if binary.START in self._module.sections else []
        exported = [self._exports[name] for name in _INITIALISERS if name in self._exports]
        return _body(b"".join(_CALL + number(index) for index in own + exported[:1]))

    def _export_for(self, wanted: binary.Import) -> int:
        if (index := self._exports.get(wanted.name)) is None:
            offered = ", ".join(list(self._exports)[:8]) or "none"
            raise Unusable(f"exports no function {wanted.name}. Its first exports are: {offered}")
        if index >= len(self._function_types) or self._function_types[index] >= len(self._signatures):
            raise Unusable("is damaged: it exports a function that it lacks")
        parameters, results = self._harness.signatures()[wanted.type_index]
        if self._signatures[self._function_types[index]] != (parameters, results):
            needed = f"{len(parameters)} arguments and {len(results) or 'no'} result"
            raise Unusable(f"exports {wanted.name} with other types than it is called with: {needed}")
        return index

    def _new_function_index(self, index: int) -> int:
        called = list(self._called.values())
        return called[index] if index < len(called) else len(self._function_types) + index - len(called)

    def _renumbered_code(self) -> Entries:
        """The harness's. The linker has said where each index lies."""
        code = bytearray(self._harness.sections[binary.CODE])
        relocations = Reader(self._harness.custom["reloc.CODE"])
        relocations.number()  # Which section they are for.
        for _ in relocations.items():
            kind, offset, _ = relocations.byte(), relocations.number(), relocations.number()
            place = slice(offset, offset + _INDEX_BYTES)
            if kind in _ADDRESSES:
                relocations.number()  # Its addend.
            else:
                code[place] = number(self._new_index(kind, Reader(bytes(code[place])).number()), _INDEX_BYTES)
        reader = Reader(bytes(code))
        return Entries(reader.number(), reader.rest())

    def _new_index(self, kind: int, index: int) -> int:
        if kind == _FUNCTION_INDEX:
            return self._new_function_index(index)
        if kind == _GLOBAL_INDEX:
            return self._module.entries(binary.GLOBALS).count + index
        raise Unusable("cannot be joined to C code that uses pointers to functions")


def _body(instructions: bytes) -> bytes:
    """Of a function with no locals."""
    return sized(number(0) + instructions + _END)


def _function_places(image: bytes) -> list[int]:
    """As a link map has them: it leaves the header of the code section out."""
    start, code = next((start, content) for kind, start, content in binary.sections_in(image) if kind == binary.CODE)
    reader, places = Reader(code), []
    for _ in reader.items():
        places.append(start + reader.position)
        reader.sized()
    return places

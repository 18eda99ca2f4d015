"""The values that a package's variables have once it is initialised, such as whether it may use ADX.

A real Go program imports the package and prints its memory, in the sandbox. It is shown only the CPU features that
the manifest asks for, so every machine gets the same values.
"""

import io
import re
import shutil
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from montfleet_agent.build.packages.go.symbols import IN_REGISTERS, Listing, Name, Relocation, Symbol

FOLDER = "montfleet-startup"
IMPORTS = "runtime", "syscall"
LINK_FLAGS = "-w -checklinkname=0 -T=0x5ad31000"  # No small number in a variable then looks like an address.

_PROGRAM = Path(__file__).with_name("startup_program")
_INITIALISER = re.compile(r".*\.init(\.\d+)?")
_AVX = "avx osxsave sse3 ssse3 sse41 sse42 popcnt"
_AVX512 = f"{_AVX} avx2 fma avx512 avx512f avx512cd avx512bw"
# In Go's spelling, what comes with each.
_IMPLIED = {
    "ssse3": "sse3",
    "sse4.1": "sse3 ssse3 sse41",
    "bmi2": "bmi1",
    "avx2": _AVX,
    "fma": _AVX,
    "avx512f": _AVX512,
    "avx512vl": _AVX512,
    "avx512dq": _AVX512,
    "avx512ifma": f"{_AVX512} avx512vbmi avx512vbmi2",
}


def has_initialisation(listing: Listing) -> bool:
    """Each package has such a function, if only of one byte that returns."""
    functions = (name for name in listing.names if name.convention == IN_REGISTERS)
    return any(listing[name].size > 1 for name in functions if _INITIALISER.fullmatch(name.text))


def write_program(package: Path, import_path: str, entry_points: Iterable[str]) -> None:
    folder = shutil.copytree(_PROGRAM, package / FOLDER, dirs_exist_ok=True)
    listed = ", ".join(f"kernel.{name}" for name in entry_points)
    (folder / "kernel.go").write_text(
        f'package main\nimport kernel "{import_path}"\nvar entryPoints = []any{{{listed}}}\n'
    )


def feature_switches(features: Collection[str]) -> str:
    """A value for GODEBUG."""
    names = {name for feature in features for name in (feature, *_IMPLIED.get(feature, "").split())}
    return ",".join(["cpu.all=off", *(f"cpu.{name}=on" for name in sorted(names))])


class Variables:
    def __init__(self, listing: Listing, output: bytes) -> None:
        """`output` is the program, and then what it printed."""
        self._listing, self._output, self._program = listing, output, ELFFile(io.BytesIO(output))
        [table] = (each for each in self._program.iter_sections() if isinstance(each, SymbolTableSection))
        self._places = {Name(each.name): (each["st_value"], each["st_size"]) for each in table.iter_symbols()}
        self._start, self._end = self._address("runtime.noptrdata"), self._address("runtime.enoptrbss")
        self._memory = output[self._start - self._end :]
        self._with_pointers = range(self._address("runtime.data"), self._address("runtime.ebss"))
        self._image = range(self._address("runtime.text"), self._end)
        self._function_values: dict[Name, Symbol] = {}

    def initialised(self, name: Name, listed: Symbol | None) -> Symbol | None:
        """The standard library's variables are not listed."""
        address, size = self._places.get(name, (0, 0))
        if not self._start <= address < self._end:
            return listed or self._function_values.get(name)
        content = bytearray(self._memory[address - self._start :][:size])
        written = {each.offset: each for each in listed.relocations} if listed else {}
        relocations = []
        for offset in range(0, size - 7, 8):
            word = int.from_bytes(content[offset : offset + 8], "little")
            if word in self._image and (address in self._with_pointers or offset in written):
                content[offset : offset + 8] = bytes(8)
                if offset in written and word == self._word_in_file(address + offset):
                    relocations.append(self._kept(written[offset], word))
                elif found := self._pointed_at(word):
                    relocations.append(Relocation(offset, 8, "R_ADDR", *found))
        symbol = listed or Symbol(name, "SDATA", b"", size)
        return replace(symbol, content=bytes(content), relocations=relocations)

    def _kept(self, relocation: Relocation, word: int) -> Relocation:
        """A literal's elements have no name in the program, and initialisation may have changed them."""
        if relocation.target in self._listing.names:
            size = self._listing[relocation.target].size
            self._places.setdefault(relocation.target, (word - relocation.addend, size))
        return relocation

    def _pointed_at(self, word: int) -> tuple[Name, int] | None:
        """A named variable, or a function value: the address of a word that has the function's."""
        code = self._word_in_file(word)
        for name, (address, size) in self._places.items():
            if address <= word < address + size and (name in self._listing.names or address >= self._start):
                return name, word - address
        for name, (address, size) in self._places.items():
            if address == code and size:
                value, pointer = Name(f"{name.text}·f"), Relocation(0, 8, "R_ADDR", Name(name.text, IN_REGISTERS), 0)
                self._function_values[value] = Symbol(value, "SRODATA", bytes(8), 8, [pointer])
                return value, 0
        return None

    def _word_in_file(self, address: int) -> int | None:
        for offset in self._program.address_offsets(address, 8):
            return int.from_bytes(self._output[offset : offset + 8], "little")
        return None

    def _address(self, name: str) -> int:
        return int(self._places[Name(name)][0])

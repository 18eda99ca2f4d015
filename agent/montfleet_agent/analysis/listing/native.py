"""Lists a native build: its entry points, all that they can reach, and its constants."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain

from montfleet_agent.analysis.link_map import LinkMap, Piece, is_harness
from montfleet_agent.analysis.listing.text import data_lines, instruction_line, joined
from montfleet_agent.analysis.native.conventions import CONVENTIONS
from montfleet_agent.analysis.native.image import BASE, Image
from montfleet_agent.analysis.subject import Subject
from montfleet_core.targets import Target

_Decoder = Callable[[bytes, int], tuple[int, str]]  # From code and its address, to a length and a text.

_WORD = 4
_LONGEST = 15
_NUMBER = re.compile(r"0x[0-9a-f]{8}\b")
_BRANCH = re.compile(r"(j\w+|call\w*|loop\w*|b(l|lx)?(\.?[a-z]{2})?|[ct]bn?z) ")
_INDIRECT = re.compile(
    r"(notrack )?(jmp|call)\w* \*|(br|blr|blx\w*|bx\w*) (?!lr|0x)|(ldr|add|mov|cpy)\w* pc,(?!\[sp|lr)"
)
_LAST = re.compile(r"(rep\w* |notrack )?(ret|jmp|ud2|udf|brk)\w*\b|(b|br|bx|ldr pc,\S*)( |$)|(ldmia|pop) .*pc\}")
_PADDING = ("nop", "int3", "xchgw %ax, %ax")


@dataclass(frozen=True)
class _Line:
    address: int
    text: str

    @property
    def mentions(self) -> list[int]:
        return [int(number, 16) - BASE for number in _NUMBER.findall(self.text)]


def list_native(subject: Subject, can_decode: bool) -> str:
    return _Lister(subject, _decoder_for(subject.target) if can_decode else None).listing()


class _Lister:
    def __init__(self, subject: Subject, decoder: _Decoder | None) -> None:
        self._memory = Image.load(subject.image, CONVENTIONS[subject.target].pointer_bytes).memory
        self._map, self._decoder = LinkMap(subject.link_map, subject.functions), decoder
        self._entries = [piece for address in subject.functions.values() if (piece := self._map.piece_at(address))]
        self._code: dict[Piece, list[_Line]] = {}

    def listing(self) -> str:
        own = [piece for piece in self._map.pieces if not is_harness(piece.name)]
        self._reach(self._entries)
        if not self._decoder or any(_INDIRECT.match(line.text) for line in self._lines()):  # It may go anywhere.
            self._reach([piece for piece in own if piece.section == ".text"])
        mentioned = {self._map.piece_at(address) for line in self._lines() for address in line.mentions}
        constants = (each for each in own if each.section in (".rodata", ".data") or each in mentioned)
        bodies = {piece.name: list(self._written(piece)) for piece in self._code}
        return joined({**bodies, **{each.name: self._data(each) for each in constants if each not in self._code}})

    def _lines(self) -> Iterator[_Line]:
        return chain.from_iterable(self._code.values())

    def _data(self, piece: Piece) -> list[str]:
        if piece.section == ".bss":
            return [instruction_line(f".zero {piece.end - piece.start}")]
        return list(data_lines(self._memory[piece.start : piece.end]))

    def _reach(self, pieces: list[Piece]) -> None:
        waiting = list(pieces)
        for piece in waiting:
            if piece in self._code:
                continue
            lines = self._code[piece] = self._decoded(piece)
            places = [address for line in lines if _BRANCH.match(line.text) for address in line.mentions]
            if piece.runs_on and not _LAST.match(lines[-1].text):
                places.append(piece.end)
            waiting += (each for each in map(self._map.piece_at, places) if each and each.section == ".text")

    def _decoded(self, piece: Piece) -> list[_Line]:
        lines, address = list[_Line](), piece.start
        while address < piece.end:
            code = self._memory[address : min(address + _LONGEST, piece.end)]
            if self._decoder and not self._map.is_data(address):
                length, text = self._decoder(code, BASE + address)
            else:
                length, text = _WORD, f".byte {code[:_WORD].hex(' ')}"
            lines.append(_Line(address, text))
            address += length
        return _without_padding(lines)

    def _written(self, piece: Piece) -> Iterator[str]:
        """With names for addresses, so that one new instruction does not change every line after it."""
        lines = self._code[piece]
        targets = {address for line in lines for address in line.mentions} & {line.address for line in lines[1:]}
        labels = {address: f".L{number}" for number, address in enumerate(sorted(targets), start=1)}

        def named(number: re.Match[str]) -> str:
            address = int(number[0], 16) - BASE
            return labels.get(address) or self._name_of(address) or number[0]

        for line in lines:
            if line.address in labels:
                yield f"{labels[line.address]}:"
            yield instruction_line(_NUMBER.sub(named, line.text))

    def _name_of(self, address: int) -> str | None:
        if piece := self._map.piece_at(address):
            return piece.name if address == piece.start else f"{piece.name}+{address - piece.start}"
        return None


def _without_padding(lines: list[_Line]) -> list[_Line]:
    """Only that which follows the last way out, and so never runs."""
    end = len(lines)
    while end > 1 and lines[end - 1].text.startswith(_PADDING):
        end -= 1
    return lines[:end] if _LAST.match(lines[end - 1].text) else lines


def _decoder_for(target: Target) -> _Decoder:
    """A machine has only the decoders that it needs."""
    if target is Target.X86_64:
        from montfleet_agent.analysis.native.x86 import disassemble

        return disassemble
    from montfleet_agent.analysis.native.lifter import lifter_for

    return lambda code, address: (_WORD, lifter_for(target).text(code[:_WORD], address))

"""Loads a flat image, as executor.c does. image.ld lays it out."""

import struct
from dataclasses import dataclass
from typing import Self

from montfleet_agent.analysis.stops import CannotFollow

BASE = 0x2AB0_0000  # No constant in a kernel is likely to look like an address here.
MAX_MEMORY_BYTES = 8 * 2**20

_HEADER = struct.Struct("<10I")


@dataclass(frozen=True)
class Image:
    memory: bytes  # From BASE on.
    code_end: int  # Constants lie before it too.
    data_start: int

    @classmethod
    def load(cls, file: bytes, pointer_bytes: int) -> Self:
        *_, relocations, code_end, data_start, data_in_file, data_size, memory_size = _HEADER.unpack_from(file)
        if memory_size > MAX_MEMORY_BYTES:
            raise CannotFollow(f"has over {MAX_MEMORY_BYTES >> 20} MiB of code and data")
        memory = bytearray(memory_size)
        memory[:code_end] = file[:code_end]
        memory[data_start : data_start + data_size] = file[data_in_file : data_in_file + data_size]
        if pointer_bytes == 8:
            for place, _, addend in struct.iter_unpack("<3Q", file[relocations:code_end]):
                struct.pack_into("<Q", memory, place, (BASE + addend) % 2**64)
        else:
            for place, _ in struct.iter_unpack("<2I", file[relocations:code_end]):
                [addend] = struct.unpack_from("<I", memory, place)
                struct.pack_into("<I", memory, place, (BASE + addend) % 2**32)
        return cls(bytes(memory), code_end, data_start)

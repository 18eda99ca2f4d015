"""What the linker gives. An image keeps no names, so its entry points are read from the link map."""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from montfleet_core.operations import Op
from montfleet_core.targets import Target

ENTRY_POINTS = (*(op.entry for op in Op), "mont_mul_batch", "mont_sqr_batch")
PACK, UNPACK = "mont_pack", "mont_unpack"

_MAP = re.compile(rb"\A(?:[^\0\n]{8,}\n)*")  # An image has a zero among its first four bytes.
_SYMBOL = re.compile(rf"^ *(\S+) +(\S+) .* (\w+_(?:{'|'.join(Op)}|pack|unpack)(?:_batch)?)$", re.MULTILINE)
# A WebAssembly function that calls nothing has three bytes.
_CONSTRUCTORS = re.compile(rb":\(\.init_array|\w(?<! 3) +<internal>:\(__wasm_call_ctors\)")
_ALIGNMENT = slice(4, 8)  # In the header of a native image.
_SET_UP_LATER = "its globals have constructors, so its data is not known before it runs"


@dataclass(frozen=True)
class Linked:
    image: bytes
    symbols: Mapping[str, int] = field(default_factory=dict)  # By address, or in WASM by place in the file.
    why_not_followed: str = ""  # If analysis would be misled by this image.
    link_map: str = ""

    @classmethod
    def from_output(cls, output: bytes, target: Target) -> Self:
        """The linker can create no file, so it prints its map and then the image."""
        map_size = len(_MAP.findall(output)[0])
        link_map = output[:map_size].decode(errors="replace")
        symbols = _SYMBOL.findall(link_map)
        places = {name: offset if target is Target.WASM32 else address for address, offset, name in symbols}
        obstacle = _SET_UP_LATER if _CONSTRUCTORS.search(output, 0, map_size) else ""
        return cls(output[map_size:], {name: int(place, 16) for name, place in places.items()}, obstacle, link_map)

    @property
    def alignment(self) -> int:
        return int.from_bytes(self.image[_ALIGNMENT], "little")

    def with_alignment(self, alignment: int) -> Self:
        image = bytearray(self.image)
        image[_ALIGNMENT] = alignment.to_bytes(4, "little")
        return replace(self, image=bytes(image))

    def entry_points(self, prefix: str, further_ops: Collection[Op] = ()) -> dict[str, int]:
        """By their usual names, which start with `mont`. A `mont_add` that is not offered is only a helper."""
        offered = (entry for entry in ENTRY_POINTS if (op := Op.of_entry(entry)).is_product or op in further_ops)
        names = {entry: entry.replace("mont", prefix, 1) for entry in (*offered, PACK, UNPACK)}
        return {entry: self.symbols[name] for entry, name in names.items() if name in self.symbols}

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        details, _, image = packed.partition(b"\n")
        return cls(image, *json.loads(details))

    def pack(self) -> bytes:
        return json.dumps([self.symbols, self.why_not_followed, self.link_map]).encode() + b"\n" + self.image

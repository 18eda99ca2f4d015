"""What the linker gives. An image keeps no names, so its entry points are read from the link map."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from montfleet_core.targets import Target

ENTRY_POINTS = ("mont_mul", "mont_sqr", "mont_mul_batch", "mont_sqr_batch")
PACK, UNPACK = "mont_pack", "mont_unpack"

_MAP = re.compile(rb"\A(?:[^\0\n]{8,}\n)*")  # An image has a zero among its first four bytes.
_SYMBOL = re.compile(r"^ *(\S+) +(\S+) .* (\w+_(?:mul|sqr|pack|unpack)(?:_batch)?)$", re.MULTILINE)


@dataclass(frozen=True)
class Linked:
    image: bytes
    symbols: Mapping[str, int] = field(default_factory=dict)  # By address, or in WASM by place in the file.

    @classmethod
    def from_output(cls, output: bytes, target: Target) -> Self:
        """The linker can create no file, so it prints its map and then the image."""
        map_size = len(_MAP.findall(output)[0])
        symbols = _SYMBOL.findall(output[:map_size].decode(errors="replace"))
        places = {name: offset if target is Target.WASM32 else address for address, offset, name in symbols}
        return cls(output[map_size:], {name: int(place, 16) for name, place in places.items()})

    def entry_points(self, prefix: str) -> dict[str, int]:
        """By their usual names, which start with `mont`."""
        names = {entry: entry.replace("mont", prefix, 1) for entry in (*ENTRY_POINTS, PACK, UNPACK)}
        return {entry: self.symbols[name] for entry, name in names.items() if name in self.symbols}

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        symbols, _, image = packed.partition(b"\n")
        return cls(image, json.loads(symbols))

    def pack(self) -> bytes:
        return json.dumps(self.symbols).encode() + b"\n" + self.image

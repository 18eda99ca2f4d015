"""The form of a listing's lines."""

import re
from collections.abc import Iterator, Mapping, Sequence

_BYTES_PER_LINE = 16


def instruction_line(text: str) -> str:
    mnemonic, _, operands = text.partition(" ")
    return f"  {mnemonic:<9} {operands.strip()}".rstrip()


def data_lines(data: bytes) -> Iterator[str]:
    for start in range(0, len(data), _BYTES_PER_LINE):
        yield instruction_line(f".byte {data[start : start + _BYTES_PER_LINE].hex(' ')}")


def joined(bodies: Mapping[str, Sequence[str]]) -> str:
    text = "\n\n".join("\n".join([f"{name}:", *lines]) for name, lines in bodies.items() if lines)
    return re.sub(r"[^ -~\n]", "?", text)

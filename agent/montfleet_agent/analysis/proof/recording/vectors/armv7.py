"""NEON on ARMv7. Each meaning is given the destination as its first source."""

import re
from collections.abc import Mapping

from montfleet_agent.analysis import taint
from montfleet_agent.analysis.proof.recording.lanes import Lanes, low_halves, repeated
from montfleet_agent.analysis.proof.recording.vectors.instruction import (
    Meaning,
    VectorInstruction,
    bitwise,
    each,
    replacing,
    shift,
)
from montfleet_agent.analysis.taint import Bytes

_IMMEDIATE_MASK, _IMMEDIATE_CODE = 0xFEB8_0090, 0xF280_0010
_OPERAND = re.compile(r"[dq]\d+|#0x\w+")
_SIZES = {32: 4, 64: 8}


def _adding(meaning: Meaning, size: int) -> Meaning:
    return lambda lanes, total, *sources: lanes.each("INT_ADD", size, total, meaning(lanes, *sources))


_RIGHT_SHIFTS = {
    f"{sign}{bits}": (shift(operation, size), size)
    for sign, operation in (("u", "INT_RIGHT"), ("s", "INT_SRIGHT"))
    for bits, size in _SIZES.items()
}
_PLAIN: dict[str, Meaning] = {
    **{f"vadd.i{bits}": each("INT_ADD", size) for bits, size in _SIZES.items()},
    **{f"vsub.i{bits}": each("INT_SUB", size) for bits, size in _SIZES.items()},
    **{f"vshl.i{bits}": shift("INT_LEFT", size) for bits, size in _SIZES.items()},
    **{f"vshr.{kind}": meaning for kind, (meaning, _) in _RIGHT_SHIFTS.items()},
    "vshrn.32": lambda lanes, vector, distance: low_halves(lanes.shifted("INT_RIGHT", 8, vector, distance)),
    "vmovn.i64": lambda lanes, vector: low_halves(vector),
    "vmull.u32": Lanes.long_products,
    "vand": bitwise("INT_AND"),
    "vorr": bitwise("INT_OR"),
    "veor": bitwise("INT_XOR"),
    "vbic": Lanes.and_not,
}
MEANINGS: dict[str, Meaning] = {
    **{name: replacing(meaning) for name, meaning in _PLAIN.items()},
    **{f"vsra.{kind}": _adding(*shifts) for kind, shifts in _RIGHT_SHIFTS.items()},
    "vmlal.u32": _adding(Lanes.long_products, 8),
}


def decode(text: str, code: bytes, registers: Mapping[str, slice]) -> VectorInstruction | None:
    word = int.from_bytes(code, "little")
    if word & _IMMEDIATE_MASK == _IMMEDIATE_CODE:
        return _with_an_immediate(word, registers)
    mnemonic, *names = re.split(r"[ ,]+", text)
    if mnemonic not in MEANINGS or not all(map(_OPERAND.fullmatch, names)):
        return None
    sources = [registers.get(name) or taint.known(int(name[1:], 0), 1) for name in names]
    return VectorInstruction(MEANINGS[mnemonic], registers[names[0]], sources)


def _with_an_immediate(word: int, registers: Mapping[str, slice]) -> VectorInstruction | None:
    """From the bits, since Ghidra calls `vmvn` a `vmov`."""
    number = word >> 18 & 16 | word >> 12 & 15
    output = registers[f"q{number // 2}" if word & 64 else f"d{number}"]
    mode, inverts = word >> 8 & 15, bool(word & 32)
    lane = _immediate_lane(mode, inverts, word >> 17 & 0x80 | word >> 12 & 0x70 | word & 15)
    if not lane:
        return None
    constant = repeated(lane, [0] * (output.stop - output.start))
    if mode < 12 and mode % 2:
        return VectorInstruction(bitwise("INT_AND" if inverts else "INT_OR"), output, [output, constant])
    return VectorInstruction(lambda lanes, vector: vector, output, [constant])


def _immediate_lane(mode: int, inverts: bool, byte: int) -> Bytes | None:
    if mode == 15:  # A float.
        return None
    if mode == 14:
        return [0xFF * (byte >> bit & 1) for bit in range(8)] if inverts else [byte]
    if mode >= 12:
        number, size = (byte + 1 << 8 * (mode - 11)) - 1, 4
    else:
        number, size = byte << 8 * (mode % 8 // 2), 4 if mode < 8 else 2
    return taint.known(~number if inverts else number, size)

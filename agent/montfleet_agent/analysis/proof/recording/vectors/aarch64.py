"""NEON on AArch64. Ghidra spells out most of it, lane by lane. Each meaning is given the destination first."""

import re
from collections.abc import Mapping

from montfleet_agent.analysis import taint
from montfleet_agent.analysis.proof.recording.lanes import Lanes
from montfleet_agent.analysis.proof.recording.vectors.instruction import Meaning, VectorInstruction, bitwise, replacing

# Their p-code has been held against what a processor does, and is taken at its word.
SPELT_OUT = {"add", "sub", "bic", "mvni", "cmlt", "shl", "shrn", "shrn2", "sshr", "ssra", "ushr"}
SPELT_OUT |= {"usra", "umlal", "umlal2", "umull2", "umlsl", "umlsl2"}


def _of_low_halves(meaning: Meaning) -> Meaning:
    return lambda lanes, _, a, b: meaning(lanes, a[:8], b[:8])


_BITWISE = {"and": bitwise("INT_AND"), "orr": bitwise("INT_OR"), "eor": bitwise("INT_XOR"), "bic": Lanes.and_not}
MEANINGS: dict[str, Meaning] = {
    **{f"{name} v.16b, v.16b, v.16b": replacing(meaning) for name, meaning in _BITWISE.items()},
    **{f"{name} v.8b, v.8b, v.8b": _of_low_halves(meaning) for name, meaning in _BITWISE.items()},
    "umull v.2d, v.2s, v.2s": _of_low_halves(Lanes.long_products),
    "mul v.4s, v.4s, v.4s": lambda lanes, _, a, b: lanes.each("INT_MULT", 4, a, b),
    "cmhi v.2d, v.2d, v.2d": lambda lanes, _, a, b: lanes.mask("INT_LESS", 8, b, a),
    "umin v.4s, v.4s, v.4s": lambda lanes, _, a, b: lanes.least(4, a, b),
    "ext v.16b, v.16b, v.16b, n": lambda lanes, _, a, b, start: (a + b)[start[0] :][:16],
    "fadd v.2d, v.2d, v.2d": replacing(Lanes.real_sum),
    "fsub v.2d, v.2d, v.2d": replacing(Lanes.real_difference),
    "fmul v.2d, v.2d, v.2d": replacing(Lanes.real_product),
    "fmla v.2d, v.2d, v.2d": lambda lanes, addend, a, b: lanes.fused(a, b, addend),
    # clang makes some whole-number constants with it.
    "fneg v.4s, v.4s": lambda lanes, _, a: lanes.each("INT_XOR", 4, a, taint.known(1 << 31, 4) * 4),
}
_OPERAND = re.compile(r"\bv(\d+)|#?(0x\w+)$")


def decode(text: str, code: bytes, registers: Mapping[str, slice]) -> VectorInstruction | None:
    meaning = MEANINGS.get(_OPERAND.sub(lambda found: "v" if found[1] else "n", text))
    if not meaning:
        return None
    found = _OPERAND.findall(text)
    sources = [registers[f"q{register}"] if register else taint.known(int(number, 0), 1) for register, number in found]
    return VectorInstruction(meaning, registers[f"q{found[0][0]}"], sources)

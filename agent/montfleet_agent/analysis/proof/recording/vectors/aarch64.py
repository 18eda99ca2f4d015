"""NEON on AArch64. Ghidra spells out most of it, lane by lane."""

import re
from collections.abc import Mapping

from montfleet_agent.analysis import taint
from montfleet_agent.analysis.proof.recording.vectors.instruction import Meaning, VectorInstruction

# Their p-code has been held against what a processor does, and is taken at its word.
SPELT_OUT = {"add", "sub", "and", "bic", "orr", "eor", "mvni", "cmlt", "shl", "shrn", "shrn2", "sshr", "ssra", "ushr"}
SPELT_OUT |= {"usra", "umlal", "umlal2", "umull2"}

_MEANINGS: dict[str, Meaning] = {
    "umull v.2d, v.2s, v.2s": lambda lanes, _, a, b: lanes.long_products(a[:8], b[:8]),
    "ext v.16b, v.16b, v.16b, n": lambda lanes, _, a, b, start: (a + b)[start[0] :][:16],
    "fadd v.2d, v.2d, v.2d": lambda lanes, _, a, b: lanes.real_sum(a, b),
    "fsub v.2d, v.2d, v.2d": lambda lanes, _, a, b: lanes.real_difference(a, b),
    "fmul v.2d, v.2d, v.2d": lambda lanes, _, a, b: lanes.real_product(a, b),
    "fmla v.2d, v.2d, v.2d": lambda lanes, addend, a, b: lanes.fused(a, b, addend),
}
_OPERAND = re.compile(r"\bv(\d+)|#?(0x\w+)$")


def decode(text: str, code: bytes, registers: Mapping[str, slice]) -> VectorInstruction | None:
    meaning = _MEANINGS.get(_OPERAND.sub(lambda found: "v" if found[1] else "n", text))
    if not meaning:
        return None
    found = _OPERAND.findall(text)
    sources = [registers[f"q{register}"] if register else taint.known(int(number, 0), 1) for register, number in found]
    return VectorInstruction(meaning, registers[f"q{found[0][0]}"], sources)

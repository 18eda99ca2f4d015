"""SSE and AVX2."""

import re
from collections.abc import Mapping

from montfleet_agent.analysis import taint
from montfleet_agent.analysis.proof.recording.lanes import Lanes, flattened, low_halves, split
from montfleet_agent.analysis.proof.recording.vectors.instruction import (
    Meaning,
    VectorInstruction,
    bitwise,
    each,
    shift,
)
from montfleet_agent.analysis.taint import Bytes

_BLOCK = 16  # Nothing here moves data from one of these to another.
_VECTOR = re.compile(r"[xy]mm\d+")


def _interleaved(size: int, half: int) -> Meaning:
    def meaning(lanes: Lanes, a: Bytes, b: Bytes) -> Bytes:
        first, second = (split(flattened(split(vector, _BLOCK // 2)[half::2]), size) for vector in (a, b))
        return flattened([one + other for one, other in zip(first, second, strict=True)])

    return meaning


def _blended(size: int) -> Meaning:
    def meaning(lanes: Lanes, a: Bytes, b: Bytes, choices: Bytes) -> Bytes:
        pairs = enumerate(zip(split(a, size), split(b, size), strict=True))
        return flattened([pair[choices[0] >> index % 8 & 1] for index, pair in pairs])

    return meaning


def _shuffled(lanes: Lanes, vector: Bytes, order: Bytes) -> Bytes:
    return flattened([split(block, 4)[order[0] >> at & 3] for block in split(vector, _BLOCK) for at in (0, 2, 4, 6)])


def _blended_by_sign(lanes: Lanes, a: Bytes, b: Bytes, signs: Bytes) -> Bytes:
    return lanes.blended(lanes.mask("INT_SLESS", 8, signs, [0] * len(signs)), b, a)


def _of_the_low_lane(meaning: Meaning) -> Meaning:
    """The first source's other lane is kept."""
    return lambda lanes, *sources: meaning(lanes, *(each[:8] for each in sources)) + sources[0][8:16]


def _inserted(lanes: Lanes, vector: Bytes, word: Bytes, index: Bytes) -> Bytes:
    return vector[:8] + word if index[0] & 1 else word + vector[8:]


def _high_half_moved(lanes: Lanes, vector: Bytes, word: Bytes | None = None) -> Bytes:
    return vector[:8] + word if word else vector[8:]


_OF_DOUBLES: dict[str, Meaning] = {"add": Lanes.real_sum, "sub": Lanes.real_difference, "mul": Lanes.real_product}
# With a `v` before it, an instruction's first source is apart from its destination.
_IN_BOTH_FORMS: dict[str, Meaning] = {
    **{f"padd{suffix}": each("INT_ADD", size) for suffix, size in (("d", 4), ("q", 8))},
    **{f"psub{suffix}": each("INT_SUB", size) for suffix, size in (("d", 4), ("q", 8))},
    **{f"psll{suffix}": shift("INT_LEFT", size) for suffix, size in (("d", 4), ("q", 8))},
    **{f"psrl{suffix}": shift("INT_RIGHT", size) for suffix, size in (("d", 4), ("q", 8))},
    "psrad": shift("INT_SRIGHT", 4),
    "pmulld": each("INT_MULT", 4),
    "pminud": lambda lanes, a, b: lanes.least(4, a, b),
    "pmuludq": lambda lanes, a, b: lanes.long_products(low_halves(a), low_halves(b)),
    **dict.fromkeys(["pand", "andps", "andpd"], bitwise("INT_AND")),
    **dict.fromkeys(["por", "orps", "orpd"], bitwise("INT_OR")),
    **dict.fromkeys(["pxor", "xorps", "xorpd"], bitwise("INT_XOR")),
    **dict.fromkeys(["pandn", "andnps", "andnpd"], lambda lanes, a, b: lanes.and_not(b, a)),
    "pcmpeqd": lambda lanes, a, b: lanes.mask("INT_EQUAL", 4, a, b),
    "pcmpgtd": lambda lanes, a, b: lanes.mask("INT_SLESS", 4, b, a),
    "pcmpgtq": lambda lanes, a, b: lanes.mask("INT_SLESS", 8, b, a),
    **dict.fromkeys(["punpcklqdq", "unpcklpd", "movlhps"], _interleaved(8, half=0)),
    **dict.fromkeys(["punpckhqdq", "unpckhpd"], _interleaved(8, half=1)),
    "pblendw": _blended(2),
    **{f"{name}pd": meaning for name, meaning in _OF_DOUBLES.items()},
    **{f"{name}sd": _of_the_low_lane(meaning) for name, meaning in _OF_DOUBLES.items()},
    "cvtsi2sd": _of_the_low_lane(lambda lanes, _, word: lanes.from_integers(word)),
    "pinsrq": _inserted,
}
_FUSED: dict[str, Meaning] = {
    "vfmadd132": lambda lanes, a, b, c: lanes.fused(a, c, b),
    "vfmadd213": lambda lanes, a, b, c: lanes.fused(b, a, c),
    "vfmadd231": lambda lanes, a, b, c: lanes.fused(b, c, a),
}
_READ_THEIR_DESTINATION: dict[str, Meaning] = {
    **_IN_BOTH_FORMS,
    **{f"{name}pd": meaning for name, meaning in _FUSED.items()},
    **{f"{name}sd": _of_the_low_lane(meaning) for name, meaning in _FUSED.items()},
}
MEANINGS: dict[str, Meaning] = {
    **_READ_THEIR_DESTINATION,
    **{f"v{name}": meaning for name, meaning in _IN_BOTH_FORMS.items()},
    "vpblendd": _blended(4),
    "vblendvpd": _blended_by_sign,
    "vmovhpd": _high_half_moved,
    "vpshufd": _shuffled,
    "vpextrq": lambda lanes, vector, index: split(vector, 8)[index[0] & 1],
}
_IGNORE_AN_OPERAND_TAKEN_TWICE = ("xor", "pcmp")


def decode(text: str, code: bytes, registers: Mapping[str, slice]) -> VectorInstruction | None:
    mnemonic, _, rest = text.partition(" ")
    names = rest.split(", ")
    if mnemonic not in MEANINGS or not _VECTOR.search(rest):
        return None
    operands = [_operand(name, registers) for name in names]
    sources = operands if mnemonic in _READ_THEIR_DESTINATION else operands[1:]
    first, ignores_a_pair = sources[0], any(word in mnemonic for word in _IGNORE_AN_OPERAND_TAKEN_TWICE)
    if ignores_a_pair and isinstance(first, slice) and sources == [first, first]:
        sources = [[0] * (first.stop - first.start)] * 2
    clears_the_rest = mnemonic.startswith("v") and _VECTOR.fullmatch(names[0])
    output = registers[f"ZMM{names[0][3:]}"] if clears_the_rest else operands[0]
    return VectorInstruction(MEANINGS[mnemonic], output, sources) if not isinstance(output, list) else None


def _operand(name: str, registers: Mapping[str, slice]) -> slice | Bytes | None:
    if name.lstrip("-")[:1].isdigit():
        return taint.known(int(name, 0), 1)
    return registers.get(name.upper())

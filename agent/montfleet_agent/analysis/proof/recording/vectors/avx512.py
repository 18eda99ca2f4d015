"""AVX-512's arithmetic, on lanes of 32 and 64 bits, and masks that depend on an operand."""

import operator
from collections.abc import Callable
from functools import partial
from itertools import permutations, product

from montfleet_agent.analysis.native.avx512.moves import EVERY_LANE, MOVES, SUFFIXES, are_numbers, bits_of
from montfleet_agent.analysis.proof.nodes import BITS, Node
from montfleet_agent.analysis.proof.recording.lanes import Lanes, flattened, low_halves, split
from montfleet_agent.analysis.proof.recording.recorder import NodeByte, Recorder
from montfleet_agent.analysis.proof.recording.vectors.instruction import each, shift
from montfleet_agent.analysis.taint import Bytes

_WORD = 8
_DIGIT_BITS = 52
_TRUTH_TABLES = 0xF0, 0xCC, 0xAA  # Of the three sources of vpternlog.
_LOGIC = {"INT_AND": operator.and_, "INT_OR": operator.or_, "INT_XOR": operator.xor}

_Meaning = Callable[..., Bytes | None]  # It takes Lanes, and then the sources.


def computed(recorder: Recorder, name: str, kept: Bytes, mask: Bytes, *sources: Bytes) -> Bytes | None:
    """For one of NAMES. None, if this use of it has no meaning."""
    lanes = Lanes(recorder)
    if name in COMPARISONS:
        return _compared(recorder, COMPARISONS[name], *sources) if mask == EVERY_LANE else None
    if name in MOVES:
        lane, new = MOVES[name].lane, MOVES[name].meaning(len(kept), *sources)
    else:
        lane, new = _lane_size(name), MEANINGS[name](lanes, *sources)
    if new is None or mask == EVERY_LANE:
        return new
    pairs = enumerate(zip(split(new, lane), split(kept, lane), strict=True))
    return flattened([_chosen(recorder, mask[index // 8], index % 8, *pair) for index, pair in pairs])


def _lane_size(name: str) -> int:
    """The bytes that each bit of a mask stands for."""
    return SUFFIXES[name[-1]]


def _chosen(recorder: Recorder, byte: int, index: int, if_set: Bytes, if_clear: Bytes) -> Bytes:
    if bits := bits_of([byte], 8):
        return if_set if bits[index] else if_clear
    if type(byte) is NodeByte and byte.node.operation == BITS:  # So each lane depends on its own comparison alone.
        return recorder.select(recorder.bytes_of(byte.node.operands[index]), if_set, if_clear)
    return recorder.select(recorder.compute("INT_AND", ([byte], [1 << index]), 1), if_set, if_clear)


def _compared(recorder: Recorder, less: str, a: Bytes, b: Bytes, predicate: Bytes) -> Bytes | None:
    tests = "INT_EQUAL", less, f"{less}EQUAL", None
    if not (test := tests[predicate[0] % 4]):
        return None
    bits = [recorder.compute(test, pair, 1) for pair in zip(split(a, _WORD), split(b, _WORD), strict=True)]
    if predicate[0] & 4:
        bits = [recorder.compute("BOOL_NEGATE", [bit], 1) for bit in bits]
    return recorder.compute(BITS, bits + [[0]] * (8 - len(bits)), 1) + [0] * 7


def _multiply_add(is_high: bool, lanes: Lanes, sums: Bytes, a: Bytes, b: Bytes) -> Bytes:
    """It goes straight to the graph, since most of a kernel is this."""
    recorder, graph, mask = lanes.recorder, lanes.recorder.graph, (1 << _DIGIT_BITS) - 1
    cut = ("INT_RIGHT", _DIGIT_BITS) if is_high else ("INT_AND", mask)

    def digit(word: Node) -> Node:
        return graph.apply("INT_ZEXT", 2 * _WORD, graph.apply("INT_AND", _WORD, word, graph.constant(mask, _WORD)))

    def lane(total: Node, x: Node, y: Node) -> Bytes:
        whole = graph.apply("INT_MULT", 2 * _WORD, digit(x), digit(y))
        half = graph.apply(cut[0], whole.size, whole, graph.constant(cut[1], whole.size))
        return recorder.bytes_of(graph.apply("INT_ADD", _WORD, total, graph.piece(half, 0, _WORD)))

    return flattened(list(map(lane, *(map(recorder.node_of, split(vector, _WORD)) for vector in (sums, a, b)))))


def _bytes_at_bits(lanes: Lanes, starts: Bytes, vector: Bytes) -> Bytes | None:
    """Each byte is that of some rotation of its word. Most often one rotation gives all eight."""
    if not are_numbers(starts):
        return None
    result = []
    for word, its_starts in zip(split(vector, _WORD), split(starts, _WORD), strict=True):
        distances = [(start - 8 * index) % 64 for index, start in enumerate(its_starts)]
        rotations = {distance: _rotated_right(lanes, word, distance) for distance in dict.fromkeys(distances)}
        result += [rotations[distance][index] for index, distance in enumerate(distances)]
    return result


def _rotated_right(lanes: Lanes, word: Bytes, bits: int) -> Bytes:
    if not bits:
        return word
    low, high = lanes.shifted("INT_RIGHT", _WORD, word, [bits]), lanes.shifted("INT_LEFT", _WORD, word, [64 - bits])
    return lanes.each("INT_OR", _WORD, low, high)


def _and_not(lanes: Lanes, mask: Bytes, vector: Bytes) -> Bytes:
    return lanes.each("INT_AND", _WORD, vector, lanes.each("INT_NEGATE", _WORD, mask))


def _by_truth_table(lanes: Lanes, *sources: Bytes) -> Bytes | None:
    """Only a blend, or two plain operations."""
    *vectors, [table] = sources
    for (a, of_a), (b, of_b), (c, of_c) in permutations(zip(vectors, _TRUTH_TABLES, strict=True)):
        if table == (of_a & of_b) | (~of_a & of_c):
            return lanes.each("INT_OR", _WORD, lanes.each("INT_AND", _WORD, b, a), _and_not(lanes, a, c))
        for inner, outer in product(_LOGIC, repeat=2):
            if table == _LOGIC[outer](_LOGIC[inner](of_a, of_b), of_c):
                return lanes.each(outer, _WORD, lanes.each(inner, _WORD, a, b), c)
    return None


def _on_lanes_of(suffix: str) -> dict[str, _Meaning]:
    size = SUFFIXES[suffix]
    return {
        f"vpadd{suffix}": each("INT_ADD", size),
        f"vpsub{suffix}": each("INT_SUB", size),
        f"vpsll{suffix}": shift("INT_LEFT", size),
        f"vpsrl{suffix}": shift("INT_RIGHT", size),
        f"vpsra{suffix}": shift("INT_SRIGHT", size),
        f"vpand{suffix}": each("INT_AND", size),
        f"vpor{suffix}": each("INT_OR", size),
        f"vpxor{suffix}": each("INT_XOR", size),
        f"vpandn{suffix}": _and_not,
        f"vpternlog{suffix}": _by_truth_table,
    }


MEANINGS: dict[str, _Meaning] = {
    **_on_lanes_of("d"),
    **_on_lanes_of("q"),
    "vpmulld": each("INT_MULT", 4),
    "vpminud": lambda lanes, a, b: lanes.least(4, a, b),
    "vpmultishiftqb": _bytes_at_bits,
    "vpmuludq": lambda lanes, a, b: lanes.long_products(low_halves(a), low_halves(b)),
    "vpmadd52luq": partial(_multiply_add, False),
    "vpmadd52huq": partial(_multiply_add, True),
}
COMPARISONS = {"vpcmpuq": "INT_LESS", "vpcmpq": "INT_SLESS"}
NAMES = {*MOVES, *MEANINGS, *COMPARISONS}

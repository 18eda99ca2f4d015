"""Which operands take a path. Kernels compare words with constants, so that is a union of boxes of words' ranges."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby, pairwise
from typing import TypeVar

from montfleet_agent.analysis.proof.algebra.unknowns import Range
from montfleet_agent.analysis.proof.nodes import SELECT, Node, narrowest

Box = Mapping[Node, Range]  # In the order in which its words were compared.

_Word = TypeVar("_Word")

_TESTS_OF_TWO = {"INT_EQUAL", "INT_NOTEQUAL", "INT_LESS", "INT_LESSEQUAL", "INT_SLESS", "INT_SLESSEQUAL"}
_TESTS_OF_TWO |= {"INT_CARRY", "INT_SCARRY", "INT_SBORROW"}
_LOGIC = {"INT_AND", "INT_OR", "INT_XOR", "BOOL_NEGATE", "INT_ZEXT", "SUBPIECE", SELECT, *_TESTS_OF_TWO}


@dataclass(frozen=True)
class Region:
    boxes: Sequence[Box] = ({},)

    def __or__(self, other: "Region") -> "Region":
        return Region([*self.boxes, *other.boxes])

    def split_by(self, condition: Node) -> dict[bool, "Region"]:
        """Where it is zero, and where it is not. An empty part is left out."""
        parts: dict[bool, list[Box]] = {}
        for box in self.boxes:
            for part, value in _outcomes(condition, box) if _is_logic(condition) else _zero_or_not(condition, box):
                parts.setdefault(bool(value), []).append(part)
        return {holds: Region(boxes) for holds, boxes in parts.items()}

    def halves(self) -> tuple["Region", "Region"]:
        middle = len(self.boxes) // 2
        return Region(self.boxes[:middle]), Region(self.boxes[middle:])

    def contains(self, values: Mapping[Node, int]) -> bool:
        return any(all(low <= values[word] <= high for word, (low, high) in box.items()) for box in self.boxes)

    @property
    def words(self) -> list[Node]:
        return list(dict.fromkeys(word for box in self.boxes for word in box))


def pinned_in(boxes: Sequence[Mapping[_Word, Range]]) -> dict[_Word, int]:
    """The words that have one value throughout."""
    first, *others = boxes
    points = {word: each for word, each in first.items() if each.low == each.high}
    return {word: each.low for word, each in points.items() if all(box.get(word) == each for box in others)}


@lru_cache(maxsize=1024)
def _is_logic(node: Node) -> bool:
    """Whether it is decided by comparing words with constants."""
    if node.value is not None or _compared_word(node):
        return True
    return node.operation in _LOGIC and all(map(_is_logic, node.operands))


def _outcomes(node: Node, box: Box) -> Iterator[tuple[Box, int]]:
    """Parts of the box, and the node's value in each."""
    if node.value is not None:
        yield box, node.value
    elif compared := _compared_word(node):
        yield from _parts(box, compared[0], _steps_of(node))
    elif node.operation == SELECT:
        for part, condition in _outcomes(node.operands[0], box):
            yield from _outcomes(node.operands[1 if condition else 2], part)
    else:
        rows: list[tuple[Box, list[int]]] = [(box, [])]
        for operand in node.operands:
            rows = [(part, [*values, value]) for whole, values in rows for part, value in _outcomes(operand, whole)]
        yield from ((part, node.result(values)) for part, values in rows)


def _zero_or_not(word: Node, box: Box) -> Iterator[tuple[Box, int]]:
    word = narrowest(word)
    return _parts(box, word, [(Range(0, 0), 0), (Range(1, (1 << word.bits) - 1), 1)])


def _parts(box: Box, word: Node, steps: Sequence[tuple[Range, int]]) -> Iterator[tuple[Box, int]]:
    for step, value in steps:
        common = step.common_with(box.get(word, step))
        if common.low <= common.high:
            yield {**box, word: common}, value


@lru_cache(maxsize=1024)
def _compared_word(node: Node) -> tuple[Node, Node] | None:
    """And the constant. Flags are set by a difference, which is then compared with zero."""
    if node.operation not in _TESTS_OF_TWO:
        return None
    word, constant = sorted(node.operands, key=lambda each: each.value is not None)
    if constant.value is None or _is_logic(word):
        return None
    is_flag = constant.value == 0 and word.position == node.position
    if is_flag and word.operation in ("INT_ADD", "INT_SUB") and word.operands[1].value is not None:
        word, constant = word.operands
    return narrowest(word), constant


@lru_cache(maxsize=1024)
def _steps_of(comparison: Node) -> list[tuple[Range, int]]:
    """It can change only where its word, or the sum or difference with its constant, passes zero or changes sign."""
    compared = _compared_word(comparison)
    assert compared
    word, constant = compared
    size, number = 1 << constant.bits, constant.value or 0
    edges = {
        (start + half + after) % size for start in (0, number, -number) for half in (0, size // 2) for after in (0, 1)
    }
    ends = [*sorted(edge for edge in edges if edge < 1 << word.bits), 1 << word.bits]
    steps = []
    for value, run in groupby(pairwise(ends), key=lambda part: _value_at(comparison, word, part[0])):
        parts = list(run)
        steps.append((Range(parts[0][0], parts[-1][1] - 1), value))
    return steps


def _value_at(node: Node, word: Node, value: int) -> int:
    if node is word:
        return value
    return node.value if node.value is not None else node.result(_value_at(each, word, value) for each in node.operands)

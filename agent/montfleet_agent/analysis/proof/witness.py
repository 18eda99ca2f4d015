"""Looks for operands on which a failed proof's suspects do go wrong. Only a run on the device makes that a verdict."""

import random
from collections.abc import Callable, Iterator, Sequence

from montfleet_agent.analysis.proof.goal import Goal
from montfleet_agent.analysis.proof.nodes import Circuit, Node
from montfleet_agent.analysis.proof.recording.paths import Path
from montfleet_agent.analysis.taint import signed

_MOST_SUSPECTS = 4
_MOST_EVALUATIONS = 6_000_000  # Of nodes.
_NEWTON_STEPS = 6
_SIGNS = {"INT_ADD": 1, "INT_CARRY": 1, "INT_SUB": -1, "INT_LESS": -1}


def failing_operands(paths: Sequence[Path], blamed: Path, suspects: Sequence[Node], goal: Goal) -> list[int] | None:
    """A carry is lost when it ripples through a word. So one limb is solved for, to put a suspect sum at 0 or -1."""
    sums = [node for node in suspects[:_MOST_SUSPECTS] if node.operation in _SIGNS]
    if not sums or len(suspects) > _MOST_SUSPECTS:
        return None
    for numbers in _Search(blamed, sums, goal).solutions():
        if max(numbers) < goal.input_limit and any(_is_wrong(path, numbers, goal) for path in paths):
            return numbers
    return None


def _is_wrong(path: Path, numbers: Sequence[int], goal: Goal) -> bool:
    layout = goal.layout
    values = path.circuit.run(path.limbs_for(numbers, layout))
    result = layout.join([values[limb] for limb in path.result])
    return path.is_taken(values) and result % layout.modulus != layout.product(numbers[0], numbers[-1])


class _Search:
    def __init__(self, path: Path, sums: Sequence[Node], goal: Goal) -> None:
        self._path, self._layout = path, goal.layout
        self._circuits = {node: Circuit(node.operands) for node in sums}
        self._greatest = [self._layout.limb_mask] * (self._layout.limbs - 1)
        self._greatest.append(self._layout.split(goal.input_limit - 1)[-1])
        self._random = random.Random(1)
        self._left = _MOST_EVALUATIONS

    def solutions(self) -> Iterator[list[int]]:
        while self._left > 0:
            node, density = self._random.choice(list(self._circuits)), self._random.uniform(0.4, 1.2)
            limbs = {
                limb: self._draw(greatest) if self._random.random() < density else 0
                for operand in self._path.operands
                for limb, greatest in zip(operand, self._greatest, strict=True)
            }
            if self._aim(node, limbs, free=self._random.choice(list(limbs))):
                self._left -= len(self._path.circuit.nodes)
                yield [self._layout.join([limbs[limb] for limb in operand]) for operand in self._path.operands]

    def _draw(self, greatest: int) -> int:
        is_uniform = self._random.random() < 0.6
        return self._random.randint(0 if is_uniform else max(0, greatest - 4), greatest)

    def _aim(self, node: Node, limbs: dict[Node, int], free: Node) -> bool:
        """Changes the free limb."""
        (a, b), circuit = node.operands, self._circuits[node]
        target = self._random.choice((0, 0, -1))

        def miss(limb: int) -> int:
            limbs[free] = limb & self._layout.limb_mask
            self._left -= len(circuit.nodes) + len(limbs)
            values = circuit.run(limbs)
            return (values[a] + _SIGNS[node.operation] * values[b] - target) % (1 << a.bits)

        step = 1 << self._random.choice((0, a.bits // 3, 2 * a.bits // 3))
        return _solve(miss, limbs[free], step, a.bits)


def _solve(miss: Callable[[int], int], guess: int, step: int, bits: int) -> bool:
    """Newton's method: modulo 2^bits for a step of 1, which suits a low half, and else as for a high half."""
    error = miss(guess)
    slope = (miss(guess + step) - error) % (1 << bits)
    for _ in range(_NEWTON_STEPS if slope else 0):
        if step > 1:
            guess -= signed(error, bits) * step // signed(slope, bits)
        elif error % (twos := slope & -slope) == 0:  # A square doubles its products, so its slopes are even.
            guess -= error // twos * pow(slope // twos, -1, 1 << bits)
        previous, error = error, miss(guess)
        if not error or not _is_closer(error, previous, step, bits):
            break
    return not error


def _is_closer(error: int, previous: int, step: int, bits: int) -> bool:
    if step == 1:
        return error & -error > previous & -previous
    return abs(signed(error, bits)) < abs(signed(previous, bits)) // 4

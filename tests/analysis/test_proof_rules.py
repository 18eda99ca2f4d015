"""Random programs on words of one and two bytes, where every rare carry is common."""

import functools
import itertools
import operator
import random
from contextlib import suppress

import pytest

from montfleet_agent.analysis.proof import doubles
from montfleet_agent.analysis.proof.algebra import simplex
from montfleet_agent.analysis.proof.algebra.polynomials import GiveUp
from montfleet_agent.analysis.proof.algebra.unknowns import Budget, Range
from montfleet_agent.analysis.proof.cases import cases_of
from montfleet_agent.analysis.proof.comparisons import assume_region
from montfleet_agent.analysis.proof.goal import Goal
from montfleet_agent.analysis.proof.graph import Graph
from montfleet_agent.analysis.proof.nodes import FROM_INTEGER, FUSED, JOIN, LIMB, SELECT, Circuit, Node
from montfleet_agent.analysis.proof.products import Path
from montfleet_agent.analysis.proof.regions import Region
from montfleet_core.suite.layout import Layout
from tests.support.shadow import check_cases

LAYOUT = Layout(modulus=0xC35B, limb_bits=8, limbs=2)
EDGES = [0, 1, 2, 0x7F, 0x80, 0xFE, 0xFF, 0x0F, 0xF0, 0x5B]
ARITHMETIC = ["INT_ADD", "INT_ADD", "INT_SUB", "INT_SUB", "INT_MULT", "INT_AND", "INT_OR", "INT_XOR"]
TESTS = ["INT_CARRY", "INT_LESS", "INT_LESSEQUAL", "INT_SLESS", "INT_SLESSEQUAL", "INT_EQUAL", "INT_NOTEQUAL"]
TESTS += ["INT_CARRY", "INT_LESS", "INT_SCARRY", "INT_SBORROW"]


class RandomProgram:
    """Each word is made twice: simplified, and just as it was written."""

    def __init__(self, draw):
        self.draw, self.graph = draw, Graph()
        self.limbs = [self.graph.unknown(LIMB, 1) for _ in range(4)]
        self.written = {limb: limb for limb in self.limbs}
        self.pairs, self.flags = [], []
        for _ in range(draw.randint(3, 9)):
            self.add_a_step()

    def word(self):
        return self.draw.choice([node for node in self.written if node.size == 1][-6:])

    def constant(self, value, size=1):
        node = self.graph.constant(value, size)
        return self.written.setdefault(node, node)

    def apply(self, operation, size, *operands):
        node = self.graph.apply(operation, size, *operands)
        plain = Node(10**6 + len(self.pairs), operation, size, operands, 0)
        self.pairs.append((node, plain))
        return self.written.setdefault(node, node)

    def add_a_step(self):
        draw, apply, a = self.draw, self.apply, self.word()
        b = self.constant(draw.choice(EDGES)) if draw.random() < 0.3 else self.word()
        match draw.randrange(12):
            case 0 | 1 | 2:
                apply(draw.choice(ARITHMETIC), 1, a, b)
            case 3:
                self.flags.append(apply(draw.choice(TESTS), 1, a, b))
            case 4:
                total = apply(draw.choice(["INT_ADD", "INT_SUB"]), 1, a, b)
                self.flags.append(apply(draw.choice(TESTS), 1, *draw.sample([total, a, self.constant(0)], 2)))
            case 5:
                apply(draw.choice(["INT_LEFT", "INT_RIGHT", "INT_SRIGHT"]), 1, a, self.constant(draw.randrange(10)))
            case 6:
                apply(draw.choice(["INT_2COMP", "INT_NEGATE"]), 1, a)
            case 7:
                apply(SELECT, 1, draw.choice(self.flags or [a]), self.word(), b)
            case 8:
                apply("SUBPIECE", 1, self.double_word(a, b), self.constant(draw.randrange(2), 4))
            case 9:
                self.sum_of_three(a, b)
            case 10:
                apply("INT_XOR", 1, apply("INT_AND", 1, apply("INT_XOR", 1, a, b), self.word()), b)
            case 11:
                self.flags.append(apply(draw.choice(TESTS), 1, a, self.constant(draw.choice(EDGES))))

    def sum_of_three(self, a, b):
        """Its carry is taken as C takes it, and as compilers do for two words. So is ARM's for a difference."""
        apply, carry = self.apply, self.apply("INT_CARRY", 1, self.word(), self.word())
        first, second, third = self.draw.sample([a, b, carry], 3)
        total, term = apply("INT_ADD", 1, apply("INT_ADD", 1, first, second), third), self.draw.choice([a, b, carry])
        apply(SELECT, 1, apply("INT_EQUAL", 1, total, term), carry, apply("INT_LESS", 1, total, term))
        apply("INT_OR", 1, apply("INT_LESS", 1, b, a), apply("INT_LESS", 1, apply("INT_SUB", 1, a, b), carry))

    def double_word(self, a, b):
        wide = [self.apply(self.draw.choice(["INT_ZEXT", "INT_ZEXT", "INT_SEXT"]), 2, each) for each in (a, b)]
        match self.draw.randrange(3):
            case 0:
                return self.apply(self.draw.choice(ARITHMETIC), 2, *wide)
            case 1:
                pair = self.apply("INT_OR", 2, self.apply("INT_LEFT", 2, wide[0], self.constant(8)), wide[1])
                return self.apply("INT_RIGHT", 2, pair, self.constant(self.draw.randrange(10)))
        return self.apply(JOIN, 2, a, b)

    def operands(self):
        while True:
            limbs = [self.draw.choice([*EDGES, 0xC3, *self.draw.randbytes(5)]) for _ in self.limbs]
            if max(LAYOUT.join(limbs[:2]), LAYOUT.join(limbs[2:])) < LAYOUT.modulus:
                yield dict(zip(self.limbs, limbs, strict=True))


def check_program(seed):
    """Returns whether the prover got through it."""
    program = RandomProgram(draw := random.Random(seed))
    conditions = [each for each in (*program.flags, program.word()) if each.value is None and draw.random() < 0.5]
    both_ways = Circuit(itertools.chain(program.written, *program.pairs))
    runs = [both_ways.run(limbs) for limbs in itertools.islice(program.operands(), 25)]
    assert all(words[node] == words[plain] for words in runs for node, plain in program.pairs), seed
    product = []
    for turns, region in regions_of(conditions, draw):
        product.append(Path([program.limbs[:2], program.limbs[2:]], list(program.written), region))
        assert all(
            region.contains(words) == (tuple(bool(words[each]) for each in conditions) in turns) for words in runs
        )
    return check_product(product, LAYOUT, runs, splits_masks=seed % 2)


def regions_of(conditions, draw):
    """The ways through the branches, merged at random into two paths."""
    ways = {(): Region()}
    for condition in conditions:
        ways = {
            (*turns, holds): part for turns, each in ways.items() for holds, part in each.split_by(condition).items()
        }
    paths = {}
    for turns in ways:
        paths.setdefault(draw.randrange(2), []).append(turns)
    return [(merged, functools.reduce(operator.or_, map(ways.get, merged))) for merged in paths.values()]


def check_product(product, layout, runs, splits_masks=False):
    with suppress(GiveUp):
        cases = {path: [] for path in product}
        for path, case in cases_of(
            product, Goal(layout, layout.modulus, layout.modulus), Budget(200_000), splits_masks
        ):
            with suppress(simplex.Impossible):
                assume_region(within := case.copy(), path.region, layout)
                cases[path].append(within)
        for path, words in itertools.product(product, runs):
            if path.is_taken(words):
                check_cases(path, cases[path], words)
        return True
    return False


def test_every_rule_tells_the_truth():
    assert sum(map(check_program, range(600))) > 500


def check_doubles(seed):
    """Returns how many roundings fell between two powers of two."""
    draw, graph = random.Random(seed), Graph()
    bits = draw.choice([26, 51, 55])
    layout, limbs = Layout(2 ** (2 * bits) - 1, bits, 2), [graph.unknown(LIMB, 8) for _ in range(4)]
    bases = [0, 1, -1, 2, 2**52, -(2**52), 3 * 2**51, 2 ** (52 + bits), 2 ** (52 + bits) + 2**52, 5 * 2 ** (2 * bits)]
    constants = [graph.constant(doubles.bits_of(each), 8) for each in bases]
    roundings = [graph.constant(each, 8) for each in (doubles.TO_NEAREST, doubles.TOWARDS_ZERO)]
    reals = [graph.apply(FROM_INTEGER, 8, limb, draw.choice(roundings)) for limb in limbs[:3]]
    reals.append(graph.apply("INT_OR", 8, limbs[3], constants[4]))
    for _ in range(6):
        operands = draw.choice(reals), draw.choice(reals[:4] + constants[:4]), draw.choice(reals[4:] + constants)
        reals.append(graph.apply(FUSED, 8, *operands, draw.choice(roundings)))
    edges = [0, 1, 3, 2 ** (bits - 1), 2 ** (bits - 1) + 1, 2**bits - 2]
    path = Path([limbs[:2], limbs[2:]], reals)
    circuit = Circuit([*limbs, *reals])
    runs = [
        circuit.run({each: draw.choice([*edges, *map(draw.getrandbits, [bits] * 3)]) for each in limbs})
        for _ in range(20)
    ]
    [(_, case), *_] = cases_of([path], Goal(layout, layout.modulus, layout.modulus), Budget(10**6), False)
    assert check_product([path], layout, runs)
    return len(case.origins.rounded)


def test_every_rule_of_doubles_tells_the_truth():
    assert sum(map(check_doubles, range(200))) > 50


@pytest.mark.parametrize("seed", range(3))
def test_the_simplex_never_excludes_a_solution(seed):
    draw = random.Random(seed).randint
    for _ in range(200):
        ranges = [Range(low := draw(-2, 1), low + draw(0, 3)) for _ in range(4)]
        objective, *equations = ([draw(-4, 4) for _ in range(5)] for _ in range(draw(1, 3)))
        points = itertools.product(*(range(low, high + 1) for low, high in ranges), [1])
        sums = [[sum(map(int.__mul__, row, point)) for row in (objective, *equations)] for point in points]
        reached = [value for value, *rest in sums if not any(rest)]
        if reached:
            assert simplex.greatest(objective, equations, ranges, Budget(10**6)) >= max(reached)

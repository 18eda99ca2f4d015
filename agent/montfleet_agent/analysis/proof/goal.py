"""What must hold in each case: z * R is the operation's formula mod p, z is within its bound, and each limb fits."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TypeVar

from montfleet_agent.analysis.proof import residue
from montfleet_agent.analysis.proof.algebra.polynomials import Monomial
from montfleet_agent.analysis.proof.algebra.values import Value, joined
from montfleet_agent.analysis.proof.case import Case
from montfleet_agent.analysis.proof.nodes import Node
from montfleet_agent.analysis.proof.products import Path
from montfleet_core.operations import Op
from montfleet_core.suite.layout import Layout

_Number = TypeVar("_Number", int, Value)


class NotShown(Exception):
    def __init__(
        self, what: str, path: Path, suspects: Sequence[Node] = (), left_over: Collection[Monomial] = ()
    ) -> None:
        super().__init__(what)
        self.path, self.suspects, self.left_over = path, suspects, left_over


@dataclass(frozen=True)
class Goal:
    layout: Layout
    input_limit: int
    output_limit: int
    op: Op = Op.MUL

    def arguments(self, operands: Sequence[_Number]) -> tuple[Sequence[_Number], Sequence[_Number]]:
        """x and y, from a path's operands."""
        widths = self.op.definition.widths
        return operands[: widths.x], operands[widths.x :] or operands

    def show(self, case: Case, path: Path) -> None:
        """Raises NotShown, or Impossible."""
        limbs, bits = [case.unsigned(each) for each in path.result], self.layout.limb_bits
        xs, ys = self.arguments([joined([case.values[each] for each in operand], bits) for operand in path.operands])
        z = joined(limbs, bits)
        formula = self.op.definition.formula
        assert formula
        self._show_residue(case, path, z * self.layout.scale - formula(self.layout, xs, ys)[path.part])

        facts = case.words.facts
        facts.assume_deductions()
        z = facts.tightened(z, uses_input_bound=True)
        if z.high >= self.output_limit:  # The simplex may have taken the product apart, and lost its bound.
            for x, y in product(xs, ys):
                facts.assume_between(x * y, 0, (self.input_limit - 1) ** 2)
            z = facts.tightened(z, uses_input_bound=True)
        if z.high >= self.output_limit:
            raise NotShown("the residue is right, but its bound was not shown", path)
        for limb, node in zip(limbs[:-1], path.result, strict=False):  # The bound of z covers the last.
            if limb.high > self.layout.limb_mask and facts.tightened(limb).high > self.layout.limb_mask:
                raise NotShown("a limb of the result may be too wide", path, [node])
        for word, repacked in path.repacked:
            if not _are_alike(case, word, repacked):
                raise NotShown("leaves a word that packing the result may not give", path, [word])

    def _show_residue(self, case: Case, path: Path, error: Value) -> None:
        if not (rest := residue.left_over(case.words, error, self.layout.modulus)):
            return
        origins = case.origins
        left_over = sorted({each for monomial in rest for each in monomial if each in origins.nodes})
        if opaque := [each for each in left_over if each in origins.opaque]:
            raise NotShown("is not modelled", path, [origins.nodes[opaque[0]]])
        suspects = list(dict.fromkeys(origins.nodes[each] for each in left_over))
        what = "has a carry that is not accounted for" if suspects else "the residue was not shown"
        raise NotShown(what, path, suspects, rest.keys())


def _are_alike(case: Case, one: Node, other: Node) -> bool:
    """Doubles of one value differ at most in the sign of zero, and no proof reads the bits of what may be zero."""
    if one in case.reals and other in case.reals:
        a, b = case.reals[one], case.reals[other]
        return not (a.error or b.error) and _is_zero(case, a.value - b.value)
    return one is other or _is_zero(case, case.unsigned(one) - case.unsigned(other))


def _is_zero(case: Case, value: Value) -> bool:
    value = case.words.facts.tightened(value)
    return value.low == value.high == 0

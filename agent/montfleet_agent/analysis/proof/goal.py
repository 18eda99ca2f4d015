"""What must hold at the end of each case: z * R = x * y modulo p, z is within its bound, and each limb fits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from montfleet_agent.analysis.proof.algebra import polynomials
from montfleet_agent.analysis.proof.algebra.polynomials import ONE, Monomial, Polynomial
from montfleet_agent.analysis.proof.algebra.values import Value
from montfleet_agent.analysis.proof.case import Case
from montfleet_agent.analysis.proof.nodes import Node
from montfleet_agent.analysis.proof.recording.paths import Path
from montfleet_core.suite.layout import Layout


class NotShown(Exception):
    def __init__(self, what: str, suspects: Sequence[Node] = ()) -> None:
        super().__init__(what)
        self.suspects = suspects


@dataclass(frozen=True)
class Goal:
    layout: Layout
    input_limit: int
    output_limit: int

    def show(self, case: Case, path: Path) -> None:
        """Raises NotShown, or Impossible."""
        limbs = [case.unsigned(each) for each in path.result]
        x, y = (self._joined([case.values[each] for each in path.operands[index]]) for index in (0, -1))
        z = self._joined(limbs)
        self._show_residue(case, z * self.layout.radix - x * y)

        facts = case.words.facts
        facts.assume_deductions()
        if facts.tightened(z, uses_input_bound=True).high >= self.output_limit:
            raise NotShown("the residue is right, but its bound was not shown")
        for limb, node in zip(limbs[:-1], path.result, strict=False):  # The bound of z covers the last.
            if limb.high > self.layout.limb_mask and facts.tightened(limb).high > self.layout.limb_mask:
                raise NotShown("a limb of the result may be too wide", [node])

    def _joined(self, limbs: Sequence[Value]) -> Value:
        total = limbs[0]
        for place, limb in enumerate(limbs[1:], start=1):
            total = total.plus(limb, 1 << place * self.layout.limb_bits)
        return total

    def _show_residue(self, case: Case, error: Value) -> None:
        facts = case.words.facts
        zeros = [each.by_carries for each in (*facts.assumed, *facts.deduced)]
        facts.unknowns.budget.spend(len(zeros) * sum(map(len, zeros)) // 4)
        rest = _reduced_by(error.by_carries, zeros, self.layout.modulus)
        if rest and not self._bounds_cancel(case, rest):
            left_over = sorted({each for monomial in rest for each in monomial if each in case.origins.nodes})
            if opaque := [each for each in left_over if each in case.origins.opaque]:
                raise NotShown("is not modelled", [case.origins.nodes[opaque[0]]])
            suspects = list(dict.fromkeys(case.origins.nodes[each] for each in left_over))
            raise NotShown(
                "has a carry that is not accounted for" if suspects else "the residue was not shown", suspects
            )

    def _bounds_cancel(self, case: Case, rest: Polynomial) -> bool:
        """Whether it is a multiple of a sum of carries, which bounds pin to zero."""
        modulus, cuts = self.layout.modulus, case.words.cuts
        leading = rest[max(rest)]
        if math.gcd(leading, modulus) != 1 or not all(
            len(each) == 1 and each[0] in cuts for each in rest.keys() - {ONE}
        ):
            return False
        inverse, total = pow(leading, -1, modulus), case.words.number(0)
        for monomial, coefficient in rest.items():
            smallest = (coefficient * inverse + modulus // 2) % modulus - modulus // 2
            total = total.plus(cuts[monomial[0]].carry if monomial else case.words.number(1), smallest)
        total = case.words.facts.tightened(total, uses_input_bound=True)
        return total.low == total.high == 0


def _reduced_by(polynomial: Polynomial, zeros: Sequence[Polynomial], modulus: int) -> Polynomial:
    """Gaussian elimination. The result is congruent to the polynomial wherever all the zeros are zero."""
    pivots: dict[Monomial, Polynomial] = {}

    def eliminated(row: Polynomial) -> Polynomial:
        row = polynomials.modulo(row, modulus)
        for monomial, pivot in pivots.items():
            if monomial in row:
                row = polynomials.modulo(polynomials.added(row, pivot, -row[monomial]), modulus)
        return row

    for row in map(eliminated, zeros):
        leading = max(row, default=ONE)
        if leading and math.gcd(row[leading], modulus) == 1:
            pivots[leading] = polynomials.modulo(polynomials.added({}, row, pow(row[leading], -1, modulus)), modulus)
    return eliminated(polynomial)

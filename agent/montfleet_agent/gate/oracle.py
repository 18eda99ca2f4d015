"""Judges a kernel's results against Python's integers."""

from collections.abc import Sequence
from dataclasses import replace

from montfleet_agent.gate.inputs import Row
from montfleet_core.judging.checks import Counterexample
from montfleet_core.operations import Op
from montfleet_core.suite.contract import Contract
from montfleet_core.suite.layout import Layout


class Wrong(Exception):
    """A build gave a wrong answer."""

    def __init__(self, reason: str, counterexample: Counterexample) -> None:
        super().__init__(reason)
        self.reason, self.counterexample = reason, counterexample


def first_flaw(contract: Contract, limbs: Sequence[int], expected: int, width: int) -> str | None:
    """Among the first `width` elements of an argument."""
    if width == 1:
        return flaw(contract, limbs[: contract.layout.limbs], expected)
    pairs = zip(_limbs_by_element(contract.layout, limbs), contract.layout.elements(expected, width), strict=False)
    return next(filter(None, (flaw(contract, *pair) for pair in pairs)), None)


def counterexample(
    layout: Layout, op: Op, call: str, family: str, x: int, y: int, expected: int, limbs: Sequence[int], width: int
) -> Counterexample:
    """`width` is that of the result."""
    widths = op.definition.widths
    numbers = {
        "x": layout.elements(x, widths.x),
        "y": layout.elements(y, widths.y) or layout.elements(x, widths.x),
        "expected": layout.elements(expected, width),
        "returned": list(map(layout.join, _limbs_by_element(layout, limbs)[:width])),
    }
    texts = {name: ", ".join(map(hex, elements)) for name, elements in numbers.items()}
    return Counterexample(op=op, call=call, family=family, **texts)


def _limbs_by_element(layout: Layout, limbs: Sequence[int]) -> list[Sequence[int]]:
    return [limbs[start : start + layout.limbs] for start in range(0, len(limbs), layout.limbs)]


def flaw(contract: Contract, limbs: Sequence[int], expected: int) -> str | None:
    """What is wrong with a result, if anything. The right residue is not enough."""
    layout = contract.layout
    if max(limbs) > layout.limb_mask:
        return f"returns a limb of more than {layout.limb_bits} bits"
    returned = layout.join(limbs)
    if returned % layout.modulus != expected:
        return "returns a wrong value"
    if returned >= contract.output_limit:
        bound = contract.output_limit / layout.modulus
        return f"returns the right residue, but not below {'' if bound == 1 else f'{bound:.4g}'}p"
    return None


def hint_at_form(layout: Layout, rows: Sequence[Row], results: Sequence[Sequence[int]]) -> str:
    """For a kernel that looks right in the form that it does not declare."""
    other = replace(layout, is_plain=not layout.is_plain)
    if (other.scale - layout.scale) % layout.modulus == 0:
        return ""
    pairs = zip(rows, results, strict=True)
    matches = sum(layout.join(limbs) % layout.modulus == other.product(x, y) != 0 for (_, x, y), limbs in pairs)
    if 2 * matches <= len(rows):
        return ""
    if other.is_plain:
        return '. Its results are x*y mod p, with no division by R: if that is meant, set form = "plain" in kernel.toml'
    return '. Its results are Montgomery products: if that is meant, take form = "plain" out of kernel.toml'

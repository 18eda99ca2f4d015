"""Judges a kernel's results against Python's integers."""

from collections.abc import Sequence

from montfleet_core.judging.checks import Counterexample
from montfleet_core.suite.contract import Contract


class Wrong(Exception):
    """A build gave a wrong answer."""

    def __init__(self, reason: str, counterexample: Counterexample) -> None:
        super().__init__(reason)
        self.reason, self.counterexample = reason, counterexample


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

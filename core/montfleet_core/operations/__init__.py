"""The operations that kernels offer. Each has a module, which knows its arithmetic."""

from enum import StrEnum

from montfleet_core.operations import mul, sqr


class Op(StrEnum):
    MUL = "mul"
    SQR = "sqr"

    def chain_end(self, modulus: int, x: int, y: int, calls: int) -> tuple[int, int]:
        """What an even number of chained calls leaves in x and y. All are plain residues, not in Montgomery form."""
        return _CHAIN_ENDS[self](modulus, x, y, calls)


_CHAIN_ENDS = {Op.MUL: mul.chain_end, Op.SQR: sqr.chain_end}

"""The table of operations. Each has a module. docs/architecture.md says how to add one."""

from enum import StrEnum
from functools import lru_cache

from montfleet_core.operations import add, butterfly, fp2_mul, fp2_sqr, inverse, mul, sqr, sub, sum_of_products
from montfleet_core.operations.operation import Operation


class Op(StrEnum):
    """Machine code knows each by its place here, so a new one goes last."""

    definition: Operation

    MUL = "mul", mul.OPERATION
    SQR = "sqr", sqr.OPERATION
    ADD = "add", add.OPERATION
    SUB = "sub", sub.OPERATION
    BUTTERFLY = "butterfly", butterfly.OPERATION
    SUM_OF_PRODUCTS = "sum_of_products", sum_of_products.OPERATION
    FP2_MUL = "fp2_mul", fp2_mul.OPERATION
    FP2_SQR = "fp2_sqr", fp2_sqr.OPERATION
    INVERSE = "inverse", inverse.OPERATION

    def __new__(cls, name: str, definition: Operation | None = None) -> "Op":
        member = str.__new__(cls, name)
        assert definition
        member._value_, member.definition = name, definition
        return member

    @classmethod
    def of_entry(cls, entry: str) -> "Op":
        return cls(entry.removeprefix("mont_").removesuffix("_batch"))

    @property
    def entry(self) -> str:
        return f"mont_{self}"

    @property
    def number(self) -> int:
        return list(Op).index(self)

    @property
    def is_product(self) -> bool:
        return self in PRODUCTS

    def serves(self, modulus: int) -> bool:
        return not self.definition.needs_prime or _seems_prime(modulus)


PRODUCTS = Op.MUL, Op.SQR  # Every kernel has these, if only as a square by its product.
FURTHER_OPS = tuple(op for op in Op if op not in PRODUCTS)  # A manifest offers each by its name.


@lru_cache(maxsize=256)
def _seems_prime(number: int) -> bool:
    """Miller and Rabin's test."""
    twos = ((number - 1) & (1 - number)).bit_length() - 1
    for base in 2, 3, 5, 7, 11:
        root = pow(base, number >> twos, number)
        if base != number and root != 1 and all(pow(root, 1 << k, number) != number - 1 for k in range(twos)):
            return False
    return True

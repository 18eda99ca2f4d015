"""Polynomials with whole coefficients, in numbered unknowns. None is changed once it is made."""

from collections import defaultdict

Monomial = tuple[int, ...]  # The numbers of its unknowns, in order.
Polynomial = dict[Monomial, int]  # No coefficient is zero.

ONE: Monomial = ()


class GiveUp(Exception):
    """The method goes no further. That says nothing against the build."""


def constant(number: int) -> Polynomial:
    return {ONE: number} if number else {}


def is_constant(polynomial: Polynomial) -> bool:
    return len(polynomial) == (ONE in polynomial)


def added(a: Polynomial, b: Polynomial, factor: int = 1) -> Polynomial:
    """a + factor * b."""
    result = a.copy()
    for monomial, coefficient in b.items():
        if total := result.get(monomial, 0) + factor * coefficient:
            result[monomial] = total
        else:
            result.pop(monomial, None)
    return result


def multiplied(a: Polynomial, b: Polynomial) -> Polynomial:
    result = defaultdict[Monomial, int](int)
    for left, factor in a.items():
        for right, coefficient in b.items():
            result[tuple(sorted(left + right))] += factor * coefficient
    return {monomial: coefficient for monomial, coefficient in result.items() if coefficient}


def substituted(polynomial: Polynomial, values: dict[Monomial, int]) -> Polynomial:
    rest = {monomial: coefficient for monomial, coefficient in polynomial.items() if monomial not in values}
    return added(rest, constant(sum(polynomial.get(monomial, 0) * value for monomial, value in values.items())))


def shifted_right(polynomial: Polynomial, bits: int) -> Polynomial:
    """Raises GiveUp unless that is exact."""
    mask = (1 << bits) - 1
    if any(coefficient & mask for coefficient in polynomial.values()):
        raise GiveUp("a quotient could not be written exactly")
    return {monomial: coefficient >> bits for monomial, coefficient in polynomial.items()}


def modulo(polynomial: Polynomial, modulus: int) -> Polynomial:
    return {monomial: rest for monomial, coefficient in polynomial.items() if (rest := coefficient % modulus)}


def low_bits(polynomial: Polynomial, bits: int) -> Polynomial:
    mask = (1 << bits) - 1
    return {monomial: rest for monomial, coefficient in polynomial.items() if (rest := coefficient & mask)}

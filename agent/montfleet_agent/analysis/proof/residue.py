"""Shows that a value is a multiple of the modulus, or says which unknowns stand in the way."""

import math
from collections.abc import Callable, Iterable, Sequence

from montfleet_agent.analysis.proof.algebra import polynomials
from montfleet_agent.analysis.proof.algebra.polynomials import ONE, Monomial, Polynomial
from montfleet_agent.analysis.proof.algebra.values import Value
from montfleet_agent.analysis.proof.algebra.words import Cut, Words

_FEW_UNKNOWNS = 8


def left_over(words: Words, error: Value, modulus: int) -> Polynomial:
    """What remains of it, by carries. Nothing, if it is a multiple. Raises Impossible."""
    rest = _rest_by_carries(words, error, modulus)
    if rest and len(rest) <= _FEW_UNKNOWNS:
        words.pin_carries(sorted(rest))
        rest = _rest_by_carries(words, error, modulus)
    if not rest or _is_pinned_to_zero(words, rest, modulus, lambda cut: cut.carry, unit=max(rest)):
        return {}
    return {} if _dropped_words_cancel(words, error, modulus) else rest


def _rest_by_carries(words: Words, error: Value, modulus: int) -> Polynomial:
    """Which unknowns are left depends on which are eliminated. The fewer, the likelier that they are to blame."""
    zeros = [each.by_carries for each in words.facts.zeros]
    rest = _reduced_by(words, error.by_carries, zeros, modulus, pivot=min)
    return rest and min(rest, _reduced_by(words, error.by_carries, zeros, modulus, pivot=max), key=len)


def _dropped_words_cancel(words: Words, error: Value, modulus: int) -> bool:
    """A kernel may leave out a low product that could only round a sum up. The words that it drops then add to zero."""
    rest = _reduced_by(words, error.by_words, [each.by_words for each in words.facts.zeros], modulus, pivot=min)
    units = rest.keys() - {ONE} if len(rest) <= _FEW_UNKNOWNS else ()
    return any(_is_pinned_to_zero(words, rest, modulus, lambda cut: cut.word, unit) for unit in sorted(units))


def _is_pinned_to_zero(
    words: Words, rest: Polynomial, modulus: int, meaning: Callable[[Cut], Value], unit: Monomial
) -> bool:
    """It is scaled so that the unit counts once. It must then be a multiple of more than its bounds can reach."""
    if math.gcd(rest[unit], modulus) != 1 or not all(words.cut_of(each) for each in rest.keys() - {ONE}):
        return False
    inverse, total = pow(rest[unit], -1, modulus), words.number(0)
    for monomial, coefficient in rest.items():
        smallest = (coefficient * inverse + modulus // 2) % modulus - modulus // 2
        total = total.plus(meaning(cut) if (cut := words.cut_of(monomial)) else words.number(1), smallest)
    total = words.facts.tightened(total, uses_input_bound=True)
    return max(-total.low, total.high) < 1 << total.trailing_zeros


def _reduced_by(
    words: Words,
    polynomial: Polynomial,
    zeros: Sequence[Polynomial],
    modulus: int,
    pivot: Callable[[Iterable[Monomial]], Monomial],
) -> Polynomial:
    """Gaussian elimination. The result is congruent to the polynomial wherever all the zeros are zero."""
    words.facts.unknowns.budget.spend(len(zeros) * sum(map(len, zeros)) // 4)
    pivots: dict[Monomial, Polynomial] = {}

    def eliminated(row: Polynomial) -> Polynomial:
        row = polynomials.modulo(row, modulus)
        for monomial, zero in pivots.items():
            if factor := row.get(monomial):
                _subtract(row, zero, factor, modulus)
        return row

    for row in map(eliminated, zeros):
        leading = pivot(row.keys() - {ONE} or {ONE})
        if leading and math.gcd(row[leading], modulus) == 1:
            pivots[leading] = polynomials.modulo(polynomials.added({}, row, pow(row[leading], -1, modulus)), modulus)
    return eliminated(polynomial)


def _subtract(row: Polynomial, other: Polynomial, factor: int, modulus: int) -> None:
    """In place, since a long row meets many short ones."""
    for monomial, coefficient in other.items():
        if rest := (row.get(monomial, 0) - factor * coefficient) % modulus:
            row[monomial] = rest
        else:
            row.pop(monomial, None)

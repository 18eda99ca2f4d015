"""Formulas: the exact arithmetic with which a manifest derives constants, bounds and conditions.

The syntax is a corner of Python's. Formulas come from submitted branches, so they are interpreted here,
within limits on size and steps, and never handed to `eval`.
"""

import ast
import math
import operator
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import lru_cache
from typing import Any

MAX_LENGTH = 500
MAX_BITS = 16_384
MAX_ITEMS = 256
MAX_STEPS = 5_000


class FormulaError(ValueError):
    pass


def _bits(number: int | Fraction) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def _power(base: int | Fraction, exponent: int) -> Fraction:
    if (_bits(base) - 1) * abs(operator.index(exponent)) > MAX_BITS:
        raise FormulaError(f"a power has over {MAX_BITS} bits")
    return Fraction(base) ** exponent


def _range(*bounds: int) -> list[int]:
    if len(span := range(*bounds)) > MAX_ITEMS:
        raise FormulaError(f"a range has over {MAX_ITEMS} items")
    return list(span)


_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: Fraction,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.USub: operator.neg,
    ast.Not: operator.not_,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "bits": _bits,
    "ceil": math.ceil,
    "floor": math.floor,
    "inverse": lambda value, modulus: pow(value, -1, modulus),
    "len": len,
    "max": max,
    "min": min,
    "range": _range,
    "sum": lambda items: sum(items),
}


@lru_cache(maxsize=4096)
def parse(formula: str) -> ast.expr:
    if len(formula) > MAX_LENGTH:
        raise FormulaError(f"a formula has at most {MAX_LENGTH} characters")
    try:
        return ast.parse(f"({formula})", mode="eval").body
    except (SyntaxError, ValueError) as error:
        raise FormulaError(f"{formula!r} is not a formula: {error.args[0]}") from None


def evaluate(formula: str, names: Mapping[str, Any]) -> Any:
    """An integer, a fraction, a truth value or a list of those. `names` may hold further functions."""
    try:
        return _Interpreter().value(parse(formula), {**_FUNCTIONS, **names})
    except (ArithmeticError, AttributeError, IndexError, RecursionError, TypeError, ValueError) as error:
        raise FormulaError(f"cannot work out {formula!r}: {error}") from None


class _Interpreter:
    def __init__(self) -> None:
        self._steps = 0

    def value(self, node: ast.expr, names: Mapping[str, Any]) -> Any:
        result = self._reduce(node, names)
        if isinstance(result, int | Fraction):
            if _bits(result) > MAX_BITS:
                raise FormulaError(f"a number has over {MAX_BITS} bits")
            self._spend(1 + _bits(result) // 1024)
            return result.numerator if isinstance(result, Fraction) and result.denominator == 1 else result
        self._spend(1)
        return result

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise FormulaError("it takes too many steps")

    def _number(self, node: ast.expr, names: Mapping[str, Any]) -> int | Fraction:
        if not isinstance(number := self.value(node, names), int | Fraction):
            raise FormulaError(f"{ast.unparse(node)} is not a number")
        return number

    def _reduce(self, node: ast.expr, names: Mapping[str, Any]) -> Any:
        match node:
            case ast.Constant(int() as number):
                return number
            case ast.Constant(float() as number):
                return Fraction(str(number))
            case ast.Name(name):
                if name not in names:
                    raise FormulaError(f"{name} is not defined")
                return names[name]
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](self._number(operand, names))
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](self._number(left, names), self._number(right, names))
            case ast.Compare(first, ops, rest) if all(type(op) in _OPERATORS for op in ops):
                terms = [self._number(term, names) for term in (first, *rest)]
                return all(_OPERATORS[type(op)](*terms[i : i + 2]) for i, op in enumerate(ops))
            case ast.BoolOp(op, terms):
                return (all if isinstance(op, ast.And) else any)(self.value(term, names) for term in terms)
            case ast.IfExp(condition, then, otherwise):
                return self.value(then if self.value(condition, names) else otherwise, names)
            case ast.Call(ast.Name() as function, arguments, []):
                return self.value(function, names)(*(self.value(argument, names) for argument in arguments))
            case ast.List(items):
                return [self.value(item, names) for item in items]
            case ast.Subscript(items, index):
                return self.value(items, names)[self._number(index, names)]
            case ast.ListComp(item, [ast.comprehension(ast.Name(name), source, [])]) | ast.GeneratorExp(
                item, [ast.comprehension(ast.Name(name), source, [])]
            ):
                return [self.value(item, {**names, name: each}) for each in self.value(source, names)]
        raise FormulaError(f"{ast.unparse(node)} is not allowed in a formula")

"""Formulas: the exact arithmetic with which a manifest derives constants, bounds and conditions.

The syntax is a corner of Python's. Formulas come from submitted branches, so they are interpreted here,
within limits on size and steps, and never handed to `eval`. Whatever may take longer than a step is paid for first.
"""

import ast
import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Any

from montfleet_core.suite.budget import Budget, OverBudget
from montfleet_core.suite.layout import Layout

MAX_LENGTH = 500
MAX_BITS = 16_384
MAX_ITEMS = 256
MAX_STEPS = 5_000

_STEP_WORK = 800
_FORMULA_WORK = 2_500
_FRACTION_WORK = 2_500
_ITEM_WORK = 150

Number = int | Fraction


class FormulaError(ValueError):
    pass


@dataclass(frozen=True)
class Function:
    call: Callable[..., Any]  # It takes a budget before the formula's arguments.


def _bits(number: Number) -> int:
    if type(number) is int:
        return number.bit_length() or 1
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def _product_work(left: Number, right: Number) -> int:
    """Dividing costs the same. A fraction must be put in its lowest terms as well."""
    if isinstance(left, int) and isinstance(right, int):
        return left.bit_length() * right.bit_length() >> 9
    return _fraction_work(left, right)


def _sum_work(left: Number, right: Number) -> int:
    return 0 if isinstance(left, int) and isinstance(right, int) else _fraction_work(left, right)


def _fraction_work(left: Number, right: Number) -> int:
    return _FRACTION_WORK + ((_bits(left) + 256) * (_bits(right) + 256) >> 7)


def _power_work(base: Number, exponent: int) -> int:
    bits = (_bits(base) - 1) * abs(operator.index(exponent))
    if bits > MAX_BITS:
        raise FormulaError(f"a power has over {MAX_BITS} bits")
    return _FRACTION_WORK // 2 + (bits * bits >> 10) + 20 * exponent.bit_length()


def _power(base: Number, exponent: int) -> Number:
    result: Number = (base if exponent >= 0 else Fraction(base)) ** exponent
    return result


def _comparing_work(value: object, known: dict[int, int]) -> int:
    """Of looking at every number in it. A list may hold the same list many times over."""
    if isinstance(value, list):
        if id(value) not in known:
            known[id(value)] = _ITEM_WORK + sum(_comparing_work(item, known) for item in value)
        return known[id(value)]
    return _ITEM_WORK + (_fraction_work(value, value) if isinstance(value, Fraction) else 0)


def _choosing(choose: Callable[..., Any]) -> Function:
    def call(budget: Budget, *arguments: Any) -> Any:
        budget.spend(2 * _comparing_work(list(arguments), {}))
        return choose(*arguments)

    return Function(call)


def _rounding(round_off: Callable[[Number], int]) -> Function:
    def call(budget: Budget, number: Number) -> int:
        budget.spend(_STEP_WORK + _product_work(number.numerator, number.denominator))
        return round_off(number)

    return Function(call)


def _inverse(budget: Budget, value: int, modulus: int) -> int:
    shorter, longer = sorted((_bits(value), _bits(modulus)))
    budget.spend((shorter + 8) * (110 + longer // 16))
    return pow(value, -1, modulus)


def _range(budget: Budget, *bounds: int) -> list[int]:
    if len(span := range(*bounds)) > MAX_ITEMS:
        raise FormulaError(f"a range has over {MAX_ITEMS} items")
    longest = max(bounds, key=abs)
    budget.spend(_product_work(longest, longest) + len(span) * (_ITEM_WORK + _bits(longest)))
    return list(span)


def _sum(budget: Budget, items: list[Number]) -> Number:
    total: Number = 0
    for item in items:
        budget.spend(_STEP_WORK + _sum_work(total, item))
        total += item
    return total


def limbs_of(layout: Layout) -> Function:
    def call(budget: Budget, value: int) -> list[int]:
        budget.spend(_FORMULA_WORK + layout.limbs * (2 * _ITEM_WORK + _bits(value) // 16))
        return layout.split(value)

    return Function(call)


FUNCTIONS: Mapping[str, Function] = {
    "bits": Function(lambda _, number: _bits(number)),
    "ceil": _rounding(math.ceil),
    "floor": _rounding(math.floor),
    "inverse": Function(_inverse),
    "len": Function(lambda _, items: len(items)),
    "max": _choosing(max),
    "min": _choosing(min),
    "range": Function(_range),
    "sum": Function(_sum),
}
# Each with what it costs.
_ARITHMETIC: dict[type[ast.AST], tuple[Callable[..., Any], Callable[..., int]]] = {
    ast.Add: (operator.add, _sum_work),
    ast.Sub: (operator.sub, _sum_work),
    ast.Mult: (operator.mul, _product_work),
    ast.Div: (Fraction, _fraction_work),
    ast.FloorDiv: (operator.floordiv, _product_work),
    ast.Mod: (operator.mod, _product_work),
    ast.Pow: (_power, _power_work),
}
_UNARY: dict[type[ast.AST], Callable[..., Any]] = {ast.USub: operator.neg, ast.Not: operator.not_}
_COMPARISONS: dict[type[ast.AST], Callable[..., bool]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}


def parsing_work(formula: str) -> int:
    return 15_000 + 3_000 * min(len(formula), MAX_LENGTH)


@lru_cache(maxsize=4096)
def parse(formula: str) -> ast.expr:
    if len(formula) > MAX_LENGTH:
        raise FormulaError(f"a formula has at most {MAX_LENGTH} characters")
    try:
        return ast.parse(f"({formula})", mode="eval").body
    except (SyntaxError, ValueError) as error:
        raise FormulaError(f"{formula!r} is not a formula: {error.args[0]}") from None
    except (MemoryError, RecursionError):  # How Python's parser says so.
        raise FormulaError(f"{formula!r} is nested too deeply") from None


def evaluate(formula: str, names: Mapping[str, Any], budget: Budget) -> Any:
    """An integer, a fraction, a truth value or a list of those. `names` may hold further functions."""
    budget.spend(_FORMULA_WORK)
    try:
        return _Interpreter({**FUNCTIONS, **names}, budget).run(parse(formula))
    except (ArithmeticError, AttributeError, IndexError, RecursionError, TypeError, ValueError) as error:
        raise FormulaError(f"cannot work out {formula!r}: {error}") from None


class _Interpreter:
    def __init__(self, names: dict[str, Any], budget: Budget) -> None:
        self._names, self._budget = names, budget
        self._steps, self._affordable_steps = 0, min(MAX_STEPS, budget.left // _STEP_WORK)

    def run(self, node: ast.expr) -> Any:
        try:
            return self._value(node)
        finally:
            self._budget.left -= self._steps * _STEP_WORK  # In one go, since paying for each would double its cost.

    def _value(self, node: ast.expr) -> Any:
        result = _RULES[type(node)](self, node) if type(node) in _RULES else self._refuse(node)
        kind = type(result)
        if kind is int or kind is Fraction:
            bits = result.bit_length() if kind is int else _bits(result)
            if bits > MAX_BITS:
                raise FormulaError(f"a number has over {MAX_BITS} bits")
            self._steps += bits >> 10
            if kind is Fraction and result.denominator == 1:
                result = result.numerator
        self._steps += 1
        if self._steps > self._affordable_steps:
            raise FormulaError("it takes too many steps") if self._steps > MAX_STEPS else OverBudget()
        return result

    def _number(self, node: ast.expr) -> Number:
        if not isinstance(number := self._value(node), (int, Fraction)):
            raise FormulaError(f"{ast.unparse(node)} is not a number")
        return number

    def _refuse(self, node: ast.expr) -> Any:
        raise FormulaError(f"{ast.unparse(node)} is not allowed in a formula")

    def _constant(self, node: ast.Constant) -> Any:
        if isinstance(node.value, int):
            return node.value
        if isinstance(node.value, float):
            self._budget.spend(3 * _FRACTION_WORK)
            return Fraction(str(node.value))
        return self._refuse(node)

    def _name(self, node: ast.Name) -> Any:
        if node.id not in self._names:
            raise FormulaError(f"{node.id} is not defined")
        return self._names[node.id]

    def _unary(self, node: ast.UnaryOp) -> Any:
        if type(node.op) not in _UNARY:
            return self._refuse(node)
        self._budget.spend(_STEP_WORK)
        return _UNARY[type(node.op)](self._number(node.operand))

    def _arithmetic(self, node: ast.BinOp) -> Any:
        if type(node.op) not in _ARITHMETIC:
            return self._refuse(node)
        operation, work_of = _ARITHMETIC[type(node.op)]
        left, right = self._number(node.left), self._number(node.right)
        if work := work_of(left, right):
            self._budget.spend(work)
        return operation(left, right)

    def _comparison(self, node: ast.Compare) -> Any:
        if any(type(op) not in _COMPARISONS for op in node.ops):
            return self._refuse(node)
        terms = [self._number(term) for term in (node.left, *node.comparators)]
        self._budget.spend(3 * _STEP_WORK + sum(map(_sum_work, terms, terms[1:])))
        return all(_COMPARISONS[type(op)](*terms[i : i + 2]) for i, op in enumerate(node.ops))

    def _logic(self, node: ast.BoolOp) -> bool:
        return (all if isinstance(node.op, ast.And) else any)(map(self._value, node.values))

    def _choice(self, node: ast.IfExp) -> Any:
        return self._value(node.body if self._value(node.test) else node.orelse)

    def _call(self, node: ast.Call) -> Any:
        if node.keywords or not isinstance(node.func, ast.Name):
            return self._refuse(node)
        if not isinstance(function := self._value(node.func), Function):
            raise FormulaError(f"{node.func.id} is not a function")
        try:
            return function.call(self._budget, *[self._value(argument) for argument in node.args])
        except (AttributeError, TypeError):
            raise FormulaError(f"{node.func.id} cannot take these arguments") from None

    def _list(self, node: ast.List) -> list[Any]:
        return [self._value(item) for item in node.elts]

    def _item(self, node: ast.Subscript) -> Any:
        return self._value(node.value)[self._number(node.slice)]

    def _comprehension(self, node: ast.ListComp | ast.GeneratorExp) -> Any:
        loop, *further_loops = node.generators
        if further_loops or loop.ifs or not isinstance(loop.target, ast.Name):
            return self._refuse(node)
        source, outer, items = self._value(loop.iter), self._names, []
        self._budget.spend(3 * _STEP_WORK)
        self._names = dict(outer)
        for each in source:
            self._names[loop.target.id] = each
            items.append(self._value(node.elt))
        self._names = outer
        return items


_RULES: dict[type[ast.expr], Callable[[_Interpreter, Any], Any]] = {
    ast.Constant: _Interpreter._constant,
    ast.Name: _Interpreter._name,
    ast.UnaryOp: _Interpreter._unary,
    ast.BinOp: _Interpreter._arithmetic,
    ast.Compare: _Interpreter._comparison,
    ast.BoolOp: _Interpreter._logic,
    ast.IfExp: _Interpreter._choice,
    ast.Call: _Interpreter._call,
    ast.List: _Interpreter._list,
    ast.Subscript: _Interpreter._item,
    ast.ListComp: _Interpreter._comprehension,
    ast.GeneratorExp: _Interpreter._comprehension,
}

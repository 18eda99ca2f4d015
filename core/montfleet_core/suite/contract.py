"""A contract: what one variant of a kernel promises on one field, with every formula worked out."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple, Self

from montfleet_core.errors import UserError
from montfleet_core.suite.budget import Budget, OverBudget
from montfleet_core.suite.fields import MAX_MODULUS_BITS, Field
from montfleet_core.suite.formula import MAX_ITEMS, FormulaError, evaluate, limbs_of
from montfleet_core.suite.layout import USUAL_NONRESIDUE, Layout
from montfleet_core.suite.manifest import Form, Variant

MAX_OUTPUT_BOUND = 64
_CONTRACT_WORK = 15_000
_EXPORTED_WORD_WORK = 400

# An integer becomes a macro in kernel.h, and a list an array of limb_t with one or two dimensions.
Constant = int | list[int] | list[list[int]]


@dataclass(frozen=True)
class Contract:
    layout: Layout
    input_limit: int  # Operands are below this,
    output_limit: int  # and results below this.
    constants: Mapping[str, Constant]

    @property
    def chains(self) -> bool:
        """Whether a result is always fit to be an operand."""
        return self.output_limit <= self.input_limit

    @property
    def takes_full_width(self) -> bool:
        return self.input_limit == self.layout.radix


@dataclass(frozen=True)
class Refusal:
    """Why a variant cannot serve a field."""

    reason: str


class _Terms(NamedTuple):
    """All of a variant that its contracts depend on."""

    limb_bits: int
    limbs: str
    nonresidue: str | None
    is_plain: bool
    is_lazy: bool
    constants: tuple[tuple[str, str], ...]
    requires: tuple[tuple[str, str], ...]
    input_bound: str
    output_bound: str  # It counts only if the variant is lazy.

    @classmethod
    def of(cls, variant: Variant) -> Self:
        settings = variant.settings
        return cls(
            limb_bits=variant.limb_bits,
            limbs=settings.limbs,
            nonresidue=settings.nonresidue,
            is_plain=settings.form is Form.PLAIN,
            is_lazy=variant.is_lazy,
            constants=tuple(settings.constants.items()),
            requires=tuple(settings.requires.items()),
            input_bound=settings.lazy.input_bound if variant.is_lazy else settings.input_bound,
            output_bound=settings.lazy.output_bound,
        )


class Contracts:
    """Those of one suite. Many variants promise the same, and share the work of it."""

    def __init__(self) -> None:
        self._known: dict[tuple[_Terms, Field], Contract | Refusal] = {}

    def derive(self, manifest_path: str, variant: Variant, field: Field, budget: Budget) -> Contract | Refusal:
        budget.spend(_CONTRACT_WORK)
        terms = _Terms.of(variant)
        known = self._known.get((terms, field))
        if known is None:
            known = self._known[terms, field] = _derive(manifest_path, terms, field, budget)
        elif isinstance(known, Contract):  # Each build still gets a header of its own.
            budget.spend(_EXPORTED_WORD_WORK * sum(map(_word_count, known.constants.values())))
        return known


class _Scope:
    """The names that a manifest's formulas see. It blames the file and key for a formula that fails."""

    def __init__(self, manifest_path: str, field: Field, limb_bits: int, budget: Budget) -> None:
        self.names: dict[str, Any] = {"p": field.modulus, "w": limb_bits, "D": 1 << limb_bits}
        self._manifest_path, self._field, self._budget = manifest_path, field, budget

    def fault(self, key: str, problem: object) -> UserError:
        return UserError(f"{self._manifest_path}: {key}: {problem} (for {self._field.name})")

    def value(self, key: str, formula: str) -> Any:
        try:
            return evaluate(formula, self.names, self._budget)
        except FormulaError as error:
            raise self.fault(key, error) from None
        except OverBudget as error:
            raise error.at(f"{self._manifest_path}: {key}") from None

    def limit(self, key: str, formula: str) -> int:
        bound = self.value(key, formula)
        if not isinstance(bound, int | Fraction) or bound < 1:
            raise self.fault(key, "a bound is a multiple of p, and at least 1")
        self._budget.spend(bound.denominator.bit_length() * 30)  # For a long division.
        return math.ceil(bound * int(self.names["p"]))


def _derive(manifest_path: str, terms: _Terms, field: Field, budget: Budget) -> Contract | Refusal:
    scope = _Scope(manifest_path, field, terms.limb_bits, budget)
    limbs = scope.value("limbs", terms.limbs)
    if type(limbs) is not int or not 1 <= limbs <= 2 * MAX_MODULUS_BITS // terms.limb_bits:
        raise scope.fault("limbs", f"must be a whole number, for at most {2 * MAX_MODULUS_BITS} bits in all")
    nonresidue = scope.value("nonresidue", terms.nonresidue) if terms.nonresidue else USUAL_NONRESIDUE
    if type(nonresidue) is not int or not 0 < abs(nonresidue) < 2**31:
        raise scope.fault("nonresidue", "must be a whole number of up to 31 bits, and not zero")
    layout = Layout(field.modulus, terms.limb_bits, limbs, terms.is_plain, nonresidue)
    if field.modulus > layout.radix:
        return Refusal(f"the modulus does not fit {limbs} limbs")

    scope.names |= {"n": limbs, "R": layout.radix, "lazy": terms.is_lazy, "limbs": limbs_of(layout)}
    for name, formula in terms.constants:
        scope.names[name] = scope.value(f"constants.{name}", formula)
    for reason, condition in terms.requires:
        if not scope.value(f"requires.{reason}", condition):
            return Refusal(reason)

    if terms.is_lazy:
        input_limit = scope.limit("lazy.input_bound", terms.input_bound)
        output_limit = scope.limit("lazy.output_bound", terms.output_bound)
    else:
        input_limit, output_limit = scope.limit("input_bound", terms.input_bound), field.modulus
    if output_limit > MAX_OUTPUT_BOUND * field.modulus:
        return Refusal(f"a lazy result may pass {MAX_OUTPUT_BOUND}p, the most that is checked")
    if output_limit > layout.radix:
        return Refusal(f"too few spare bits: a lazy result of {output_limit / field.modulus:.3g}p would pass R")

    exported = {name: scope.names[name] for name, _ in terms.constants if name.isupper()}
    for name, constant in exported.items():
        budget.spend(_EXPORTED_WORD_WORK * _word_count(constant))
        if not _is_exportable(constant, layout):
            raise scope.fault(f"constants.{name}", "must be a 64-bit integer, limbs(...) or a list of those")
    return Contract(layout, min(input_limit, layout.radix), output_limit, exported)


def _word_count(constant: object) -> int:
    rows = constant if isinstance(constant, list) else []
    return sum(len(row) if isinstance(row, list) else 1 for row in rows)


def _is_exportable(constant: object, layout: Layout) -> bool:
    def is_row(row: object) -> bool:
        words = row if isinstance(row, list) else []
        return bool(words) and all(isinstance(word, int) and 0 <= word < 2**layout.word_bits for word in words)

    if isinstance(constant, list):
        return is_row(constant) or (0 < len(constant) <= MAX_ITEMS and all(map(is_row, constant)))
    return isinstance(constant, int) and -(2**63) < constant < 2**64

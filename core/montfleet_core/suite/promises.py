"""A promise: what a kernel declares. Doing less is not being faster, so a head may not promise less than its base."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

from montfleet_core.operations import Op
from montfleet_core.suite.contract import Refusal
from montfleet_core.suite.kernels import Kernel, Recipe, Suite
from montfleet_core.suite.manifest import Form, Reduction
from montfleet_core.suite.overlap import Overlap
from montfleet_core.targets import Target


@dataclass(frozen=True)
class Promise:
    """Of one variant on one field. It is the same on every device."""

    targets: Mapping[Target, list[str]]  # With the features that it needs there.
    form: Form
    has_square: bool
    overlap: list[Overlap]
    further_ops: list[Op]
    timed_ops: list[Op]
    nonresidue: int
    reduction: Reduction
    input_bound: Fraction  # As multiples of p.
    output_bound: Fraction

    @classmethod
    def of(cls, recipe: Recipe) -> Self | None:
        contract, variant = recipe.contract, recipe.variant
        if isinstance(contract, Refusal):
            return None
        return cls(
            targets=variant.targets,
            form=variant.settings.form,
            has_square=variant.settings.square,
            overlap=variant.settings.overlap,
            further_ops=recipe.further_ops,
            timed_ops=recipe.timed_ops,
            nonresidue=contract.layout.nonresidue,
            reduction=variant.reduction,
            input_bound=Fraction(contract.input_limit, recipe.field.modulus),
            output_bound=Fraction(contract.output_limit, recipe.field.modulus),
        )

    def shortfalls(self, old: Self) -> Iterator[str]:
        if self.form is not old.form:
            yield f"its form is now {self.form}, not {old.form}"
        if old.reduction is Reduction.BRANCH_FREE and self.reduction is not Reduction.BRANCH_FREE:
            yield f"it is now {self.reduction}, not branch-free"
        if self.output_bound > old.output_bound:
            yield f"its results may now reach {_times_p(self.output_bound)}, not {_times_p(old.output_bound)}"
        if self.input_bound < old.input_bound:
            yield f"it now takes operands below {_times_p(self.input_bound)}, not {_times_p(old.input_bound)}"
        if forbidden := [each for each in old.overlap if each not in self.overlap]:
            yield f"it no longer allows {' or '.join(forbidden)}"
        if old.has_square and not self.has_square:
            yield "it no longer has its own square"
        if dropped := [op for op in old.further_ops if op not in self.further_ops]:
            yield f"it no longer offers {' and '.join(dropped)}"
        elif untimed := [op for op in old.timed_ops if op not in self.timed_ops]:
            yield f"it is no longer timed at {' and '.join(untimed)}"
        if old.further_ops and self.nonresidue != old.nonresidue:
            yield f"its nonresidue is now {self.nonresidue}, not {old.nonresidue}"
        for target, old_features in old.targets.items():
            if target not in self.targets:
                yield f"it no longer serves {target}"
            elif added := [feature for feature in self.targets[target] if feature not in old_features]:
                yield f"it now needs {' and '.join(added)} on {target}"


def weakening(old: Recipe, head: Suite) -> str:
    """How the head promises less in the place of one of the base's recipes. A kernel that is gone is not weakened."""
    promised, kernel = Promise.of(old), head.successor(old.kernel.name)
    if promised is None or kernel is None:
        return ""
    if old.field.name not in head.fields:
        return f"the suite no longer has the field {old.field.name}"
    if old.is_usual and all(recipe.is_on_request for recipe in kernel.recipes_on(head.fields[old.field.name])):
        return f"it is no longer checked on {old.field.name}, unless a run names that field"
    if old.variant.name in kernel.variants:
        return _shortfall(head.recipes[kernel.name, old.variant.name, old.field.name], promised)
    if _has_a_stand_in(kernel, old.field.name, head, promised):
        return ""
    return "this variant is gone, and no other promises as much"


def _shortfall(recipe: Recipe, promised: Promise) -> str:
    if promise := Promise.of(recipe):
        return "; ".join(promise.shortfalls(promised))
    assert isinstance(recipe.contract, Refusal)
    return f"it no longer serves this field: {recipe.contract.reason}"


def _has_a_stand_in(kernel: Kernel, field: str, head: Suite, promised: Promise) -> bool:
    recipes = (head.recipes[kernel.name, variant, field] for variant in kernel.variants)
    return any(not _shortfall(recipe, promised) for recipe in recipes)


def _times_p(bound: Fraction) -> str:
    bits = bound.numerator.bit_length() - bound.denominator.bit_length()
    return f"{float(bound):.4g}p" if bits < 64 else f"about 2^{bits}p"

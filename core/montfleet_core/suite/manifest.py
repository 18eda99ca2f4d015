"""`kernel.toml`: what a kernel declares about itself. docs/kernels.md describes each key."""

import re
import shlex
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StrictBool,
    StrictInt,
    StringConstraints,
    TypeAdapter,
    ValidationInfo,
)

from montfleet_core.errors import UserError
from montfleet_core.model import AnyCase, Label, Line, Name, Text
from montfleet_core.operations import FURTHER_OPS, PRODUCTS, Op
from montfleet_core.suite import formula
from montfleet_core.suite.budget import Budget
from montfleet_core.suite.cases import DEFAULT_VARIANT
from montfleet_core.suite.overlap import Overlap, as_overlap
from montfleet_core.suite.tomlfile import Percent, RelativePath, Table, read_toml
from montfleet_core.targets import FEATURES, Target

MAX_ENTRIES = 32
MAX_GENERATORS = 16  # Each has its own allowance of time.

_PROGRAM = r"^[A-Za-z0-9_][A-Za-z0-9_.+-]{0,63}$"


class Reduction(StrEnum):
    REDUCED = "reduced"  # Below p, with no word on how.
    BRANCH_FREE = "branch-free"
    BRANCHING = "branching"
    LAZY = "lazy"


class Form(StrEnum):
    MONTGOMERY = "montgomery"
    PLAIN = "plain"  # R is 1.


def _as_formula(value: object, info: ValidationInfo) -> str:
    """With no budget, it comes from an outline, and was parsed when that was made."""
    text = str(value)
    if budget := info.context:
        budget.spend(formula.parsing_work(text))
        formula.parse(text)
    return text


def _as_macro(value: object) -> object:
    return str(int(value)) if isinstance(value, int) else value


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | dict) else value


def _as_words(command: object) -> object:
    return shlex.split(command) if isinstance(command, str) else command


def _starts_with_program(words: list[str]) -> list[str]:
    if not re.fullmatch(_PROGRAM, words[0]):
        raise ValueError("start with the bare name of a system program, as in `perl ../generate.pl`")
    return words


def _without_repeats(items: list[str]) -> list[str]:
    return list(dict.fromkeys(items))


def _as_table(targets: object) -> object:
    names = [targets] if isinstance(targets, str) else targets
    return {str(name): [] for name in names} if isinstance(names, list) else names


def _check_features(targets: dict[Target, list[str]]) -> dict[Target, list[str]]:
    for target, features in targets.items():
        if unknown := [feature for feature in features if feature not in FEATURES[target]]:
            raise ValueError(f"{target} has no feature {unknown[0]!r}: it has {', '.join(FEATURES[target])}")
    return targets


_OneOrMore = BeforeValidator(_as_list)
_EachOnce = AfterValidator(_without_repeats)
Formula = Annotated[str, BeforeValidator(_as_formula)]
Identifier = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_]*$", max_length=64)]
MacroName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$", max_length=64)]
MacroValue = Annotated[str, StringConstraints(pattern=r"^[ -~]*$", max_length=255), BeforeValidator(_as_macro)]
PackageFeature = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_./+-]*$", max_length=128)]
Targets = Annotated[
    dict[Annotated[Target, AnyCase], Annotated[list[Name], _OneOrMore, _EachOnce]],
    BeforeValidator(_as_table),
    AfterValidator(_check_features),
]


class LazyBounds(Table):
    """Exclusive bounds, as multiples of p. The defaults are those of the textbook product."""

    input_bound: Formula = "2 if 4 * p <= R else 1"
    output_bound: Formula = "2"


class Settings(Table):
    """The keys that stand at the top of a manifest, any of which a variant may override."""

    description: Text = ""
    limb_bits: Annotated[StrictInt, Field(ge=8, le=64)] | None = None
    limbs: Formula = "ceil(bits(p) / w)"
    fields: Annotated[list[Name], _OneOrMore, Field(min_length=1), _EachOnce] | None = None
    targets: Targets = Field(default={target: [] for target in Target}, min_length=1)
    form: Annotated[Form, AnyCase] = Form.MONTGOMERY
    square: StrictBool = False
    add: StrictBool = False
    sub: StrictBool = False
    butterfly: StrictBool = False
    sum_of_products: StrictBool = False
    fp2_mul: StrictBool = False
    fp2_sqr: StrictBool = False
    inverse: StrictBool = False
    nonresidue: Formula | None = None
    timed: Annotated[list[Annotated[Op, AnyCase]], _OneOrMore, Field(min_length=1), _EachOnce] | None = None
    batch: StrictBool = False
    element: StrictBool = False
    lanes: Annotated[StrictInt, Field(ge=1, le=16)] = 1
    reduction: Annotated[list[Annotated[Reduction, AnyCase]], _OneOrMore, _EachOnce] = Field(
        default=[Reduction.REDUCED], min_length=1
    )
    overlap: Annotated[list[Annotated[Overlap, BeforeValidator(as_overlap)]], _OneOrMore, _EachOnce] = list(Overlap)
    input_bound: Formula = "1"
    lazy: LazyBounds = LazyBounds()
    textbook: StrictBool = True
    constants: dict[Identifier, Formula] = Field(default={}, max_length=MAX_ENTRIES)
    requires: dict[Label, Formula] = Field(default={}, max_length=MAX_ENTRIES)
    defines: dict[MacroName, MacroValue] = Field(default={}, max_length=MAX_ENTRIES)
    features: Annotated[list[PackageFeature], _OneOrMore, _EachOnce] = Field(default=[], max_length=MAX_ENTRIES)

    def further_ops(self, modulus: int) -> list[Op]:
        """Those that it offers on this modulus, beside the product and the square."""
        return [op for op in FURTHER_OPS if getattr(self, op) and op.serves(modulus)]

    def timed_ops(self, modulus: int) -> list[Op]:
        """Never none, since a build's faults are reported with its cases."""
        offered = *PRODUCTS, *self.further_ops(modulus)
        return [op for op in offered if self.timed is None or op in self.timed] or [Op.MUL]

    def overridden_by(self, variant: "Settings") -> "Settings":
        changes = {key: getattr(variant, key) for key in variant.model_fields_set}
        # The variant's constants come first, so that the kernel's formulas can take them as parameters.
        changes["constants"] = variant.constants | self.constants | variant.constants
        changes["requires"] = self.requires | variant.requires
        changes["defines"] = self.defines | variant.defines
        return self.model_copy(update=changes)


class Generator(Table):
    """A command that makes one file."""

    run: Annotated[
        list[Line], Field(min_length=1, max_length=64), BeforeValidator(_as_words), AfterValidator(_starts_with_program)
    ]
    output: RelativePath
    targets: Annotated[list[Annotated[Target, AnyCase]], _OneOrMore] = list(Target)
    needs: Annotated[list[Annotated[str, StringConstraints(pattern=_PROGRAM)]], _OneOrMore] = Field(
        default=[], max_length=MAX_ENTRIES
    )


class Manifest(Settings):
    generate: Annotated[list[Generator], _OneOrMore] = Field(default=[], max_length=MAX_GENERATORS)
    threshold: Percent | None = None
    former_names: Annotated[list[Label], _OneOrMore] = Field(default=[], max_length=MAX_ENTRIES)
    include: Annotated[list[RelativePath], _OneOrMore] = Field(default=[], max_length=MAX_ENTRIES)
    sources: Annotated[list[RelativePath], _OneOrMore] = Field(default=[], max_length=MAX_ENTRIES)
    variants: dict[Name, Settings] = Field(default={}, max_length=MAX_ENTRIES)


@dataclass(frozen=True)
class Variant:
    """One form of a kernel: a `[variants]` table, or the manifest itself, under one reduction."""

    name: str
    settings: Settings
    limb_bits: int
    reduction: Reduction
    table: str

    @property
    def is_lazy(self) -> bool:
        return self.reduction is Reduction.LAZY

    @property
    def targets(self) -> dict[Target, list[str]]:
        """Those that it can be built for, with the features that it needs. ARMv7 has no 128-bit products."""
        has_wide_limbs = self.limb_bits > 32 and not self.settings.element
        declared = self.settings.targets.items()
        return {target: features for target, features in declared if not (target is Target.ARMV7 and has_wide_limbs)}

    @property
    def is_primary(self) -> bool:
        """Whether it has the reduction that is listed first. Default selections rank only these."""
        return self.reduction == self.settings.reduction[0]


_MANIFEST = TypeAdapter(Manifest)


def read_manifest(path: str, content: bytes, budget: Budget) -> Manifest:
    return read_toml(path, content, _MANIFEST, budget)


def variants_of(path: str, manifest: Manifest) -> dict[str, Variant]:
    tables = {name: manifest.overridden_by(table) for name, table in manifest.variants.items()}
    variants = {}
    for table, settings in (tables or {DEFAULT_VARIANT: manifest}).items():
        where = f"{path}: variants.{table}." if tables else f"{path}: "
        if settings.limb_bits is None:
            raise UserError(f"{where}limb_bits: this key is required")
        if settings.lanes > 1 and not settings.element:
            raise UserError(f"{where}lanes: a kernel with several lanes needs `element = true`")
        if missing := [op for op in FURTHER_OPS if op in (settings.timed or ()) and not getattr(settings, op)]:
            raise UserError(f"{where}timed: to time {missing[0]}, offer it with `{missing[0]} = true`")
        for position, reduction in enumerate(settings.reduction):
            # The first reduction adds no suffix, so listing another one renames nothing.
            name = table if position == 0 else f"{table}/{reduction}".removeprefix(f"{DEFAULT_VARIANT}/")
            variants[name] = Variant(name, settings, settings.limb_bits, reduction, table)
    return variants

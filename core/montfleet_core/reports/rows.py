"""The rows that `--json` and the API give to programs."""

from collections.abc import Mapping
from typing import Self

from montfleet_core.judging.checks import Check, Counterexample, Properties, Status, Traits
from montfleet_core.judging.evidence import Evidence
from montfleet_core.judging.profiles import Profile, profile_key
from montfleet_core.judging.ranking import Standing
from montfleet_core.judging.verdicts import Judgement
from montfleet_core.operations import Op
from montfleet_core.protocol.devices import Conditions
from montfleet_core.reports.profiles import describe_profile
from montfleet_core.suite.cases import Case, Inputs, RecipeKey, Workload
from montfleet_core.suite.manifest import Reduction


class Row(Properties):
    kernel: str
    variant: str
    field: str
    device: str
    toolchain: str
    build: str | None = None
    reason: str = ""
    log: str = ""
    counterexample: Counterexample | None = None

    def with_properties(self, by_recipe: Mapping[RecipeKey, Properties]) -> Self:
        found = by_recipe.get((self.kernel, self.variant, self.field))
        return self.model_copy(update=dict(found)) if found else self


class CaseRow(Row):
    op: Op
    workload: Workload
    inputs: Inputs

    @property
    def case(self) -> Case:
        return Case(**{key: getattr(self, key) for key in Case.model_fields})


def _details(check: Check | None) -> dict[str, object]:
    return check.model_dump(include={"build", "reason", "log", "counterexample"}) if check else {}


class CheckRow(Row):
    status: Status
    profiles: dict[str, Profile] = {}  # By task, such as "mul chain".

    @classmethod
    def of(cls, recipe_key: RecipeKey, check: Check, device: str, toolchain: str) -> Self:
        names = dict(zip(("kernel", "variant", "field"), recipe_key, strict=True))
        where = {"device": device, "toolchain": toolchain}
        return cls.model_validate(names | where | _details(check) | {"status": check.status})


class BenchRow(CaseRow):
    status: Status
    reduction: Reduction | None = None
    lanes: int | None = None
    input_bound: float | None = None
    output_bound: float | None = None
    is_plain: bool = False
    rank: int | None = None
    ns_per_op: float | None = None
    ns_low: float | None = None
    ns_high: float | None = None
    relative: float | None = None
    subtraction_rate: float | None = None

    @classmethod
    def untimed(cls, case: Case, check: Check, device: str, toolchain: str) -> Self:
        where = {"device": device, "toolchain": toolchain, "status": check.status}
        return cls.model_validate(dict(case) | where | _details(check) | _traits(check.traits))

    @classmethod
    def ranked(cls, standing: Standing, device: str, toolchain: str) -> Self:
        entry = standing.entry
        return cls.model_validate(
            dict(entry.case)
            | {"device": device, "toolchain": toolchain, "status": Status.OK}
            | entry.model_dump(include={"build", "subtraction_rate"})
            | _traits(entry.traits)
            | standing.model_dump(exclude={"entry"})
        )


def _traits(traits: Traits | None) -> dict[str, object]:
    return dict(traits) if traits else {}


class CompareRow(CaseRow, Judgement):
    base_build: str | None = None
    conditions: Conditions | None = None
    profile: Profile | None = None
    base_profile: Profile | None = None

    @classmethod
    def of(cls, evidence: Evidence, judgement: Judgement, device: str, toolchain: str) -> Self:
        where = {
            "device": device,
            "toolchain": toolchain,
            "base_build": evidence.base and evidence.base.build,
        }
        return cls.model_validate(dict(evidence.case) | where | _details(evidence.head) | dict(judgement))

    def with_profiles(self, base: Mapping[str, Profile], head: Mapping[str, Profile]) -> Self:
        key = profile_key(self.op, self.workload)
        return self.model_copy(update={"profile": head.get(key), "base_profile": base.get(key)})

    @property
    def change_in_profile(self) -> str:
        is_rebuilt = self.base_profile and self.build != self.base_build
        return describe_profile(self.profile, self.base_profile) if is_rebuilt else ""

    @property
    def worst_first(self) -> tuple[int, float, str, str]:
        return self.verdict.severity, -abs(self.change or 0), self.device, str(self.case)

"""Rewrites the tables in docs/suite.md from the manifests in kernels/."""

import argparse
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from pathlib import Path

from montfleet_agent.build.builder import Builder
from montfleet_agent.devices.device import Device, DeviceUnavailable, describe
from montfleet_agent.engine.workbench import Workbench
from montfleet_agent.harness.protocol import Answer, Plan
from montfleet_core.protocol.devices import DeviceKind
from montfleet_core.suite.cases import form_name
from montfleet_core.suite.contract import Refusal
from montfleet_core.suite.kernels import Kernel, Recipe, Suite
from montfleet_core.suite.manifest import Variant
from montfleet_core.targets import FEATURES, Target

KERNELS = Path(__file__).parents[1] / "kernels"
PAGE = Path(__file__).parents[1] / "docs" / "suite.md"
MARK = "<!-- The rest of this page is written by `python -m benchmarks.coverage`. -->\n"


class _IdealDevice(Device):
    """Has every feature of its target. Asking the engine about it keeps the rules for skipping in one place."""

    def __init__(self, builder: Builder, target: Target) -> None:
        self.info = describe(builder, target, DeviceKind.EMULATOR, target, FEATURES[target])

    def run(self, plan: Plan) -> Answer:
        raise DeviceUnavailable("an ideal device is only asked about, and runs nothing")


def updated(page: str, suite: Suite) -> str:
    builder = Builder.for_this_machine()
    workbenches = [Workbench(_IdealDevice(builder, target), builder) for target in Target]
    kernels = [(f"`{kernel.name}`", kernel.manifest.description) for kernel in _kernels(suite)]
    headers = ("Kernel and variant", "Limb bits", "Lanes", *Target, "Fields", "Reductions", "Own square")
    sections = (
        _section("Kernels", ("Kernel", "Idea"), kernels),
        _section("Coverage", headers, _coverage(suite, workbenches)),
        _section("Skipped targets", ("Reason", "Builds"), _skipped_targets(suite, workbenches)),
        _section("Skipped fields", ("Reason", "Fields", "Builds"), _skipped_fields(suite)),
    )
    return page.partition(MARK)[0] + MARK + "".join(sections)


def _kernels(suite: Suite) -> list[Kernel]:
    return [suite.kernels[name] for name in sorted(suite.kernels)]


def _forms(suite: Suite) -> Iterator[tuple[Kernel, Variant, list[Recipe]]]:
    """Each variant under its first reduction, with the recipes that its manifest serves."""
    for kernel in _kernels(suite):
        for variant in filter(lambda each: each.is_primary, kernel.variants.values()):
            on_any_field = (suite.recipes[kernel.name, variant.name, field] for field in suite.fields)
            recipes = (recipe for recipe in on_any_field if recipe.is_usual)
            yield kernel, variant, [recipe for recipe in recipes if not isinstance(recipe.contract, Refusal)]


def _coverage(suite: Suite, workbenches: Sequence[Workbench]) -> Iterator[Sequence[object]]:
    for kernel, variant, served in _forms(suite):
        settings = variant.settings
        targets = [
            (" ".join(settings.targets[workbench.device.info.target]) or "yes")
            if any(not isinstance(workbench.fingerprint(recipe), Refusal) for recipe in served)
            else "-"
            for workbench in workbenches
        ]
        usual = sum(not field.is_on_request for field in suite.fields.values())
        fields = ", ".join(settings.fields or ()) or ("all" if len(served) == usual else f"{len(served)} of {usual}")
        name, square = f"`{form_name(kernel.name, variant.name)}`", "yes" if settings.square else "-"
        yield name, variant.limb_bits, settings.lanes, *targets, fields, ", ".join(settings.reduction), square


def _skipped_targets(suite: Suite, workbenches: Sequence[Workbench]) -> Iterator[Sequence[object]]:
    builds = defaultdict[str, list[Recipe]](list)
    for _, variant, served in _forms(suite):
        for workbench, recipe in product(workbenches, served[:1]):
            if (target := workbench.device.info.target) not in variant.settings.targets:
                builds[f"not written for {target}"].append(recipe)
            elif isinstance(refusal := workbench.fingerprint(recipe), Refusal):
                builds[refusal.reason].append(recipe)
    return ((reason, _names(recipes)) for reason, recipes in sorted(builds.items()))


def _skipped_fields(suite: Suite) -> Iterator[Sequence[object]]:
    refused = defaultdict[tuple[str, str, str], list[Recipe]](list)
    for recipe in suite.recipes.values():
        if recipe.is_usual and isinstance(recipe.contract, Refusal):
            reason = recipe.contract.reason
            # That reason gives each build's own bound, which would take a row apiece.
            reason = "too few spare bits for a lazy result" if "a lazy result of" in reason else reason
            refused[reason, recipe.kernel.name, recipe.variant.name].append(recipe)
    builds = defaultdict[tuple[str, str], list[Recipe]](list)
    for (reason, *_), recipes in refused.items():
        builds[reason, ", ".join(recipe.field.name for recipe in recipes)].append(recipes[0])
    return ((*key, _names(recipes)) for key, recipes in sorted(builds.items()))


def _names(recipes: Iterable[Recipe]) -> str:
    """A kernel's name alone stands for all its variants, and a variant's for all its reductions."""
    variants = defaultdict[Kernel, list[Variant]](list)
    for recipe in recipes:
        variants[recipe.kernel].append(recipe.variant)
    names = []
    for kernel, some in variants.items():
        whole = {variant.table for variant in some if variant.is_primary}
        if whole == {variant.table for variant in kernel.variants.values()}:
            names.append(f"`{kernel.name}`")
        else:
            listed = (variant.name for variant in some if variant.is_primary or variant.table not in whole)
            names.append(f"`{kernel.name}` ({', '.join(listed)})")
    return ", ".join(names)


def _section(title: str, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = ("| " + " | ".join(map(str, row)) + " |\n" for row in (headers, ["---"] * len(headers), *rows))
    return f"\n## {title}\n\n" + "".join(lines).replace("*", r"\*")


def main() -> None:
    argparse.ArgumentParser(prog="python -m benchmarks.coverage", description=__doc__).parse_args()
    PAGE.write_text(updated(PAGE.read_text(encoding="utf-8"), Suite.from_folder(KERNELS)), encoding="utf-8")


if __name__ == "__main__":
    main()

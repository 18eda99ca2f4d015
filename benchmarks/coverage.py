"""Rewrites the table in docs/suite.md from the manifests in kernels/."""

import argparse
from collections.abc import Sequence
from itertools import product
from pathlib import Path

from benchmarks.studies.page import table
from montfleet_agent.build.builder import Builder
from montfleet_agent.devices.device import Device, DeviceUnavailable, describe
from montfleet_agent.engine.workbench import Workbench
from montfleet_agent.harness.protocol import Answer, Plan
from montfleet_core.protocol.devices import DeviceKind
from montfleet_core.suite.contract import Refusal
from montfleet_core.suite.kernels import Kernel, Suite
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
    rows = (_row(suite.kernels[name], suite, workbenches) for name in sorted(suite.kernels))
    text = table(["Kernel", "Idea", "Targets", "Fields"], rows, labels=4).replace("*", r"\*")
    return f"{page.partition(MARK)[0]}{MARK}\n{text}\n"


def _row(kernel: Kernel, suite: Suite, workbenches: Sequence[Workbench]) -> list[str]:
    """A target or a field counts if any variant serves it."""
    recipes = [recipe for recipe in suite.recipes.values() if recipe.kernel is kernel and recipe.is_usual]
    served = [
        (workbench.device.info.target, recipe.field.name)
        for workbench, recipe in product(workbenches, recipes)
        if not isinstance(workbench.fingerprint(recipe), Refusal)
    ]
    targets = list(dict.fromkeys(target for target, _ in served))
    fields = list(dict.fromkeys(field for _, field in served))
    usual = sum(not field.is_on_request for field in suite.fields.values())
    if any(variant.settings.fields for variant in kernel.variants.values()):
        field_names = ", ".join(fields)
    else:
        field_names = "all" if len(fields) == usual else str(len(fields))
    first_sentence = kernel.manifest.description.partition(". ")[0].removesuffix(".")
    return [f"`{kernel.name}`", first_sentence, "all" if targets == list(Target) else ", ".join(targets), field_names]


def main() -> None:
    argparse.ArgumentParser(prog="python -m benchmarks.coverage", description=__doc__).parse_args()
    PAGE.write_text(updated(PAGE.read_text(encoding="utf-8"), Suite.from_folder(KERNELS)), encoding="utf-8")


if __name__ == "__main__":
    main()

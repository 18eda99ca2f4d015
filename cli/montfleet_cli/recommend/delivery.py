"""Exports the winner, and writes the file only once it has passed the gate itself."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from montfleet_agent.build.builder import Builder
from montfleet_agent.devices.device import DeviceUnavailable
from montfleet_agent.engine.workbench import Workbench
from montfleet_agent.recommend.choice import Form
from montfleet_agent.recommend.export.amalgamation import CannotJoin
from montfleet_agent.recommend.export.body import joined_sources
from montfleet_agent.recommend.export.file import export
from montfleet_cli.local import workbenches
from montfleet_core.errors import UserError
from montfleet_core.judging.checks import Check, Status
from montfleet_core.model import Model
from montfleet_core.suite.contract import Contract
from montfleet_core.suite.kernels import Recipe

DEFAULT_PREFIX = "mont"

_SYSTEM_COMPILERS = "host-gcc", "host-clang"  # What the file is likely to meet next.
_PREFIX = re.compile(r"(?!mf(_|$))[a-z][a-z0-9_]{0,63}", re.IGNORECASE | re.ASCII)


class Delivery(Model):
    path: Path
    prefix: str
    gated_on: list[str]
    rejected_on: dict[str, str]  # The system's compilers, if they were not asked for, with what went wrong.


def obstacles(candidates: Mapping[Form, Recipe]) -> dict[Form, str]:
    """Why each of those that cannot be exported cannot."""
    found = {}
    for form, recipe in candidates.items():
        try:
            if isinstance(recipe.contract, Contract):
                joined_sources(recipe, recipe.contract)
        except CannotJoin as reason:
            found[form] = f"it cannot be one C file, since {reason}"
    return found


@dataclass(frozen=True)
class Destination:
    path: Path
    prefix: str
    overwrites: bool

    def __post_init__(self) -> None:
        """Finds mistakes now, and not after minutes of measuring."""
        if not _PREFIX.fullmatch(self.prefix):
            raise UserError(f"--prefix: {self.prefix!r} must be a C name that starts with a letter, and not with mf_")
        if self.path.is_dir():
            raise UserError(f"--output: {self.path} is a folder")
        if not self.path.parent.is_dir():
            raise UserError(f"--output: there is no folder {self.path.parent}")
        if self.path.exists() and not self.overwrites:
            raise UserError(f"--output: {self.path} already exists. --force replaces it")

    def deliver(self, recipe: Recipe, contract: Contract, how_chosen: str, devices: Sequence[str]) -> Delivery:
        made = export(Builder.for_this_machine().toolchain, recipe, contract, self.prefix, how_chosen)
        outcomes = {device: _gate(made.recipe, device) for device in devices}
        _insist_on_a_pass(recipe, outcomes)
        for device in _SYSTEM_COMPILERS:
            with suppress(DeviceUnavailable):
                outcomes[device] = _gate(made.recipe, device)
        with self.path.open("wb" if self.overwrites else "xb") as file:
            file.write(made.content)
        return Delivery(
            path=self.path,
            prefix=self.prefix,
            gated_on=[device for device, outcome in outcomes.items() if outcome.is_sound],
            rejected_on={device: outcome.reason for device, outcome in outcomes.items() if _is_fault(outcome)},
        )


def _gate(recipe: Recipe, device: str) -> Check:
    def vet(workbench: Workbench) -> Check:
        workbench.check([recipe], will_time=lambda _: False)
        return workbench[recipe].outcome

    [outcome] = map(vet, workbenches([device]))
    return outcome


def _is_fault(outcome: Check) -> bool:
    return outcome.status in (Status.WRONG, Status.FAILED)


def _insist_on_a_pass(recipe: Recipe, outcomes: Mapping[str, Check]) -> None:
    """A device that stands in for one of the fleet's may lack what the kernel needs, but not all of them may."""
    for device, outcome in outcomes.items():
        if _is_fault(outcome):
            hint = "\nIts C files may clash over a name, with each other or with --prefix." * bool(outcome.log)
            raise UserError(
                f"nothing was written: as one file, {recipe} does not pass the gate on {device}: "
                f"{outcome.reason}{hint}\n{outcome.log}".rstrip()
            )
    if not any(outcome.is_sound for outcome in outcomes.values()):
        why = "; ".join(f"{device}: {each.reason}" for device, each in outcomes.items()) or "it needs Node or qemu-user"
        raise UserError(f"nothing was written: this machine cannot put {recipe} through the gate ({why})")

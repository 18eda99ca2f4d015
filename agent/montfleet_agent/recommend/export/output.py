"""Writes an export to the user's file, once it has passed the gate itself."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from montfleet_agent.build.builder import Builder
from montfleet_agent.devices.device import DeviceUnavailable, Progress
from montfleet_agent.engine.local import open_workbenches
from montfleet_agent.engine.workbench import Workbench
from montfleet_agent.recommend.export.file import Export, export
from montfleet_agent.recommend.export.licences import licences_over
from montfleet_agent.recommend.export.other_builds import rejections
from montfleet_core.errors import UserError
from montfleet_core.judging.checks import Check
from montfleet_core.model import Model
from montfleet_core.suite.contract import Contract
from montfleet_core.suite.kernels import Recipe

DEFAULT_PREFIX = "mont"

_SYSTEM_COMPILERS = "host-gcc", "host-clang"  # What the file is likely to meet next.
_PREFIX = re.compile(r"(?!mf(_|$))[a-z][a-z0-9_]{0,63}", re.IGNORECASE | re.ASCII)


@dataclass(frozen=True)
class ExportRequest:
    path: Path
    prefix: str
    overwrites: bool
    suite_folder: Path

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


class WrittenExport(Model):
    path: Path
    prefix: str
    gated_on: list[str]
    rejected_on: dict[str, str]  # Compilers and ways of compiling that were not asked for, with what went wrong.


def write_export(
    request: ExportRequest,
    recipe: Recipe,
    contract: Contract,
    how_chosen: str,
    beware: Sequence[str],
    devices: Sequence[str],
    progress: Progress,
) -> WrittenExport:
    toolchain = Builder.for_this_machine().toolchain
    licences = licences_over(recipe.kernel.sources.files, request.suite_folder)
    exported = export(toolchain, recipe, contract, request.prefix, how_chosen, beware, licences)
    trials = {device: _try_on(device, exported, progress) for device in devices}
    _require_a_pass(recipe, {device: trial.check for device, trial in trials.items()})
    for device in _SYSTEM_COMPILERS:
        with suppress(DeviceUnavailable):
            trials[device] = _try_on(device, exported, progress)
    with request.path.open("wb" if request.overwrites else "xb") as file:
        file.write(exported.content)
    return WrittenExport(
        path=request.path,
        prefix=request.prefix,
        gated_on=[device for device, trial in trials.items() if trial.check.is_sound],
        rejected_on={way: reason for trial in trials.values() for way, reason in trial.rejections.items()},
    )


class _Trial(NamedTuple):
    check: Check
    rejections: dict[str, str]


def _try_on(device: str, exported: Export, progress: Progress) -> _Trial:
    def attempt(workbench: Workbench) -> _Trial:
        recipe = exported.recipe
        workbench.check([recipe], will_time=lambda _: False)
        check = workbench[recipe].check
        if not check.is_sound:
            return _Trial(check, {device: check.reason} if check.status.is_fault else {})
        toolchain, target = (
            (workbench.device.own_builder or Builder.for_this_machine()).toolchain,
            workbench.device.info.target,
        )
        failed = rejections(exported.content, recipe.variant.settings, toolchain, target)
        return _Trial(check, {f"{device} {way}": reason for way, reason in failed.items()})

    [trial] = map(attempt, open_workbenches([device], progress))
    return trial


def _require_a_pass(recipe: Recipe, checks: Mapping[str, Check]) -> None:
    """A device that stands in for one of the fleet's may lack what the kernel needs, but not all of them may."""
    for device, check in checks.items():
        if check.status.is_fault:
            problem = f"as one file, {recipe} does not pass the gate on {device}: {check.reason}"
            if check.log:
                problem += f"\nIts C files may clash over a name, with each other or with --prefix.\n{check.log}"
            raise UserError(f"nothing was written: {problem.rstrip()}")
    if not any(check.is_sound for check in checks.values()):
        reasons = [f"{device}: {check.reason}" for device, check in checks.items()]
        why = "; ".join(reasons) or "it needs Node or qemu-user"
        raise UserError(f"nothing was written: this machine cannot put {recipe} through the gate ({why})")

"""`diff`: the change in machine code, with no server."""

from pathlib import Path

import typer

from montfleet_agent.engine.differences import Difference, differences
from montfleet_agent.engine.reading import read_suite
from montfleet_cli import options, reports
from montfleet_cli.local import Base, Head, SuiteInRepository, workbenches
from montfleet_cli.selecting import selection_from
from montfleet_cli.terminal import ExitStatus, results
from montfleet_core.suite.cases import form_name
from montfleet_core.suite.kernels import DEFAULT_SUITE_FOLDER
from montfleet_core.suite.locating import load_sides

_LOOKS = {"added": ("+", "green"), "removed": ("-", "red"), "kept": (" ", ""), "gap": ("@@", "cyan")}


def diff(
    base: Base = None,
    head: Head = None,
    suite: SuiteInRepository = DEFAULT_SUITE_FOLDER,
    kernels: options.Kernels = None,
    variants: options.Variants = None,
    fields: options.Fields = None,
    devices: options.Devices = None,
) -> None:
    sides = load_sides(base, head, Path(suite).as_posix(), kernels or (), read_suite)
    selection = selection_from(kernels=kernels, variants=variants, fields=fields)
    found = [each for workbench in workbenches(devices) for each in differences(workbench, sides, selection)]
    for difference in found:
        _print(difference)
    if not found:
        results.print("No build that these devices can run was touched.")
    reports.print_notes(sides.notes)
    if any(each.is_problem for each in found):
        raise typer.Exit(ExitStatus.COULD_NOT_JUDGE)


def _print(difference: Difference) -> None:
    kernel, variant, field = difference.recipe.key
    title = f"{form_name(kernel, variant)}, {field} on {difference.device}"
    results.print(f"{title}: {difference.remark}" if difference.remark else title, style="bold", soft_wrap=True)
    reports.print_by_task(difference.profiles)
    for name, lines in difference.symbols.items():
        for line in lines:
            mark, style = _LOOKS[line.kind]
            results.print(f"{mark} {name}" if line.kind == "gap" else mark + line.text, style=style, soft_wrap=True)

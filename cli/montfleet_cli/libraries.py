"""`libraries`: the outside contestants on this machine."""

from typing import Annotated

import typer

from montfleet_agent.engine import bench as engine
from montfleet_agent.libraries.catalogue import LIBRARIES, Library, library_named
from montfleet_agent.libraries.installed import InstalledLibraries, damage_of
from montfleet_agent.libraries.installing import InstallAttempt, InstallStatus, install_libraries, is_success
from montfleet_cli import local, options, reports
from montfleet_cli.selecting import selection_from
from montfleet_cli.terminal import ExitStatus, notes, print_json, print_table, progress, results
from montfleet_core.errors import UserError

commands = typer.Typer()


@commands.callback(invoke_without_command=True)
def list_all(context: typer.Context, as_json: options.Json = False) -> None:
    if context.invoked_subcommand:
        return
    installed = InstalledLibraries()
    items = [{"name": each.name, "version": each.version, "state": _state(installed, each)} for each in LIBRARIES]
    if as_json:
        print_json({"items": items})
    else:
        print_table(None, ["name", "version", "state"], (item.values() for item in items))


def _state(installed: InstalledLibraries, library: Library) -> str:
    if installed.has(library):
        return "installed"
    if installed.has_damaged(library):
        return "damaged: install it again"
    if installed.has_outdated(library):
        return "outdated: install it again"
    return f"not installed: {library.obstacle}" if library.obstacle else "not installed"


@commands.command()
def install(
    names: Annotated[list[str] | None, typer.Argument(help="By default, all that this machine can build.")] = None,
    again: Annotated[bool, typer.Option("--again", help="Build even what is installed.")] = False,
) -> None:
    """Fetch each from its registry at the pinned version, and build it."""
    wanted = list(dict.fromkeys(map(library_named, names))) if names else list(LIBRARIES)
    installed = InstalledLibraries()
    under_way = install_libraries(installed, wanted, again=again)
    attempts = []
    for library in wanted:
        with progress() as report:
            report(f"building {library.name}")
            attempt = next(under_way)
        _print_attempt(attempt)
        attempts.append(attempt)
    if not is_success(installed, attempts, were_named=bool(names)):
        raise typer.Exit(ExitStatus.COULD_NOT_JUDGE)


def _print_attempt(attempt: InstallAttempt) -> None:
    library = attempt.library
    match attempt.status:
        case InstallStatus.INSTALLED:
            results.print(f"{library.name} {library.version} is installed.")
        case InstallStatus.ALREADY_INSTALLED:
            results.print(f"{library.name} {library.version} is already installed.")
        case InstallStatus.UNSUPPORTED:
            notes.print(f"{library.name} is not installed: {attempt.reason}")
        case InstallStatus.BUILD_FAILED:
            notes.print(f"{library.name} could not be built: {attempt.reason}", soft_wrap=True)


@commands.command()
def remove(names: list[str]) -> None:
    """Leave them out of later rankings. Their history stays."""
    for library in list(map(library_named, names)):
        InstalledLibraries().remove(library)


@commands.command()
def check(
    names: Annotated[list[str] | None, typer.Argument(help="By default, all that are installed.")] = None,
    fields: options.Fields = None,
    devices: options.Devices = None,
    as_json: options.Json = False,
    verbose: options.Verbose = False,
) -> None:
    """Put the installed libraries through the gate."""
    installed = InstalledLibraries()
    if damaged := [damage_of(library) for library in LIBRARIES if installed.has_damaged(library)]:
        raise UserError("; ".join(damaged))
    wanted = list(map(library_named, names or ()))
    if absent := [library.name for library in wanted if not installed.has(library)]:
        raise UserError(f"not installed: run `montfleet libraries install {' '.join(absent)}`")
    suite = installed.suite()
    selection = selection_from(fields=fields, kernels=[library.kernel_name for library in wanted])
    if not suite.kernels:
        raise UserError("no library is installed: run `montfleet libraries install`")
    selection.check_names(suite)
    rows = [row for workbench in local.workbenches(devices) for row in engine.check(workbench, suite, selection)]
    print_json({"results": rows}) if as_json else reports.print_check(rows, verbose)
    raise typer.Exit(reports.status_of_builds(rows))

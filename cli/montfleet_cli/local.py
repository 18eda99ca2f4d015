"""`check`, `bench` and `compare`: the agent's engine, with no server."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from montfleet_agent.engine import bench as engine
from montfleet_agent.engine.local import compare as compare_here
from montfleet_agent.engine.local import open_workbenches
from montfleet_agent.engine.reading import read_suite
from montfleet_agent.engine.workbench import Workbench
from montfleet_cli import options, reports
from montfleet_cli.selecting import selection_from
from montfleet_cli.terminal import ExitStatus, print_json, print_note, progress
from montfleet_core.errors import UserError
from montfleet_core.reports.required_proofs import lacking_proof
from montfleet_core.suite import locating as suites
from montfleet_core.suite.kernels import DEFAULT_SUITE_FOLDER

SuiteFolder = Annotated[
    Path | None, typer.Argument(help="A suite's folder. By default kernels/, or else the bundled suite.")
]
Base = Annotated[str | None, typer.Argument(help="A suite folder or a git ref. By default the merge base with main.")]
Head = Annotated[str | None, typer.Argument(help="Likewise. By default the working tree.")]
SuiteInRepository = Annotated[str, typer.Option(help="The suite's folder in the repository.")]
ProofExceptions = Annotated[
    list[str] | None,
    typer.Option("--except", help="These need no proof: a kernel, and perhaps a variant, field or device. Repeatable."),
]


def workbenches(
    device_names: list[str] | None, *, warnings_are_errors: bool = False, with_libraries: bool = False
) -> Iterator[Workbench]:
    with progress() as report:
        yield from open_workbenches(
            device_names or ["host"], report, warnings_are_errors=warnings_are_errors, with_libraries=with_libraries
        )


def check(
    suite: SuiteFolder = None,
    kernels: options.Kernels = None,
    variants: options.Variants = None,
    fields: options.Fields = None,
    devices: options.Devices = None,
    werror: Annotated[bool, typer.Option("--werror", help="Treat compiler warnings as errors.")] = False,
    require_proofs: Annotated[bool, typer.Option("--require-proofs", help="Fail if a build is not proved.")] = False,
    exceptions: ProofExceptions = None,
    as_json: options.Json = False,
    verbose: options.Verbose = False,
) -> None:
    if exceptions and not require_proofs:
        raise UserError("--except needs --require-proofs")
    loaded = suites.load_folder(suite, kernels or (), read_suite)
    selection = selection_from(kernels=kernels, variants=variants, fields=fields)
    selection.check_names(loaded)
    benches = workbenches(devices, warnings_are_errors=werror)
    rows = [row for workbench in benches for row in engine.check(workbench, loaded, selection)]
    print_json({"results": rows}) if as_json else reports.print_check(rows, verbose)
    status = reports.status_of_builds(rows)
    if require_proofs and (unproved := lacking_proof(rows, exceptions or ())):
        reports.print_missing_proofs(unproved)
        status = ExitStatus.KERNEL_AT_FAULT
    raise typer.Exit(status)


def bench(
    suite: SuiteFolder = None,
    kernels: options.Kernels = None,
    variants: options.Variants = None,
    fields: options.Fields = None,
    devices: options.Devices = None,
    ops: options.Ops = None,
    workloads: options.Workloads = None,
    inputs: options.InputKinds = None,
    full: options.Full = False,
    libraries: Annotated[bool, typer.Option(help="Rank the installed libraries too.")] = True,
    as_json: options.Json = False,
    verbose: options.Verbose = False,
) -> None:
    loaded = suites.load_folder(suite, kernels or (), read_suite)
    selection = selection_from(
        kernels=kernels,
        variants=variants,
        fields=fields,
        ops=ops,
        workloads=workloads,
        inputs=inputs,
        full=full,
    )
    selection.check_names(loaded)
    rows = [
        row
        for workbench in workbenches(devices, with_libraries=libraries)
        for field_rows in engine.bench(workbench, loaded, selection)
        for row in field_rows
    ]
    print_json({"results": rows}) if as_json else reports.print_bench(rows, verbose)
    raise typer.Exit(reports.status_of_builds(rows))


def compare(
    base: Base = None,
    head: Head = None,
    suite: SuiteInRepository = DEFAULT_SUITE_FOLDER,
    threshold: Annotated[
        float | None,
        typer.Option(
            min=0.01, max=100, help="The least change that counts, in percent. By default the base's, or 0.5."
        ),
    ] = None,
    kernels: options.Kernels = None,
    variants: options.Variants = None,
    fields: options.Fields = None,
    devices: options.Devices = None,
    ops: options.Ops = None,
    workloads: options.Workloads = None,
    inputs: options.InputKinds = None,
    full: options.Full = False,
    budget: options.Budget = None,
    as_json: options.Json = False,
    verbose: options.Verbose = False,
) -> None:
    sides = suites.load_sides(base, head, Path(suite).as_posix(), kernels or (), read_suite)
    selection = selection_from(
        kernels=kernels,
        variants=variants,
        fields=fields,
        ops=ops,
        workloads=workloads,
        inputs=inputs,
        full=full,
        budget=budget,
    )
    benches = workbenches(devices, with_libraries=True)
    report = compare_here(benches, sides, selection, threshold and threshold / 100, announce=print_note)
    if as_json:
        print_json(report)
    else:
        reports.print_comparison(report.results, verbose)
        reports.print_notes(report.notes)
        reports.print_outcome(report.outcome, report.outcome_reason)
    raise typer.Exit(reports.status_of(report.outcome))

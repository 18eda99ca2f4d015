"""The command and its options."""

from pathlib import Path
from typing import Annotated, Any

import typer

from montfleet_agent.devices.names import is_wide_browser
from montfleet_agent.engine.reading import read_suite
from montfleet_agent.recommend.choice import NoChoice, Pool
from montfleet_agent.recommend.export.output import DEFAULT_PREFIX, ExportRequest
from montfleet_agent.recommend.fleet import ranked_candidates
from montfleet_agent.recommend.local import measure_candidates
from montfleet_agent.recommend.recommendation import recommend_from
from montfleet_cli import options, reports
from montfleet_cli.local import SuiteFolder
from montfleet_cli.recommend.fetching import fetch_rankings, fetch_targets
from montfleet_cli.recommend.report import print_recommendation
from montfleet_cli.selecting import selection_from
from montfleet_cli.terminal import ExitStatus, notes, print_json, progress
from montfleet_core.errors import UserError
from montfleet_core.operations import Op
from montfleet_core.suite import locating as suites
from montfleet_core.suite.cases import Inputs, Workload
from montfleet_core.suite.kernels import DEFAULT_SUITE_FOLDER


def _option(panel: str, flag: str, help_text: str, **settings: Any) -> Any:
    return typer.Option(flag, help=help_text, rich_help_panel=panel, case_sensitive=False, **settings)


def recommend(
    field: Annotated[str, _option("The work", "--field", "The field.")],
    suite: SuiteFolder = None,
    op: Annotated[Op, _option("The work", "--op", "The operation.")] = Op.MUL,
    workload: Annotated[
        Workload | None, _option("The work", "--workload", "By default chain, or batch for other inputs than uniform.")
    ] = None,
    inputs: Annotated[
        str, _option("The work", "--inputs", "uniform, small, near-p, full-width, or a CSV file.")
    ] = Inputs.UNIFORM.value,
    devices: options.Devices = None,
    kernels: options.Kernels = None,
    variants: options.Variants = None,
    branching: Annotated[bool, _option("The pool", "--allow-branching", "Admit kernels that may branch.")] = False,
    lazy: Annotated[bool, _option("The pool", "--allow-lazy", "Admit results that are not fully reduced.")] = False,
    unproved: Annotated[bool, _option("The pool", "--allow-unproved", "Admit kernels that are only tested.")] = False,
    wide: Annotated[
        bool, _option("The pool", "--allow-wide-arithmetic", "Admit WASM that needs a browser's flag.")
    ] = False,
    from_fleet: Annotated[bool, _option("The fleet", "--fleet", "Choose from the server's latest rankings.")] = False,
    project: Annotated[str | None, _option("The fleet", "--project", "Needed only if the server has several.")] = None,
    output: Annotated[Path | None, _option("The export", "--output", "Export the kernel as this C file.")] = None,
    prefix: Annotated[str, _option("The export", "--prefix", "What its names start with.")] = DEFAULT_PREFIX,
    force: Annotated[bool, _option("The export", "--force", "Replace the file if it exists.")] = False,
    as_json: options.Json = False,
    verbose: options.Verbose = False,
) -> None:
    if project and not from_fleet:
        raise UserError("--project goes with --fleet")
    request = (
        ExportRequest(output, prefix.removesuffix("_"), force, suites.folder_or_default(suite)) if output else None
    )
    workload = workload or (Workload.CHAIN if inputs.lower() == Inputs.UNIFORM else Workload.BATCH)
    selection = selection_from(
        kernels=kernels, variants=variants, fields=[field], ops=[op], workloads=[workload], inputs=[inputs]
    )
    if not selection.tasks():
        raise UserError("a chain forgets its inputs: only batches take inputs other than uniform")
    wide = wide or any(map(is_wide_browser, devices or ()))
    pool = Pool(branching=branching, lazy=lazy, wide_arithmetic=wide)
    if from_fleet:
        rankings = fetch_rankings(selection, devices or [], project, with_wide_browsers=wide)
        suite_folder = Path(suite or DEFAULT_SUITE_FOLDER).as_posix()
        candidates = ranked_candidates(rankings, suite_folder, selection, pool, fetch_targets)
    else:
        loaded = suites.load_folder(suite, kernels or (), read_suite)
        with progress() as report:
            candidates = measure_candidates(loaded, selection, pool, devices or ["host"], report)

    try:
        with progress() as report:
            found = recommend_from(candidates, request, report, needs_proof=not (unproved or kernels))
    except NoChoice as reason:
        found = None
        notes.print(f"error: {reason}", soft_wrap=True)
    if as_json:
        print_json({"recommendation": found, "results": candidates.rows})
    else:
        if verbose or candidates.any_at_fault or not found:
            reports.print_bench(candidates.rows, verbose or not found)
        if found:
            print_recommendation(found)
    if candidates.any_at_fault:
        raise typer.Exit(ExitStatus.KERNEL_AT_FAULT)
    raise typer.Exit(ExitStatus.ALL_IS_WELL if found else ExitStatus.COULD_NOT_JUDGE)
